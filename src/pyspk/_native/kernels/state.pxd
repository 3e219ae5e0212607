cimport cython
from libc.stdint cimport int64_t, uint8_t

from pyspk._native.column cimport INT, Column, Kind, Run, ints


cdef enum:
    SKIP = 0  # the row has failed, or is on another branch
    FAST = 1  # the kernel's to compute
    SLOW = 2  # left to Python's own operation

cdef enum:
    MAX_ITEMS = 1 << 21  # in one intermediate column; a batch that needs more is halved
    MAX_TEXT_BYTES = 1 << 25


@cython.final
cdef class EvalState:
    cdef readonly Py_ssize_t size
    cdef readonly Py_ssize_t failures
    cdef readonly Py_ssize_t slow_calls
    cdef uint8_t* todo  # for each row, during one operation
    cdef uint8_t* failed  # for each row: the real function has to be called
    cdef bint has_slow

    cdef Column blank(self, Kind kind)
    cdef char* text(self, Column column, Py_ssize_t size) except NULL
    cdef Py_ssize_t begin(self, Column guard) noexcept
    cdef void defer_odd_items(self, Column lists) noexcept
    cdef void fail_row(self, Py_ssize_t row) noexcept
    cdef Column guard_of_fast(self)
    cdef bytes save_marks(self)
    cdef void restore_marks(self, bytes marks) noexcept
    cdef Column _patched(self, Column result, object function, list arguments)
    cdef Column _interleave(self, Column first, Column first_rows, Column second, Column second_rows)
    cdef Column _rows_marked(self, uint8_t mark)


cdef inline void defer(EvalState frame, Py_ssize_t row) noexcept:
    frame.todo[row] = SLOW
    frame.has_slow = True


cdef inline void push_int(Column column, int64_t value) noexcept:
    """Add to a column of ints that has the room."""
    (<int64_t*>column.slots)[column.size] = value
    column.size += 1


cdef Column ints_with_room(Py_ssize_t room)
cdef int require_room(Py_ssize_t items) except -1


cdef inline Run slice_bounds(Column starts, Column stops, Py_ssize_t row, int64_t size) noexcept:
    """What `[start:stop]` covers of a sequence. A column that holds no ints stands for None."""
    cdef int64_t start = ints(starts)[row] if starts.kind == INT else 0
    cdef int64_t stop = ints(stops)[row] if stops.kind == INT else size
    start = max(start + size, 0) if start < 0 else min(start, size)
    stop = max(stop + size, 0) if stop < 0 else min(stop, size)
    return Run(start, max(stop - start, 0))
