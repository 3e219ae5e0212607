"""The tables that keep one state for each key: combineByKey and its family, and distinct.

Like the group table, they take rows by *side*, and can give their contents back for spilling.
"""

cimport cython
from cpython.object cimport PyObject

from pyspk._native.capi cimport call1, call2
from pyspk._native.column cimport (
    BATCH_ROWS, INT, NONE, OBJECT, TUPLE, Column, int_range, ints, is_odd, new_column, tuple_column,
)
from pyspk._native.kernels.fold cimport Machine
from pyspk._native.keytable cimport KeyTable, first_rows
from pyspk._native.sizes cimport estimate_size
from pyspk._native.stream cimport Pairs

cdef enum:
    SAMPLED_STATES = 64
    MIN_MACHINE_ROWS = 32  # setting a machine up costs more than calling for fewer
    LONGEST_RUN = 64  # of rows checked ahead for the machine; a fault in one has them checked again

cdef enum:
    MERGE_BY_MACHINE, MERGE_IN_PYTHON, LEAVE

STATES = 0  # the side of what an earlier table held; each key comes once, and before its values
VALUES = 1


@cython.final
cdef class CombineTable:
    """`state = merge(state, value)` for each pair, starting from `create(value)`, or with no `create` the value.

    Where `merge` is compiled, `prepare(states, values)` gives a machine for it, the columns that it reads,
    and the rows that it must leave alone; or None if it does not take those shapes.
    """

    cdef KeyTable table
    cdef Column states
    cdef object create
    cdef object merge
    cdef object prepare

    sides = 2

    def __init__(self, create, merge, prepare=None):
        self.table = KeyTable()
        self.states = new_column(OBJECT if prepare is None else NONE, 0)
        self.create, self.merge, self.prepare = create, merge, prepare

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
        cdef Py_ssize_t row
        cdef Column ids = self.table.ids_of(pairs.children[0]), values = pairs.children[1]
        cdef Column firsts = first_rows(ids, self.states.size)
        create = self.create if side == VALUES else None
        if self.prepare is None:
            for row in range(ids.size):
                self._update(ints(ids)[row], values.get(row), create)
            return firsts
        if create is None:
            self.states.append_rows(values, ints(firsts), firsts.size, False)
        for row in range(0 if create is None else firsts.size):
            try:
                self._update(self.states.size, values.get(ints(firsts)[row]), create)
            except Exception:
                _merge_rows(self.states, ids, values.slice(0, ints(firsts)[row]), firsts, self.merge, None)
                raise  # unless an earlier record's exception came first
        if firsts.size < values.size:
            prepared = self.prepare(self.states, values) if values.size >= MIN_MACHINE_ROWS else None
            _merge_rows(self.states, ids, values, firsts, self.merge, prepared)
        return firsts

    cdef inline int _update(self, Py_ssize_t key, object value, object create) except -1:
        if key < self.states.size:
            value = call2(self.merge, self.states.get(key), value)
            return self.states.put(key, <PyObject*>value)
        if create is not None:
            value = call1(create, value)
        if self.states.kind != OBJECT:
            return self.states.append(<PyObject*>value, False)
        self.states.append_fillers(1)
        return self.states.set_odd(key, <PyObject*>value)

    def __len__(self):
        return self.states.size

    @property
    def nbytes(self):
        cdef Py_ssize_t i, total = 0, count = self.states.size, sampled = min(count, SAMPLED_STATES)
        if not self.states.count_odd():
            return self.table.held_bytes() + self.states.held_bytes()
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
            if self.states.count_odd():
                states = Column.__new__(Column)
                for row in range(start, start + keys.size):
                    self.states.move_row(row, states)
            else:
                states = self.states.slice(start, start + keys.size)
            start += keys.size
            yield from tuple_column([keys, states], keys.size).pieces()


cdef int _merge_rows(Column states, Column ids, Column values, Column skipped, object merge, tuple prepared) except -1:
    """Merge each value but the skipped into the state with its id, by the machine or else by `merge`."""
    cdef Machine machine = None
    cdef Column column, refused
    cdef bytearray marks = bytearray([MERGE_IN_PYTHON if prepared is None else MERGE_BY_MACHINE]) * values.size
    cdef unsigned char* mark = marks
    cdef Py_ssize_t row, stop, last
    if prepared is not None:
        machine, inputs, refused = prepared
        for row in range(refused.size):
            mark[ints(refused)[row]] = MERGE_IN_PYTHON
        for column in _with_odd_rows(inputs):
            for row in range(values.size):
                mark[row] |= is_odd(column, row)
    for row in range(skipped.size):
        if ints(skipped)[row] < values.size:
            mark[ints(skipped)[row]] = LEAVE
    watched = [] if machine is None else _with_odd_rows([states])
    row = 0
    while row < values.size:
        stop, last = row, min(row + LONGEST_RUN, values.size)
        while stop < last and mark[stop] == MERGE_BY_MACHINE and not _is_any_odd(watched, ints(ids)[stop]):
            stop += 1
        if stop > row:
            row = machine.run(ints(ids), row, stop, values.size)
            if row == stop:
                continue
        if mark[row] != LEAVE:
            state = call2(merge, states.get(ints(ids)[row]), values.get(row))
            states.put(ints(ids)[row], <PyObject*>state)
            if machine is not None:
                watched = _with_odd_rows([states])
        row += 1
    return 0


cdef inline bint _is_any_odd(list columns, Py_ssize_t row) noexcept:
    cdef Py_ssize_t i
    for i in range(len(columns)):
        if is_odd(<Column>columns[i], row):
            return True
    return False


cdef list _with_odd_rows(list columns):
    cdef Column column
    cdef list found = []
    for column in columns:
        if column.odd_count:
            found.append(column)
        if column.kind == TUPLE:
            found += _with_odd_rows(column.children)
    return found


def fold_batch(state, Column values not None, merge, prepare):
    """`functools.reduce(merge, values, state)`, with `prepare` as for a CombineTable."""
    cdef Column states, rest, ids = new_column(INT, 0)
    cdef Py_ssize_t row
    for row in range(min(values.size, 2)):  # by then a zero value has taken the shape that it keeps
        state = call2(merge, state, values.get(row))
    states, rest = Column([state]), values.slice(2, values.size)
    prepared = prepare(states, rest) if rest.size >= MIN_MACHINE_ROWS else None
    if prepared is None:
        for row in range(rest.size):
            state = call2(merge, state, rest.get(row))
        return state
    ids.append_fillers(rest.size)
    _merge_rows(states, ids, rest, new_column(INT, 0), merge, prepared)
    return states.get(0)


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
