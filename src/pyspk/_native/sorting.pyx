"""Python's stable order of a column of keys, found by radix sort where the keys are typed."""

cimport cython
from cpython.mem cimport PyMem_RawFree, PyMem_RawMalloc
from libc.math cimport isnan
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcmp, memcpy, memset

from pyspk._native.bits cimport byte_swap, leading_zeros, load_short, prefetch
from pyspk._native.column cimport (
    BOOL, BYTES, FLOAT, INT, STR, TUPLE, Column, Text, floats, ints, is_odd, new_column, texts,
)
from pyspk._native.kernels.scalars cimport is_exact_as_double

from bisect import bisect_left

cdef enum:
    SHORT_RANGE = 24  # insertion sort wins below this
    TEXT_DIGIT = 7  # bytes of text in one digit; the eighth says how many are left

cdef uint64_t SIGN = 1ULL << 63

cdef struct Entry:
    uint64_t digit  # orders like the part of the key that is being looked at
    int64_t row

SORT_BYTES_PER_ROW = 2 * sizeof(Entry) + 8


def sorted_rows(Column keys not None, bint ascending=True):
    """The row numbers in key order. Equal keys keep their order in either direction."""
    cdef list leaves = []
    if not _collect_leaves(keys, leaves):
        return Column(sorted(range(keys.size), key=keys.tolist().__getitem__, reverse=not ascending))
    return _RadixSort(leaves, keys.size, ascending).run()


def is_typed_order(Column keys not None):
    """Whether the keys can be sorted without Python's comparisons, which might raise."""
    return _collect_leaves(keys, [])


def range_partitions(Column keys not None, list bounds not None, bint ascending):
    """For each key, how many of the sorted bounds lie below it, or when descending how many do not."""
    cdef list leaves = [], bound_leaves = []
    cdef Column typed_bounds = Column(bounds), result = new_column(INT, keys.size)
    cdef Py_ssize_t row, low, high, middle, count = len(bounds)
    cdef bint typed = (
        _collect_leaves(keys, leaves)
        and _collect_leaves(typed_bounds, bound_leaves)
        and _same_layout(keys, typed_bounds)
        and all([(<Column>a).kind == (<Column>b).kind for a, b in zip(leaves, bound_leaves)])
    )
    for row in range(keys.size):
        if typed:
            low, high = 0, count
            while low < high:
                middle = (low + high) // 2
                if _precedes(bound_leaves, middle, leaves, row):
                    low = middle + 1
                else:
                    high = middle
        else:
            low = bisect_left(bounds, keys.get(row))
        ints(result)[row] = low if ascending else count - low
    return result


cdef bint _collect_leaves(Column keys, list leaves) except -1:
    """Flatten tuples into their scalar columns, or return False if Python has to compare these keys."""
    cdef Py_ssize_t row
    if keys.odd_count and (keys := _mixed_numbers_as_floats(keys)) is None:
        return False
    if keys.kind == TUPLE:
        return all([_collect_leaves(child, leaves) for child in keys.children])
    if keys.kind == FLOAT:
        for row in range(keys.size):
            if isnan(floats(keys)[row]):
                return False
    leaves.append(keys)
    return BOOL <= keys.kind <= BYTES


cdef Column _mixed_numbers_as_floats(Column keys):
    """Ints among floats, or floats among ints, as floats if that rounds none of them. Otherwise None."""
    cdef Py_ssize_t row
    if keys.kind != INT and keys.kind != FLOAT:
        return None
    cdef Column result = new_column(FLOAT, keys.size)
    for row in range(keys.size):
        if is_odd(keys, row):
            number = keys.get(row)
            if type(number) is not float and not (type(number) in (int, bool) and abs(number) <= 1LL << 53):
                return None
            floats(result)[row] = number
        elif keys.kind == FLOAT:
            floats(result)[row] = floats(keys)[row]
        elif is_exact_as_double(ints(keys)[row]):
            floats(result)[row] = ints(keys)[row]
        else:
            return None
    return result


cdef bint _same_layout(Column a, Column b) except -1:
    if a.kind == TUPLE and b.kind == TUPLE:
        return len(a.children) == len(b.children) and all([_same_layout(x, y) for x, y in zip(a.children, b.children)])
    return a.kind != TUPLE and b.kind != TUPLE


cdef bint _precedes(list first, Py_ssize_t i, list second, Py_ssize_t j) noexcept:
    cdef Column a, b
    cdef Py_ssize_t leaf
    cdef uint64_t x, y
    cdef int order
    for leaf in range(len(first)):
        a, b = <Column>first[leaf], <Column>second[leaf]
        x, y = _digit(a, i, 0), _digit(b, j, 0)
        if x != y:
            return x < y
        if a.kind == STR or a.kind == BYTES:
            x, y = texts(a)[i].size, texts(b)[j].size
            order = memcmp(texts(a)[i].data, texts(b)[j].data, min(x, y))
            if order or x != y:
                return order < 0 if order else x < y
    return False


