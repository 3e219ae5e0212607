"""The tables that keep one state for each key: combineByKey and its family, and distinct.

Like the group table, they take rows by *side*, and can give their contents back for spilling.
"""

cimport cython
from cpython.object cimport PyObject

from pyspk._native.capi cimport call1, call2
from pyspk._native.column cimport BATCH_ROWS, NONE, OBJECT, Column, int_range, ints, new_column, tuple_column
from pyspk._native.keytable cimport KeyTable, first_rows
from pyspk._native.sizes cimport estimate_size
from pyspk._native.stream cimport Pairs

cdef enum:
    SAMPLED_STATES = 64

STATES = 0  # the side of what an earlier table held; each key comes once, and before its values
VALUES = 1


@cython.final
cdef class CombineTable:
    """`state = merge(state, value)` for each pair, starting from `create(value)`, or with no `create` the value."""

    cdef KeyTable table
    cdef Column states
    cdef object create
    cdef object merge

    sides = 2

    def __init__(self, create, merge):
        self.table = KeyTable()
        self.states = new_column(OBJECT, 0)
        self.create, self.merge = create, merge

    def absorb(self, int side, Pairs pairs not None):
        """Take in about a batch of pairs. Return False if there were no more."""
        cdef list pair = [None, None]
        cdef Py_ssize_t _
        if pairs.columnar:
            batch = pairs.next_batch()
            if batch is not None:
                self.add(side, batch)
            return batch is not None
        # One at a time, since the functions before this one may reuse or watch what they hand over.
        for _ in range(BATCH_ROWS if self.states.size > BATCH_ROWS else 16 + self.states.size):
            if not pairs.next_pair(pair):
                return False
            self._update(self.table.id_of(pair[0]), pair[1], self.create)
        return True

    def add(self, int side, Column pairs not None):
        """Take in a batch of pairs. Return the rows whose keys were new."""
        cdef Py_ssize_t row, known = self.states.size
        cdef Column ids = self.table.ids_of(pairs.children[0]), values = pairs.children[1]
        create = self.create if side == VALUES else None
        for row in range(ids.size):
            self._update(ints(ids)[row], values.get(row), create)
        return first_rows(ids, known)

    cdef inline int _update(self, Py_ssize_t key, object value, object create) except -1:
        if key < self.states.size:
            value = call2(self.merge, <object>self.states.odd[key], value)
        else:
            if create is not None:
                value = call1(create, value)
            self.states.append_fillers(1)
        return self.states.set_odd(key, <PyObject*>value)

    def __len__(self):
        return self.states.size

    @property
    def nbytes(self):
        cdef Py_ssize_t i, total = 0, count = self.states.size, sampled = min(count, SAMPLED_STATES)
        for i in range(sampled):
            total += estimate_size(self.states.get(i * count // sampled))
        return self.table.held_bytes() + self.states.held_bytes() + (total * count // sampled if count else 0)

    def contents(self):
        """Yield `(side, key ids, pairs)` for all that the table holds."""
        cdef Py_ssize_t done = 0
        for pairs in self.results():
            yield STATES, int_range(done, len(pairs)), pairs
            done += len(pairs)

    def results(self):
        """Yield batches of `(key, state)` in the order first seen. It empties the table."""
        cdef Py_ssize_t row, start = 0
        cdef Column keys, states
        for keys in self.table.keys.pieces():
            states = Column.__new__(Column)
            for row in range(start, start + keys.size):
                self.states.move_row(row, states)
            start += keys.size
            yield from tuple_column([keys, states], keys.size).pieces()


@cython.final
cdef class DistinctTable:
    """Keeps the first of each set of equal keys, and ignores the values."""

    cdef KeyTable table

    sides = 1

    def __cinit__(self):
        self.table = KeyTable()

    def absorb(self, int side, Pairs pairs not None):
        batch = pairs.next_batch()
        if batch is not None:
            self.add(side, batch)
        return batch is not None

    def add(self, int side, Column pairs not None):
        cdef Py_ssize_t known = self.table.keys.size
        return first_rows(self.table.ids_of(pairs.children[0]), known)

    def __len__(self):
        return self.table.keys.size

    @property
    def nbytes(self):
        return self.table.held_bytes()

    def contents(self):
        cdef Py_ssize_t done = 0
        for pairs in self.results():
            yield 0, int_range(done, len(pairs)), pairs
            done += len(pairs)

    def results(self):
        cdef Column keys
        for keys in self.table.keys.pieces():
            yield paired_with_none(keys)


def paired_with_none(Column keys not None):
    return tuple_column([keys, new_column(NONE, keys.size)], keys.size)
