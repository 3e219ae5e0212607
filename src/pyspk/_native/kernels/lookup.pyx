"""The kernel for look-ups in a captured dict or set."""

cimport cython

from pyspk._native.column cimport BOOL, INT, Column, ints, is_odd
from pyspk._native.kernels.state cimport FAST, EvalState, defer
from pyspk._native.keytable cimport KeyTable

cdef enum:
    MAX_ENTRIES = 1 << 20  # a copy of a larger one would take memory that no budget counts


@cython.final
cdef class Lookup:
    """`in`, `[]` or `get`. The container is copied into a table once the look-ups have paid for that."""

    cdef object container
    cdef str method
    cdef Py_ssize_t rows_seen
    cdef KeyTable table
    cdef Column values

    def __init__(self, container, str method not None):
        self.container, self.method = container, method

    def __call__(self, EvalState frame, Column keys, Column defaults=None):
        cdef Py_ssize_t row
        cdef bint must_find = self.method == "__getitem__"
        self.rows_seen += frame.size
        if self.table is None and 0 < len(self.container) <= min(self.rows_seen, MAX_ENTRIES):
            self.table = KeyTable()
            self.table.ids_of(Column(self.container))
            self.values = None if self.method == "__contains__" else Column(self.container.values())
        if self.table is None:
            return None
        cdef Column ids = self.table.known_ids(_without_odd_rows(frame, keys)), found = frame.blank(BOOL)
        if ids is None:
            return None
        for row in range(frame.size):
            ints(found)[row], ints(ids)[row] = ints(ids)[row] >= 0, max(ints(ids)[row], 0)
            if must_find and frame.todo[row] == FAST and not ints(found)[row]:
                defer(frame, row)
        if self.values is None:
            return found
        if must_find:
            return self.values.gather(ints(ids), frame.size)
        marks = frame.save_marks()
        defaults = frame.constant(None) if defaults is None else defaults
        result = frame.select(frame.guard_of_fast(), found, self.values.gather(ints(ids), frame.size), defaults)
        frame.restore_marks(marks)
        return result


cdef Column _without_odd_rows(EvalState frame, Column keys):
    """Leave odd keys to Python, with an ordinary key in their place, so that they do not slow the other rows."""
    cdef Py_ssize_t row, ordinary = 0
    if keys.odd_count == 0 or keys.odd_count >= frame.size:
        return keys
    while is_odd(keys, ordinary):
        ordinary += 1
    cdef Column rows = frame.blank(INT)
    for row in range(frame.size):
        ints(rows)[row] = ordinary if is_odd(keys, row) else row
        if is_odd(keys, row) and frame.todo[row] == FAST:
            defer(frame, row)
    return keys.gather(ints(rows), frame.size)