cdef inline uint64_t _digit(Column leaf, Py_ssize_t row, Py_ssize_t offset) noexcept:
    cdef uint64_t bits
    cdef double number
    cdef Text* text
    cdef Py_ssize_t left
    if leaf.kind == FLOAT:
        number = floats(leaf)[row] + 0.0  # makes -0.0 tie with 0.0
        memcpy(&bits, &number, 8)
        return ~bits if bits & SIGN else bits | SIGN
    if leaf.kind == INT or leaf.kind == BOOL:
        return <uint64_t>ints(leaf)[row] ^ SIGN
    text = texts(leaf) + row  # UTF-8 sorts as its code points do
    left = text.size - offset
    return byte_swap(load_short(text.data + offset, min(left, TEXT_DIGIT))) | min(left, TEXT_DIGIT + 1)


@cython.final
cdef class _RadixSort:
    """Sorts by the first digit of each key, then each tie by the next digit, and so on."""

    cdef list leaves
    cdef Py_ssize_t count
    cdef uint64_t flip
    cdef Entry* entries
    cdef Entry* spare

    def __cinit__(self, list leaves, Py_ssize_t count, bint ascending):
        self.leaves, self.count = leaves, count
        self.flip = 0 if ascending else ~(<uint64_t>0)
        self.entries = <Entry*>PyMem_RawMalloc(2 * count * sizeof(Entry))
        if self.entries == NULL:
            raise MemoryError
        self.spare = self.entries + count

    def __dealloc__(self):
        PyMem_RawFree(self.entries)

    cdef Column run(self):
        cdef Py_ssize_t i
        cdef Column ties = new_column(INT, 0)  # a stack of (start, stop, leaf, offset)
        cdef int64_t* top
        for i in range(self.count):
            self.entries[i].row = i
        if self.leaves:
            _push(ties, 0, self.count, 0, 0)
        while ties.size:
            ties.size -= 4
            top = ints(ties) + ties.size
            self._refine(top[0], top[1], top[2], top[3], ties)
        cdef Column rows = new_column(INT, self.count)
        for i in range(self.count):
            ints(rows)[i] = self.entries[i].row
        return rows

    cdef int _refine(self, int64_t start, int64_t stop, int64_t index, int64_t offset, Column ties) except -1:
        cdef Column leaf = self.leaves[index]
        cdef bint is_text = leaf.kind == STR or leaf.kind == BYTES
        cdef Entry* entries = self.entries
        cdef Py_ssize_t i, end
        for i in range(start, stop):
            if is_text and i + 16 < stop:
                prefetch(texts(leaf)[entries[i + 16].row].data + offset)
            entries[i].digit = _digit(leaf, entries[i].row, offset) ^ self.flip
        _sort_entries(entries + start, self.spare, stop - start)
        while start < stop:
            end = start + 1
            while end < stop and entries[end].digit == entries[start].digit:
                end += 1
            if end - start > 1:
                if is_text and (entries[start].digit ^ self.flip) & 0xff > TEXT_DIGIT:
                    _push(ties, start, end, index, offset + TEXT_DIGIT)
                elif index + 1 < len(self.leaves):
                    _push(ties, start, end, index + 1, 0)
            start = end
        return 0


cdef int _push(Column stack, int64_t start, int64_t stop, int64_t leaf, int64_t offset) except -1:
    stack.reserve(4)
    cdef int64_t* top = ints(stack) + stack.size
    top[0], top[1], top[2], top[3] = start, stop, leaf, offset
    stack.size += 4
    return 0


cdef void _sort_entries(Entry* entries, Entry* spare, Py_ssize_t count) noexcept nogil:
    """Stable, by the highest eight bits that vary, and then each bucket likewise."""
    cdef Py_ssize_t ends[256]
    cdef Py_ssize_t i, j, start
    cdef uint64_t varying = 0
    cdef Entry entry
    if count <= SHORT_RANGE:
        for i in range(1, count):
            entry, j = entries[i], i
            while j and entries[j - 1].digit > entry.digit:
                entries[j] = entries[j - 1]
                j -= 1
            entries[j] = entry
        return
    for i in range(count):
        varying |= entries[i].digit ^ entries[0].digit
    if not varying:
        return
    cdef int shift = max(56 - leading_zeros(varying), 0)
    memset(ends, 0, sizeof(ends))
    for i in range(count):
        ends[entries[i].digit >> shift & 0xff] += 1
    start = 0
    for i in range(256):
        ends[i], start = start, start + ends[i]
    for i in range(count):
        j = entries[i].digit >> shift & 0xff
        spare[ends[j]] = entries[i]
        ends[j] += 1
    memcpy(entries, spare, count * sizeof(Entry))
    start = 0
    for i in range(256 if shift else 0):
        if ends[i] - start > 1:
            _sort_entries(entries + start, spare, ends[i] - start)
        start = ends[i]
