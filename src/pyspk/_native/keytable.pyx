"""Numbers keys in the order first seen, with Python's idea of which keys are equal."""

cimport cython
from cpython.mem cimport PyMem_RawCalloc, PyMem_RawFree
from cpython.object cimport PyObject
from libc.math cimport isnan
from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memcpy

from pyspk._native cimport capi
from pyspk._native.bits cimport load64, load_short, mix, prefetch, same_bytes
from pyspk._native.column cimport (
    BOOL, BYTES, FLOAT, INT, LIST, NONE, STR, TUPLE, Column, Text, floats, ints, is_odd, new_column, texts,
)

cdef enum:
    LOOKAHEAD = 12  # rows between asking for a slot's memory and reading it
    DICT_ENTRY_BYTES = 160  # with its id and a small key
    MAX_KEYS = 1 << 30
    ABSENT = -1
    UNSURE = -2

cdef uint64_t TOP_HALF = 0xffffffff00000000ULL


@cython.final
cdef class KeyTable:
    def __cinit__(self):
        self.keys = Column.__new__(Column)
        self.probe = Column.__new__(Column)
        self.shift = 64 - 6
        self.slots = _empty_slots(self.shift)

    def __dealloc__(self):
        PyMem_RawFree(self.slots)

    cdef Column ids_of(self, Column keys):
        """Each key's id. New keys are added."""
        cdef Py_ssize_t row
        cdef Column hashes = new_column(INT, keys.size), ids
        if self.ids is None and not _hash_rows(keys, <uint64_t*>ints(hashes)):
            self._use_dict()
        if self.ids is not None:
            for row in range(keys.size):
                ints(hashes)[row] = self._id_in_dict(keys.get(row))
            return hashes
        ids = self._likely_ids(keys, <uint64_t*>ints(hashes))
        for row in range(keys.size):
            if ints(ids)[row] < 0:
                ints(ids)[row] = self._find(keys, row, ints(hashes)[row], True)
        return ids

    cdef Column known_ids(self, Column keys):
        """Each key's id or -1, or None where Python would have to compare keys."""
        cdef Py_ssize_t row
        cdef Column hashes = new_column(INT, keys.size), ids
        if self.ids is not None or not _hash_rows(keys, <uint64_t*>ints(hashes)):
            return None
        ids = self._likely_ids(keys, <uint64_t*>ints(hashes))
        for row in range(keys.size):
            if ints(ids)[row] == UNSURE:
                ints(ids)[row] = self._find(keys, row, ints(hashes)[row], False)
        return ids

    cdef Column _likely_ids(self, Column keys, const uint64_t* hashes):
        """An id, ABSENT or UNSURE for each key. Separate passes let the cache misses of many rows overlap."""
        cdef Column ids = new_column(INT, keys.size)
        cdef Py_ssize_t row
        cdef uint64_t slot, at, mask = ~(<uint64_t>0) >> self.shift
        for row in range(keys.size):
            if row + LOOKAHEAD < keys.size:
                prefetch(self.slots + (hashes[row + LOOKAHEAD] >> self.shift))
            at = hashes[row] >> self.shift
            while (slot := self.slots[at]) != 0 and (slot ^ hashes[row]) & TOP_HALF != 0:
                at = (at + 1) & mask
            ints(ids)[row] = <int64_t><uint32_t>slot - 1
        _confirm(keys, self.keys, ints(ids))
        return ids

    cdef Py_ssize_t id_of(self, object key) except -1:
        cdef uint64_t hashed
        if self.ids is None:
            self.probe.clear()
            self.probe.append(<PyObject*>key, False)
            if _hash_rows(self.probe, &hashed):
                return self._find(self.probe, 0, hashed, True)
            self._use_dict()
        return self._id_in_dict(key)

    cdef Py_ssize_t held_bytes(self) noexcept:
        if self.ids is not None:
            return 2 * self.keys.held_bytes() + DICT_ENTRY_BYTES * self.keys.size
        return self.keys.held_bytes() + (<Py_ssize_t>12 << (64 - self.shift))

    cdef inline Py_ssize_t _find(self, Column keys, int64_t row, uint64_t hashed, bint add) except -2:
        cdef uint64_t slot, at = hashed >> self.shift, mask = ~(<uint64_t>0) >> self.shift
        while (slot := self.slots[at]) != 0:
            if (slot ^ hashed) & TOP_HALF == 0 and _equal(keys, row, self.keys, <uint32_t>slot - 1):
                return <uint32_t>slot - 1
            at = (at + 1) & mask
        if not add:
            return ABSENT
        self.keys.append_rows(keys, &row, 1, False)
        self.slots[at] = hashed & TOP_HALF | <uint64_t>self.keys.size
        if 2 * <uint64_t>self.keys.size > mask:
            self._grow()
        return self.keys.size - 1

    cdef int _grow(self) except -1:
        if self.keys.size >= MAX_KEYS:
            raise MemoryError("one partition holds over a billion distinct keys; use more partitions")
        cdef int shift = self.shift - 1
        cdef uint64_t* slots = _empty_slots(shift)
        cdef uint64_t i, at, mask = ~(<uint64_t>0) >> shift
        for i in range(mask // 2 + 1):
            if self.slots[i] != 0:
                at = self.slots[i] >> shift
                while slots[at] != 0:
                    at = (at + 1) & mask
                slots[at] = self.slots[i]
        PyMem_RawFree(self.slots)
        self.slots, self.shift = slots, shift
        return 0

    cdef int _use_dict(self) except -1:
        self.ids = {self.keys.get(row): row for row in range(self.keys.size)}
        PyMem_RawFree(self.slots)
        self.slots = NULL
        return 0

    cdef Py_ssize_t _id_in_dict(self, object key) except -1:
        cdef Py_ssize_t found = self.ids.setdefault(key, self.keys.size)
        if found == self.keys.size:
            self.keys.append(<PyObject*>key, False)
        return found


cdef Column first_rows(Column ids, Py_ssize_t known):
    """The rows that brought a new key to a table that held `known` keys."""
    cdef Column rows = new_column(INT, ids.size)
    cdef Py_ssize_t row, count = 0
    for row in range(ids.size):
        if ints(ids)[row] == known + count:
            ints(rows)[count] = row
            count += 1
    rows.size = count
    return rows


cdef uint64_t* _empty_slots(int shift) except NULL:
    cdef uint64_t* slots = <uint64_t*>PyMem_RawCalloc(<size_t>1 << (64 - shift), 8)
    if slots == NULL:
        raise MemoryError
    return slots


cdef void _confirm(Column keys, Column stored, int64_t* ids) noexcept:
    """Set to UNSURE each id whose stored key is not plainly equal to the row's."""
    cdef Py_ssize_t row, count = keys.size
    cdef Text* x
    cdef Text* y
    if not keys.same_shape(stored) or keys.kind == LIST or keys.kind > TUPLE:
        for row in range(count):
            ids[row] = ids[row] if ids[row] < 0 else UNSURE
    elif keys.kind == STR or keys.kind == BYTES:
        for row in range(count):
            if row + 2 * LOOKAHEAD < count:
                prefetch(texts(stored) + max(ids[row + 2 * LOOKAHEAD], 0))
                if ids[row + LOOKAHEAD] >= 0:
                    prefetch(texts(stored)[ids[row + LOOKAHEAD]].data)
            if ids[row] >= 0:
                x, y = texts(keys) + row, texts(stored) + ids[row]
                if x.size != y.size or not same_bytes(x.data, y.data, x.size):
                    ids[row] = UNSURE
    elif keys.kind == TUPLE:
        for row in range(len(keys.children)):
            _confirm(keys.children[row], stored.children[row], ids)
    elif keys.kind != NONE:
        for row in range(count):
            if ids[row] >= 0 and ints(keys)[row] != ints(stored)[ids[row]]:
                ids[row] = UNSURE
    for row in range(count if keys.odd_count or stored.odd_count else 0):
        if ids[row] >= 0 and (is_odd(keys, row) or is_odd(stored, ids[row])):
            ids[row] = UNSURE


cdef inline bint _equal(Column a, Py_ssize_t i, Column b, Py_ssize_t j) except -1:
    cdef Text* x
    cdef Text* y
    if a.kind == b.kind and not is_odd(a, i) and not is_odd(b, j):
        if a.kind == STR or a.kind == BYTES:
            x, y = texts(a) + i, texts(b) + j
            return x.size == y.size and same_bytes(x.data, y.data, x.size)
        if a.kind == INT or a.kind == BOOL:
            return ints(a)[i] == ints(b)[j]
        if a.kind == FLOAT:
            return floats(a)[i] == floats(b)[j]
        if a.kind == TUPLE:
            return _equal_tuples(a, i, b, j)
    return a.get(i) == b.get(j)


cdef bint _equal_tuples(Column a, Py_ssize_t i, Column b, Py_ssize_t j) except -1:
    cdef Py_ssize_t field
    if len(a.children) != len(b.children):
        return False
    for field in range(len(a.children)):
        if not _equal(
            <Column>capi.list_item(<PyObject*>a.children, field), i,
            <Column>capi.list_item(<PyObject*>b.children, field), j,
        ):
            return False
    return True


cdef inline uint64_t _hash_text(const char* data, Py_ssize_t size) noexcept:
    cdef uint64_t state = size
    while size > 8:
        state = mix(load64(data), state)
        data += 8
        size -= 8
    return mix(load_short(data, size), state)


cdef inline uint64_t _hash_int(uint64_t value) noexcept:
    return mix(mix(value, 0), 1)


cdef bint _hash_rows(Column keys, uint64_t* out) except -1:
    """Hash each row so that equal keys of any typed shape agree, or return False if only Python can."""
    cdef Py_ssize_t row, count = keys.size
    cdef double number
    cdef uint64_t bits
    cdef Column field_hashes, alone
    if keys.kind == STR or keys.kind == BYTES:
        for row in range(count):
            out[row] = _hash_text(texts(keys)[row].data, texts(keys)[row].size)
    elif keys.kind == INT or keys.kind == BOOL:
        for row in range(count):
            out[row] = _hash_int(ints(keys)[row])
    elif keys.kind == FLOAT:
        for row in range(count):
            number = floats(keys)[row]
            if isnan(number):
                return False
            if -9223372036854775808.0 <= number < 9223372036854775808.0 and <double><int64_t>number == number:
                bits = <int64_t>number
            else:
                memcpy(&bits, &number, 8)
            out[row] = _hash_int(bits)
    elif keys.kind == TUPLE and count == 1:  # one key at a time is how called steps ask, so it allocates nothing
        out[0] = _hash_int(len(keys.children))
        for child in keys.children:
            if not _hash_rows(child, &bits):
                return False
            out[0] = mix(out[0], bits)
    elif keys.kind == TUPLE or keys.kind == NONE:
        bits = _hash_int(len(keys.children) if keys.kind == TUPLE else -1)
        for row in range(count):
            out[row] = bits
        for child in keys.children or ():
            field_hashes = new_column(INT, count)
            if not _hash_rows(child, <uint64_t*>ints(field_hashes)):
                return False
            for row in range(count):
                out[row] = mix(out[row], ints(field_hashes)[row])
    else:
        return False
    if keys.odd_count:
        for row in range(count):
            if is_odd(keys, row):
                alone = Column.__new__(Column)
                alone.append(keys.odd[row], False)
                if alone.count_odd() or not _hash_rows(alone, out + row):
                    return False
    return True
