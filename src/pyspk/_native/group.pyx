"""The table behind groupByKey, cogroup and the joins: each key's values from one or more sides."""

cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int64_t

from pyspk._native cimport capi
from pyspk._native.column cimport (
    BATCH_BYTES, BATCH_ROWS, INT, LIST, Column, Run, ints, is_odd, list_column, new_column, runs, tuple_column,
)
from pyspk._native.grouped cimport ResultIterable
from pyspk._native.keytable cimport KeyTable, first_rows
from pyspk._native.stream cimport Pairs

from pyspk._native.stream import Records

cdef enum:
    ORDERING_BYTES = 8  # for each value, while results are read


@cython.final
cdef class GroupTable:
    cdef readonly int sides
    cdef KeyTable table
    cdef list ids  # for each side, the key of each value
    cdef list values

    def __init__(self, int sides):
        self.sides = sides
        self.table = KeyTable()
        self.ids = [new_column(INT, 0) for _ in range(sides)]
        self.values = [Column.__new__(Column) for _ in range(sides)]

    def absorb(self, int side, Pairs pairs not None):
        """Take in a batch of pairs. Return False if there were no more."""
        batch = pairs.next_batch()
        if batch is not None:
            self.add(side, batch)
        return batch is not None

    @cython.boundscheck(True)
    def add(self, int side, Column pairs not None):
        """Take in a batch of pairs. Return the rows whose keys were new."""
        cdef Py_ssize_t known = self.table.keys.size
        cdef Column ids = self.table.ids_of(pairs.children[0])
        (<Column>self.ids[side]).append_rows(ids, NULL, ids.size, False)
        (<Column>self.values[side]).append_rows(pairs.children[1], NULL, ids.size, False)
        return first_rows(ids, known)

    def __len__(self):
        return self.table.keys.size

    @property
    def nbytes(self):
        cdef Py_ssize_t total = self.table.held_bytes() + self.sides * ORDERING_BYTES * self.table.keys.size
        cdef Column values
        for values in self.values:
            total += values.held_bytes() + (8 + ORDERING_BYTES) * values.size
        return total

    def contents(self):
        """Yield `(side, key ids, pairs)` for all that the table holds."""
        cdef Column ids, values
        cdef Py_ssize_t done
        for side in range(self.sides):
            done = 0
            for values in self.values[side].pieces():
                ids = (<Column>self.ids[side]).slice(done, done + values.size)
                yield side, ids, tuple_column([self.table.keys.gather(ints(ids), ids.size), values], ids.size)
                done += values.size

    def results(self):
        """Yield batches of `(key, (group of each side...))` in the order first seen."""
        cdef Py_ssize_t start = 0, stop, side, weight, keys = self.table.keys.size
        cdef Column values, bounds
        orders = [order_by_bucket(ids, keys) for ids in self.ids]
        weights = [1 + values.held_bytes() // max(values.size, 1) for values in self.values]
        while start < keys:
            stop = min(start + BATCH_ROWS, keys)
            while stop > start + 1:
                weight = 0
                for side in range(self.sides):
                    bounds = orders[side][1]
                    weight += (ints(bounds)[stop] - ints(bounds)[start]) * <Py_ssize_t>weights[side]
                if weight <= BATCH_BYTES:
                    break
                stop = start + (stop - start) // 2
            groups = [_groups(self.values[side], *orders[side], start, stop) for side in range(self.sides)]
            yield tuple_column([self.table.keys.slice(start, stop), tuple_column(groups, stop - start)], stop - start)
            start = stop


def order_by_bucket(Column buckets not None, Py_ssize_t count):
    """A stable counting sort: the rows in order of bucket, and the `count + 1` bounds of the buckets among them."""
    cdef Column order = new_column(INT, buckets.size), bounds = new_column(INT, 0)
    cdef const int64_t* bucket = ints(buckets)
    cdef Py_ssize_t i
    if buckets.size and (buckets.kind != INT or buckets.odd_count):
        raise TypeError("a partition must be an int")
    bounds.append_fillers(count + 2)
    cdef int64_t* next_free = ints(bounds) + 1
    for i in range(buckets.size):
        if not 0 <= bucket[i] < count:
            raise IndexError(f"there is no partition {bucket[i]}")
        next_free[bucket[i] + 1] += 1
    for i in range(count):
        next_free[i + 1] += next_free[i]
    for i in range(buckets.size):
        ints(order)[next_free[bucket[i]]] = i
        next_free[bucket[i]] += 1
    bounds.size -= 1
    return order, bounds


def _groups(Column values, Column order, Column bounds, Py_ssize_t start, Py_ssize_t stop):
    cdef const int64_t* at = ints(bounds)
    cdef Py_ssize_t key
    cdef Column items = values.gather(ints(order) + at[start], at[stop] - at[start])
    cdef Column groups = list_column(ResultIterable, items, stop - start)
    for key in range(start, stop):
        runs(groups)[key - start] = Run(at[key] - at[start], at[key + 1] - at[key])
    return groups


def join_groups(Column cogrouped not None, bint keep_left, bint keep_right):
    """Yield batches of `(key, (left, right))` from a batch of two-sided groups.

    A side that is kept is paired with None where the other has no values.
    """
    cdef Column keys = cogrouped.field(0), both = cogrouped.field(1)
    cdef Column left = both.field(0), right = both.field(1)
    cdef Py_ssize_t row = 0, stop
    while row < cogrouped.size:
        stop = row
        while stop < cogrouped.size and _is_typed(left, stop) and _is_typed(right, stop):
            stop += 1
        if stop > row:
            yield from _Product(keys, left, right, row, stop, keep_left, keep_right)
            row = stop
        else:
            yield from _slow_product(keys.get(row), left.get(row), right.get(row), keep_left, keep_right)
            row += 1


cdef inline bint _is_typed(Column groups, Py_ssize_t row) noexcept:
    return groups.kind == LIST and not is_odd(groups, row)


def _slow_product(key, left, right, bint keep_left, bint keep_right):
    """For groups that are objects, such as those too large for memory."""
    lefts = left if len(left) or not keep_right else [None]
    rights = right if len(right) or not keep_left else [None]
    if len(rights) <= BATCH_ROWS:
        rights = list(rights)
    return Records((key, (a, b)) for a in lefts for b in rights).batches()


@cython.final
cdef class _Product:
    cdef Column keys
    cdef Column left
    cdef Column right
    cdef Py_ssize_t row
    cdef Py_ssize_t stop
    cdef Py_ssize_t i  # the next pair of the current row
    cdef Py_ssize_t j
    cdef bint keep_left
    cdef bint keep_right

    def __init__(self, keys, left, right, row, stop, keep_left, keep_right):
        self.keys, self.left, self.right, self.row, self.stop = keys, left, right, row, stop
        self.keep_left, self.keep_right = keep_left, keep_right

    def __iter__(self):
        return self

    def __next__(self):
        cdef Column rows = new_column(INT, BATCH_ROWS)
        cdef Column lefts = new_column(INT, BATCH_ROWS), rights = new_column(INT, BATCH_ROWS)
        cdef Py_ssize_t count = 0, height, width
        cdef Run a, b
        while self.row < self.stop and count < BATCH_ROWS:
            a, b = runs(self.left)[self.row], runs(self.right)[self.row]
            height, width = a.size or self.keep_right, b.size or self.keep_left
            while self.i < height and width and count < BATCH_ROWS:
                ints(rows)[count] = self.row
                ints(lefts)[count] = a.start + self.i if a.size else -1
                ints(rights)[count] = b.start + self.j if b.size else -1
                count += 1
                self.j += 1
                if self.j == width:
                    self.i, self.j = self.i + 1, 0
            if self.i == height or not width:
                self.row, self.i = self.row + 1, 0
        if count == 0:
            raise StopIteration
        sides = [_or_none(self.left.children[0], lefts, count), _or_none(self.right.children[0], rights, count)]
        return tuple_column([self.keys.gather(ints(rows), count), tuple_column(sides, count)], count)


cdef Column _or_none(Column values, Column rows, Py_ssize_t count):
    """The picked rows, with None for a row of -1."""
    cdef Column missing = new_column(INT, count), result
    cdef Py_ssize_t i
    if values.size == 0:
        return Column([None] * count)
    missing.size = 0
    for i in range(count):
        if ints(rows)[i] < 0:
            ints(rows)[i] = 0
            ints(missing)[missing.size] = i
            missing.size += 1
    result = values.gather(ints(rows), count)
    for i in range(missing.size):
        result.set_odd(ints(missing)[i], <PyObject*>capi.Py_None)
    return result
