"""The batch: a sequence of Python values, held as typed columns where their shape is regular.

The first value that is not None decides a column's shape. A later value of another shape is *odd*:
it is kept as the object that it is, beside the typed rows, so one stray record slows only itself.
"""

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.list cimport PyList_New, PyList_SET_ITEM
from cpython.mem cimport PyMem_RawCalloc, PyMem_RawFree, PyMem_RawRealloc
from cpython.object cimport PyObject, PyTypeObject
from cpython.ref cimport Py_INCREF
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from pyspk._native cimport capi
from pyspk._native.bits cimport copy_bytes, prefetch
from pyspk._native.grouped cimport ResultIterable
from pyspk._native.records cimport fields_of, parts_of, record_of
from pyspk._native.sizes cimport estimate_size

from pyspk._native.classes import is_named_tuple

cdef enum:
    MAX_DEPTH = 8  # values nested deeper stay objects
    MAX_WIDTH = 512  # and so do wider tuples
    LONG_TEXT = 1024  # a longer string that is shared is not copied for each row that refers to it
    MAX_TEXT = 1 << 30
    MAX_ARENA_CHUNK = 1 << 20
    LAZY_GROUP = 1 << 14  # a larger group becomes objects only while it is read

MAX_BATCH_ROWS = BATCH_ROWS
MAX_BATCH_BYTES = BATCH_BYTES


