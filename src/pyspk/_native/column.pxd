cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint32_t


cdef enum:
    BATCH_ROWS = 4096
    BATCH_BYTES = 1 << 20

cdef enum Kind:
    NONE  # also a column whose shape is not yet known
    BOOL
    INT
    FLOAT
    STR
    BYTES
    LIST  # lists, or groups: runs of the one child's rows
    TUPLE  # plain or named tuples: one child a field
    RECORD  # one of the classes of `records`: one child a field
    OBJECT  # every row is odd

cdef struct Text:
    const char* data  # UTF-8 for STR, with lone surrogates passed through; lies in one of the column's owners
    uint32_t size
    uint32_t ascii  # known to be ASCII, so that bytes are characters

cdef struct Run:
    int64_t start
    int64_t size


@cython.final
cdef class Column:
    cdef Kind kind
    cdef Py_ssize_t size
    cdef Py_ssize_t capacity  # rows allocated in `slots` and `odd`
    cdef char* slots  # a row is an int64 (BOOL, INT), a double, a Text or a Run; other kinds have none
    cdef PyObject** odd  # NULL, or for each row NULL or the value that did not fit; its slots then mean nothing
    cdef Py_ssize_t odd_count
    cdef list children
    cdef object cls  # of the LIST, TUPLE or RECORD rows
    cdef tuple fields  # a RECORD's
    cdef list owners  # keep the text alive; shared with columns taken from this one, and only ever appended to
    cdef char* arena  # where the next text is copied
    cdef Py_ssize_t arena_left
    cdef Py_ssize_t arena_bytes  # allocated for text so far
    cdef Py_ssize_t odd_bytes  # estimated size of the odd values added so far

    cdef int reserve(self, Py_ssize_t rows) except -1
    cdef char* allocate_text(self, Py_ssize_t size) except NULL
    cdef int append(self, PyObject* value, bint exclusive) except -1
    cdef int append_odd(self, PyObject* value) except -1
    cdef int append_fillers(self, Py_ssize_t count) except -1
    cdef int set_odd(self, Py_ssize_t row, PyObject* value) except -1
    cdef int append_rows(self, Column source, const int64_t* rows, Py_ssize_t count, bint share) except -1
    cdef object get(self, Py_ssize_t row)
    cdef Column gather(self, const int64_t* rows, Py_ssize_t count)
    cdef bint same_shape(self, Column other) noexcept
    cdef Py_ssize_t count_odd(self) noexcept
    cdef int put(self, Py_ssize_t row, PyObject* value) except -1
    cdef int move_row(self, Py_ssize_t row, Column target) except -1
    cdef void clear(self) noexcept
    cdef Py_ssize_t held_bytes(self) noexcept
    cdef Py_ssize_t weigh(self, Py_ssize_t start, Py_ssize_t stop) except -1
    cpdef Column slice(self, Py_ssize_t start, Py_ssize_t stop)

    cdef int _append(self, PyObject* value, bint exclusive, int depth) except -1
    cdef bint _append_unusual(self, PyObject* value, bint exclusive, int depth) except -1
    cdef int _append_text(self, const char* data, Py_ssize_t size, bint ascii) except -1
    cdef int _take_shape(self, Kind kind, object cls, tuple fields, Py_ssize_t width) except -1
    cdef int _take_shape_of(self, object value, bint exclusive, int depth) except -1
    cdef object _get_compound(self, Py_ssize_t row)
    cdef int _copy_slots(self, Column source, const int64_t* rows, Py_ssize_t count) except -1
    cdef int _copy_odd(self, Column source, const int64_t* rows, Py_ssize_t count, Py_ssize_t at) except -1


cdef Column new_column(Kind kind, Py_ssize_t size)
cdef Column tuple_column(list children, Py_ssize_t size)
cpdef Column record_column(object cls, tuple fields, list children, Py_ssize_t size)
cdef Column list_column(object cls, Column items, Py_ssize_t size)
cdef Column items_of_runs(const Run* runs, Py_ssize_t count)
cdef bint is_plain(PyObject* value, int* visits) noexcept
cpdef Column int_range(int64_t start, Py_ssize_t count, int64_t step=*)


cdef inline int64_t* ints(Column column) noexcept:
    return <int64_t*>column.slots

cdef inline double* floats(Column column) noexcept:
    return <double*>column.slots

cdef inline Text* texts(Column column) noexcept:
    return <Text*>column.slots

cdef inline Run* runs(Column column) noexcept:
    return <Run*>column.slots

cdef inline bint is_odd(Column column, Py_ssize_t row) noexcept:
    return column.odd != NULL and column.odd[row] != NULL

cdef inline Py_ssize_t slot_width(Kind kind) noexcept:
    return 0 if kind == NONE or kind > LIST else 8 if kind <= FLOAT else 16
