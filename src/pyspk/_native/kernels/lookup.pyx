"""The kernel for look-ups in a captured dict or set."""

cimport cython

from pyspk._native.column cimport BOOL, Column, ints
from pyspk._native.kernels.frame cimport FAST, Frame, defer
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

    def __call__(self, Frame frame, Column keys, Column defaults=None):
        cdef Py_ssize_t row
        cdef bint must_find = self.method == "__getitem__"
        self.rows_seen += frame.size
        if self.table is None and 0 < len(self.container) <= min(self.rows_seen, MAX_ENTRIES):
            self.table = KeyTable()
            self.table.ids_of(Column(self.container))
            self.values = None if self.method == "__contains__" else Column(self.container.values())
        cdef Column ids = None if self.table is None else self.table.known_ids(keys), found = frame.blank(BOOL)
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