@cython.final
cdef class Column:
    """Rows are only ever added, so columns may share children and text."""

    def __init__(self, values=()):
        for value in values:
            self.append(<PyObject*>value, False)

    def __dealloc__(self):
        cdef Py_ssize_t row
        if self.odd != NULL:
            for row in range(self.size):
                capi.decref(self.odd[row])
        PyMem_RawFree(self.odd)
        PyMem_RawFree(self.slots)

    # Adding Python values

    cdef int reserve(self, Py_ssize_t rows) except -1:
        """Make room for this many more rows."""
        cdef Py_ssize_t capacity = self.size + rows
        if capacity <= self.capacity:
            return 0
        capacity = max(capacity, self.capacity + self.capacity // 2, 16)
        if slot_width(self.kind):
            self.slots = <char*>_resized(self.slots, capacity * slot_width(self.kind))
        if self.odd != NULL:
            self.odd = <PyObject**>_resized(self.odd, capacity * sizeof(PyObject*))
            memset(self.odd + self.capacity, 0, (capacity - self.capacity) * sizeof(PyObject*))
        self.capacity = capacity
        return 0

    cdef char* allocate_text(self, Py_ssize_t size) except NULL:
        cdef Py_ssize_t chunk_size
        if size > self.arena_left or self.arena == NULL:
            chunk_size = max(size, min(max(self.arena_bytes, 256), MAX_ARENA_CHUNK))
            chunk = PyBytes_FromStringAndSize(NULL, chunk_size)
            self.owners.append(chunk)
            self.arena = capi.bytes_data(<PyObject*>chunk)
            self.arena_left = chunk_size
            self.arena_bytes += chunk_size
        self.arena += size
        self.arena_left -= size
        return self.arena - size

    cdef int append(self, PyObject* value, bint exclusive) except -1:
        """Add a value. `exclusive` says that only the caller refers to it, so a mutable one may be taken apart."""
        return self._append(value, exclusive, 0)

    cdef int _append(self, PyObject* value, bint exclusive, int depth) except -1:
        cdef PyTypeObject* cls = capi.type_of(value)
        cdef PyObject* item
        cdef Py_ssize_t i, size
        cdef int overflow = 0
        cdef int visits = 4 * MAX_WIDTH
        if self.size == self.capacity:
            self.reserve(1)
        if self.kind == STR:
            if cls == &capi.PyUnicode_Type and capi.is_ascii(value):
                size = capi.unicode_length(value)
                if _text_fits(size, exclusive):
                    return self._append_text(<const char*>capi.unicode_data(value), size, True)
        elif self.kind == INT:
            if cls == &capi.PyLong_Type:
                ints(self)[self.size] = capi.as_int64(value, &overflow)
                if not overflow:
                    self.size += 1
                    return 0
        elif self.kind == FLOAT:
            if cls == &capi.PyFloat_Type:
                floats(self)[self.size] = capi.as_double(value)
                self.size += 1
                return 0
        elif self.kind == TUPLE:
            # A shared tuple that holds something mutable may be part of a cycle.
            if (
                <PyObject*>cls == <PyObject*>self.cls
                and capi.item_count(value) == len(self.children)
                and (exclusive or _items_are_plain(value, &visits))
            ):
                for i in range(capi.item_count(value)):
                    item = capi.tuple_item(value, i)
                    (<Column>self.children[i])._append(item, exclusive and capi.references(item) == 1, depth + 1)
                self.size += 1
                return 0
        elif self.kind == NONE:
            if value == capi.Py_None:
                self.size += 1
                return 0
            self._take_shape_of(<object>value, exclusive, depth)
            return self._append(value, exclusive, depth)
        if not self._append_unusual(value, exclusive, depth):
            self.append_odd(value)
        return 0

    cdef bint _append_unusual(self, PyObject* value, bint exclusive, int depth) except -1:
        """Add a value of one of the less common shapes, if it is this column's."""
        cdef PyTypeObject* cls = capi.type_of(value)
        cdef PyObject* item
        cdef Column items
        cdef Py_ssize_t i
        cdef int visits = 4 * MAX_WIDTH
        if self.kind == BOOL and cls == &capi.PyBool_Type:
            ints(self)[self.size] = value == capi.Py_True
        elif self.kind == STR and cls == &capi.PyUnicode_Type and _text_fits(capi.unicode_length(value), exclusive):
            encoded = capi.PyUnicode_AsEncodedString(<object>value, "utf-8", "surrogatepass")
            self._append_text(encoded, len(encoded), len(encoded) == capi.unicode_length(value))
            return True
        elif self.kind == BYTES and cls == &capi.PyBytes_Type and _text_fits(capi.item_count(value), exclusive):
            self._append_text(capi.bytes_data(value), capi.item_count(value), False)
            return True
        elif self.kind == LIST and <PyObject*>cls == <PyObject*>self.cls and exclusive:
            if cls != &capi.PyList_Type:
                value = <PyObject*>(<ResultIterable>value).values
                if capi.type_of(value) != &capi.PyList_Type or capi.references(value) != 1:
                    return False
            items = self.children[0]
            runs(self)[self.size] = Run(items.size, capi.item_count(value))
            for i in range(capi.item_count(value)):
                item = capi.list_item(value, i)
                items._append(item, capi.references(item) == 1, depth + 1)
        elif self.kind == RECORD and <PyObject*>cls == <PyObject*>self.cls:
            parts = parts_of(<object>value, self.fields, exclusive)
            if parts is None or not (exclusive or _items_are_plain(<PyObject*>parts, &visits)):
                return False
            for i in range(len(self.fields)):
                item = capi.tuple_item(<PyObject*>parts, i)
                (<Column>self.children[i])._append(item, exclusive and capi.references(item) <= 2, depth + 1)
        else:
            return False
        self.size += 1
        return True

    cdef int _append_text(self, const char* data, Py_ssize_t size, bint ascii) except -1:
        cdef char* copy = self.allocate_text(size)
        copy_bytes(copy, data, size)
        texts(self)[self.size] = Text(copy, size, ascii)
        self.size += 1
        return 0

    cdef int append_odd(self, PyObject* value) except -1:
        self.append_fillers(1)
        self.odd_bytes += estimate_size(<object>value)
        return self.set_odd(self.size - 1, value)

    cdef int append_fillers(self, Py_ssize_t count) except -1:
        """Add rows of the column's shape whose values do not matter."""
        cdef Py_ssize_t row, first = self.size
        self.reserve(count)
        self.size += count
        if self.kind == STR or self.kind == BYTES:
            for row in range(first, self.size):
                texts(self)[row] = Text("", 0, True)
        elif self.kind == TUPLE or self.kind == RECORD:
            for child in self.children:
                (<Column>child).append_fillers(count)
        elif self.kind == OBJECT:
            for row in range(first, self.size):
                self.set_odd(row, capi.Py_None)
        elif self.kind != NONE and count:
            memset(self.slots + first * slot_width(self.kind), 0, count * slot_width(self.kind))
        return 0

    cdef int set_odd(self, Py_ssize_t row, PyObject* value) except -1:
        if self.odd == NULL:
            self.odd = <PyObject**>PyMem_RawCalloc(self.capacity, sizeof(PyObject*))
            if self.odd == NULL:
                raise MemoryError
        cdef PyObject* replaced = self.odd[row]
        capi.incref(value)
        self.odd[row] = value
        self.odd_count += replaced == NULL
        capi.decref(replaced)
        return 0

    cdef int _take_shape_of(self, object value, bint exclusive, int depth) except -1:
        cls = type(value)
        if cls is str or cls is bytes:
            return self._take_shape(STR if cls is str else BYTES, None, None, 0)
        if cls is int or cls is float or cls is bool:
            return self._take_shape(INT if cls is int else FLOAT if cls is float else BOOL, None, None, 0)
        if depth < MAX_DEPTH:
            if (cls is tuple or is_named_tuple(cls)) and len(value) <= MAX_WIDTH:
                return self._take_shape(TUPLE, cls, None, len(value))
            if exclusive and (cls is list or cls is ResultIterable):
                return self._take_shape(LIST, cls, None, 1)
            if (fields := fields_of(value, exclusive)) is not None:
                return self._take_shape(RECORD, cls, fields, len(fields))
        return self._take_shape(OBJECT, None, None, 0)

    cdef int _take_shape(self, Kind kind, object cls, tuple fields, Py_ssize_t width) except -1:
        """Give a column of Nones a shape. They become odd rows."""
        cdef Py_ssize_t row, nones = self.size
        cdef PyObject** odd = self.odd
        cdef Py_ssize_t odd_count = self.odd_count
        self.kind, self.cls, self.fields = kind, cls, fields
        self.children = [Column.__new__(Column) for _ in range(width)]
        self.owners = []
        self.odd = NULL
        self.size = self.capacity = self.odd_count = 0
        self.append_fillers(nones)
        for row in range(nones):
            if odd_count and odd[row] != NULL:
                self.set_odd(row, odd[row])
                capi.decref(odd[row])
            else:
                self.set_odd(row, capi.Py_None)
        PyMem_RawFree(odd)
        return 0

    # Moving rows between columns. `rows` picks them, and NULL means the first `count`.

    cdef bint same_shape(self, Column other) noexcept:
        """Whether the two agree at the top level. Their children need not."""
        return (
            self.kind == other.kind
            and self.cls is other.cls
            and self.fields == other.fields
            and (self.kind < TUPLE or self.kind == OBJECT or len(self.children) == len(other.children))
        )

    cdef int append_rows(self, Column source, const int64_t* rows, Py_ssize_t count, bint share) except -1:
        """Add rows of another column. Their text is copied, or with `share` kept alive where it lies."""
        cdef Py_ssize_t i, first = self.size
        cdef Column items, picked
        cdef Text* text
        cdef char* copy
        if count == 0:
            return 0
        if self.kind == NONE and source.kind != NONE:
            self._take_shape(source.kind, source.cls, source.fields, len(source.children or ()))
        if not self.same_shape(source):
            for i in range(count):
                value = source.get(rows[i] if rows != NULL else i)
                self.append(<PyObject*>value, capi.references(<PyObject*>value) == 1)
            return 0
        self._copy_slots(source, rows, count)
        if self.kind == STR or self.kind == BYTES:
            if share:
                self.owners.append(source.owners)
            else:
                for i in range(first, self.size):
                    text = texts(self) + i
                    copy = self.allocate_text(text.size)
                    copy_bytes(copy, text.data, text.size)
                    text.data = copy
        elif self.kind == LIST:
            items = self.children[0]
            picked = items_of_runs(runs(self) + first, count)
            _lay_out_runs(runs(self) + first, count, items.size)
            items.append_rows(source.children[0], ints(picked), picked.size, share)
        elif self.kind == TUPLE or self.kind == RECORD:
            for i in range(len(self.children)):
                (<Column>self.children[i]).append_rows(source.children[i], rows, count, share)
        if source.odd_count:
            self._copy_odd(source, rows, count, first)
            for i in range(first, self.size):
                if is_odd(self, i):
                    self.odd_bytes += estimate_size(<object>self.odd[i])
        return 0

    cdef Column gather(self, const int64_t* rows, Py_ssize_t count):
        """The picked rows as a column that shares this one's text and list items. It is not for adding to."""
        cdef Column result = _empty_like(self)
        result._copy_slots(self, rows, count)
        if self.kind == TUPLE or self.kind == RECORD:
            result.children = [(<Column>child).gather(rows, count) for child in self.children]
        if self.odd_count:
            result._copy_odd(self, rows, count, 0)
        return result

    cpdef Column slice(self, Py_ssize_t start, Py_ssize_t stop):
        """Like `gather`, for a range of rows."""
        start, stop = max(start, 0), min(stop, self.size)
        if start == 0 and stop == self.size:
            return self
        cdef Column rows = int_range(start, max(stop - start, 0))
        return self.gather(ints(rows), rows.size)

    cdef int _copy_slots(self, Column source, const int64_t* rows, Py_ssize_t count) except -1:
        cdef Py_ssize_t i, width = slot_width(self.kind)
        self.reserve(count)
        cdef char* target = self.slots + self.size * width
        cdef const char* slots = source.slots
        if rows == NULL:
            if width and count:
                memcpy(target, slots, count * width)
        elif width == 8:
            for i in range(count):
                (<int64_t*>target)[i] = (<const int64_t*>slots)[rows[i]]
        elif width == 16:
            for i in range(count):
                (<Run*>target)[i] = (<const Run*>slots)[rows[i]]
        self.size += count
        return 0

    cdef int _copy_odd(self, Column source, const int64_t* rows, Py_ssize_t count, Py_ssize_t at) except -1:
        cdef Py_ssize_t i
        cdef PyObject* value
        for i in range(count):
            value = source.odd[rows[i] if rows != NULL else i]
            if value != NULL:
                self.set_odd(at + i, value)
        return 0

    cdef int put(self, Py_ssize_t row, PyObject* value) except -1:
        """Replace a row. Numbers, and tuples of them, stay typed. Only for a column that shares nothing."""
        cdef PyTypeObject* cls = capi.type_of(value)
        cdef int overflow = 0
        cdef Py_ssize_t i
        if self.kind == INT and cls == &capi.PyLong_Type:
            ints(self)[row] = capi.as_int64(value, &overflow)
        elif self.kind == FLOAT and cls == &capi.PyFloat_Type:
            floats(self)[row] = capi.as_double(value)
        elif self.kind == BOOL and cls == &capi.PyBool_Type:
            ints(self)[row] = value == capi.Py_True
        elif self.kind == TUPLE and <object>cls is self.cls and capi.item_count(value) == len(self.children):
            for i in range(len(self.children)):
                (<Column>self.children[i]).put(row, capi.tuple_item(value, i))
        else:
            return self.set_odd(row, value)
        if overflow:
            return self.set_odd(row, value)
        if is_odd(self, row):
            value, self.odd[row] = self.odd[row], NULL
            self.odd_count -= 1
            capi.decref(value)
        return 0

    cdef int move_row(self, Py_ssize_t row, Column target) except -1:
        """Add a row to `target` and let go of its object, which may then be exclusive."""
        value = self.get(row)
        if is_odd(self, row):
            self.set_odd(row, capi.Py_None)
        return target.append(<PyObject*>value, capi.references(<PyObject*>value) == 1)

    cdef void clear(self) noexcept:
        """Drop the rows and keep the shape and memory. Only for a column that shares nothing."""
        cdef Py_ssize_t row
        if self.odd_count:
            for row in range(self.size):
                capi.decref(self.odd[row])
                self.odd[row] = NULL
        self.size = self.odd_count = self.odd_bytes = 0
        if self.arena != NULL:
            if len(self.owners) > 1:
                del self.owners[:len(self.owners) - 1]
            self.arena = capi.bytes_data(capi.list_item(<PyObject*>self.owners, 0))
            self.arena_bytes = self.arena_left = capi.item_count(capi.list_item(<PyObject*>self.owners, 0))
        elif self.kind >= LIST and self.kind != OBJECT:
            for child in self.children:
                (<Column>child).clear()

    # Making Python values

    cdef object get(self, Py_ssize_t row):
        cdef Text* text
        if is_odd(self, row):
            return <object>self.odd[row]
        if self.kind == STR:
            text = texts(self) + row
            if row + 8 < self.size:
                prefetch(text[8].data)
            if not text.ascii or text.size < 2:  # the decoder shares one-character strings
                return capi.PyUnicode_DecodeUTF8(text.data, text.size, "surrogatepass")
            value = capi.PyUnicode_New(text.size, 127)
            copy_bytes(<char*>capi.unicode_data(<PyObject*>value), text.data, text.size)
            return value
        if self.kind == INT:
            return ints(self)[row]
        if self.kind == FLOAT:
            return floats(self)[row]
        if self.kind == BOOL:
            return ints(self)[row] != 0
        if self.kind == NONE:
            return None
        if self.kind == BYTES:
            return PyBytes_FromStringAndSize(texts(self)[row].data, texts(self)[row].size)
        return self._get_compound(row)

    cdef object _get_compound(self, Py_ssize_t row):
        cdef Py_ssize_t i
        cdef bint may_cycle = False
        cdef Run run
        cdef ResultIterable group
        if self.kind == TUPLE:
            value = PyTuple_New(len(self.children))
            for i in range(len(self.children)):
                item = (<Column>self.children[i]).get(row)
                may_cycle |= capi.type_has_gc(capi.type_of(<PyObject*>item)) and (
                    type(item) is not tuple or capi.is_tracked(<PyObject*>item)
                )
                Py_INCREF(item)
                PyTuple_SET_ITEM(value, i, item)
            if self.cls is not tuple:
                return tuple.__new__(self.cls, value)
            if not may_cycle and len(self.children):
                capi.untrack(<PyObject*>value)  # as the collector would, on its first visit
            return value
        if self.kind == RECORD:
            return record_of(self.cls, self.fields, [(<Column>child).get(row) for child in self.children])
        run = runs(self)[row]
        if self.cls is list:
            return _values(self.children[0], run.start, run.size)
        group = ResultIterable.__new__(ResultIterable)
        if run.size > LAZY_GROUP and _makes_no_mutable_values(self.children[0]):
            group.values = ColumnRun(self.children[0], run.start, run.size)
        else:
            group.values = _values(self.children[0], run.start, run.size)
        return group

    # Sizes

    cdef Py_ssize_t count_odd(self) noexcept:
        """The odd rows at all levels."""
        cdef Py_ssize_t total = self.odd_count
        if LIST <= self.kind < OBJECT:
            for child in self.children:
                total += (<Column>child).count_odd()
        return total

    cdef Py_ssize_t held_bytes(self) noexcept:
        """The memory that adding rows has taken."""
        cdef Py_ssize_t total = self.arena_bytes + self.odd_bytes
        total += self.size * slot_width(self.kind) + (self.capacity * 8 if self.odd != NULL else 0)
        if LIST <= self.kind < OBJECT:
            for child in self.children:
                total += (<Column>child).held_bytes()
        return total

    cdef Py_ssize_t weigh(self, Py_ssize_t start, Py_ssize_t stop) except -1:
        """The memory that a copy of these rows would take."""
        cdef Py_ssize_t row, first, last, total = (stop - start) * slot_width(self.kind)
        if self.odd_count:
            for row in range(start, stop):
                if self.odd[row] != NULL:
                    total += 8 + estimate_size(<object>self.odd[row])
        if self.kind == STR or self.kind == BYTES:
            for row in range(start, stop):
                total += texts(self)[row].size
        elif self.kind == LIST:
            first = last = 0
            for row in range(start, stop):
                if runs(self)[row].start != last:
                    total += (<Column>self.children[0]).weigh(first, last)
                    first = last = runs(self)[row].start
                last += runs(self)[row].size
            total += (<Column>self.children[0]).weigh(first, last)
        elif self.kind == TUPLE or self.kind == RECORD:
            for child in self.children:
                total += (<Column>child).weigh(start, stop)
        return total

    # For Python callers, who work a batch at a time

    def __len__(self):
        return self.size

    def __getitem__(self, Py_ssize_t row):
        if not -self.size <= row < self.size:
            raise IndexError("row out of range")
        return self.get(row + self.size if row < 0 else row)

    @property
    def nbytes(self):
        return self.held_bytes()

    @property
    def shape(self):
        """The typed shape as text, such as `(str, [int])`. A `?` marks a level with odd rows."""
        inner = ", ".join([child.shape for child in self.children or ()])
        if self.kind == OBJECT:
            return "object"
        if self.kind < LIST:
            text = ("None", "bool", "int", "float", "str", "bytes")[<int>self.kind]
        else:
            text = "" if self.cls is list or self.cls is tuple else self.cls.__name__
            text += f"[{inner}]" if self.kind == LIST else f"({inner})"
        return text + "?" * (self.odd_count > 0)

    @property
    def layout(self):
        """A scalar's class, a tuple's class and its fields' columns, or None for anything else."""
        if self.kind == TUPLE:
            return self.cls, self.children
        return (None, bool, int, float, str, bytes)[<int>self.kind] if self.kind < LIST else None

    @property
    def record(self):
        """The class of its records, their fields and those fields' columns, or None."""
        return (self.cls, self.fields, self.children) if self.kind == RECORD else None

    @property
    def has_odd_rows(self):
        return self.odd_count > 0

    def weight(self):
        return self.weigh(0, self.size)

    def tolist(self):
        return _values(self, 0, self.size)

    def extend(self, Column source not None, bint share=False):
        self.append_rows(source, NULL, source.size, share)

    def take(self, Column rows not None):
        cdef Py_ssize_t i
        if rows.size and (rows.kind != INT or rows.odd_count):
            raise TypeError("rows must be ints")
        for i in range(rows.size):
            if not 0 <= ints(rows)[i] < self.size:
                raise IndexError("row out of range")
        return self.gather(ints(rows), rows.size)

    def field(self, Py_ssize_t index):
        """`row[index]` for each row."""
        cdef Column result
        cdef Py_ssize_t row
        if self.kind == TUPLE and not self.odd_count and 0 <= index < len(self.children):
            return self.children[index]
        result = Column.__new__(Column)
        for row in range(self.size):
            value = self.get(row)[index]
            result.append(<PyObject*>value, capi.references(<PyObject*>value) == 1)
        return result

    def pieces(self):
        """Cut the rows into batches of the usual size."""
        cdef Py_ssize_t start = 0, count = BATCH_ROWS, weight
        while start < self.size:
            count = min(count * 2, BATCH_ROWS, self.size - start)
            while count > 1 and (weight := self.weigh(start, start + count)) > 2 * BATCH_BYTES:
                count = max(1, count * BATCH_BYTES // weight)
            yield self.slice(start, start + count)
            start += count


@cython.final
cdef class ColumnRun:
    """A large group's values, made into objects a batch at a time."""

    cdef Column items
    cdef Py_ssize_t start
    cdef Py_ssize_t size

    def __init__(self, Column items not None, Py_ssize_t start, Py_ssize_t size):
        self.items, self.start, self.size = items, start, size

    def __len__(self):
        return self.size

    def __iter__(self):
        cdef Py_ssize_t done
        for done in range(0, self.size, BATCH_ROWS):
            yield from _values(self.items, self.start + done, min(BATCH_ROWS, self.size - done))

    def __sizeof__(self):
        return self.items.weigh(self.start, self.start + self.size)


cdef Column new_column(Kind kind, Py_ssize_t size):
    """A column of a kind without children, whose slots the caller fills."""
    cdef Column column = Column.__new__(Column)
    column.kind = kind
    if kind == STR or kind == BYTES:
        column.owners = []
    column.reserve(size)
    column.size = size
    return column


cdef Column tuple_column(list children, Py_ssize_t size):
    cdef Column column = new_column(TUPLE, size)
    column.cls, column.children = tuple, children
    return column


cpdef Column record_column(object cls, tuple fields, list children, Py_ssize_t size):
    if len(fields) != len(children) or any([len(<Column?>child) != size for child in children]):
        raise ValueError("each field has a column, with a value for each row")
    cdef Column column = new_column(RECORD, size)
    column.cls, column.fields, column.children = cls, fields, children
    return column


cdef Column list_column(object cls, Column items, Py_ssize_t size):
    """A column of lists or groups, whose runs the caller fills."""
    cdef Column column = new_column(LIST, size)
    column.cls, column.children = cls, [items]
    return column


cpdef Column int_range(int64_t start, Py_ssize_t count, int64_t step=1):
    cdef Column column = new_column(INT, count)
    cdef int64_t* values = ints(column)
    cdef Py_ssize_t i
    for i in range(count):
        values[i] = start + i * step
    return column


def zip_columns(*columns):
    """Tuples of the columns' rows."""
    if len({len(<Column?>column) for column in columns}) != 1:
        raise ValueError("columns differ in length")
    return tuple_column(list(columns), len(columns[0]))


cdef Column items_of_runs(const Run* runs, Py_ssize_t count):
    """The row numbers that the runs cover, one run after another."""
    cdef Py_ssize_t i, j, total = 0
    for i in range(count):
        total += runs[i].size
    cdef Column rows = new_column(INT, total)
    cdef int64_t* out = ints(rows)
    for i in range(count):
        for j in range(runs[i].size):
            out[j] = runs[i].start + j
        out += runs[i].size
    return rows


def is_immutable(value):
    """Whether a value is made only of scalars and tuples, and is not huge."""
    cdef int visits = 1 << 16
    return is_plain(<PyObject*>value, &visits)


cdef bint is_plain(PyObject* value, int* visits) noexcept:
    """Whether a value is immutable throughout, as far as that many visits can tell."""
    cdef PyTypeObject* cls = capi.type_of(value)
    if cls == &capi.PyTuple_Type:
        return _items_are_plain(value, visits)
    return (
        cls == &capi.PyUnicode_Type or cls == &capi.PyLong_Type or cls == &capi.PyFloat_Type
        or cls == &capi.PyBool_Type or cls == &capi.PyBytes_Type or value == capi.Py_None
    )


cdef bint _items_are_plain(PyObject* value, int* visits) noexcept:
    cdef Py_ssize_t i
    visits[0] -= 8 + capi.item_count(value)
    if visits[0] < 0:
        return False
    for i in range(capi.item_count(value)):
        if not is_plain(capi.tuple_item(value, i), visits):
            return False
    return True


cdef inline bint _text_fits(Py_ssize_t size, bint exclusive) noexcept:
    return size <= LONG_TEXT or (exclusive and size < MAX_TEXT // 4)


cdef bint _makes_no_mutable_values(Column column) noexcept:
    if column.kind == TUPLE:
        for child in column.children:
            if not _makes_no_mutable_values(child):
                return False
    return column.kind != LIST and column.kind != RECORD


cdef Column _empty_like(Column model):
    cdef Column column = Column.__new__(Column)
    column.kind, column.cls, column.fields = model.kind, model.cls, model.fields
    column.children, column.owners = model.children, model.owners
    return column


cdef list _values(Column column, Py_ssize_t start, Py_ssize_t count):
    cdef list values = PyList_New(count)
    cdef Py_ssize_t i
    for i in range(count):
        value = column.get(start + i)
        Py_INCREF(value)
        PyList_SET_ITEM(values, i, value)
    return values


cdef void _lay_out_runs(Run* runs, Py_ssize_t count, int64_t start) noexcept:
    cdef Py_ssize_t i
    for i in range(count):
        runs[i].start = start
        start += runs[i].size


cdef void* _resized(void* memory, Py_ssize_t size) except NULL:
    memory = PyMem_RawRealloc(memory, size)
    if memory == NULL:
        raise MemoryError
    return memory
