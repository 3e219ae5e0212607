"""PySpark's placement of keys: its `portable_hash` under PYTHONHASHSEED=0, whatever this process's seed.

Where Python's own hash rests on an address (None, NaN, a class), a constant or a name stands in,
so that equal keys meet on any machine.
"""

from cpython.object cimport PyObject
from libc.math cimport frexp, isinf, isnan, ldexp
from libc.stdint cimport INT64_MAX, int64_t, uint64_t

from pyspk._native cimport capi
from pyspk._native.bits cimport load64, load_short, rotate_left
from pyspk._native.column cimport (
    BOOL, BYTES, FLOAT, INT, NONE, STR, TUPLE, Column, Text, floats, ints, is_odd, new_column, texts,
)

from enum import Enum

cdef extern from "Python.h":
    int Py_EnterRecursiveCall(const char* where) except -1
    void Py_LeaveRecursiveCall()

cdef uint64_t MODULUS = (1ULL << 61) - 1  # numbers hash to their residue
cdef int64_t NONE_HASH = 0xfca86420  # what Python uses from 3.12 on
cdef uint64_t TUPLE_SEED = 0x345678
cdef uint64_t TUPLE_FACTOR = 1000003


cpdef int64_t portable_hash(object key) except? -1:
    """The hash that decides a key's partition."""
    cdef uint64_t state = TUPLE_SEED
    if key is None:
        return 0
    if not isinstance(key, tuple):
        return _stable_hash(key)
    Py_EnterRecursiveCall(" while hashing a key")
    try:
        for item in key:
            state = _tuple_step(state, portable_hash(item))
    finally:
        Py_LeaveRecursiveCall()
    return state ^ <uint64_t>len(key)


cpdef Column portable_hashes(Column keys):
    cdef Py_ssize_t row, count = keys.size
    cdef Column result = new_column(INT, count), item_hashes
    cdef int64_t* out = ints(result)
    cdef Text* text
    if keys.kind == INT or keys.kind == BOOL:
        for row in range(count):
            out[row] = _int_hash(ints(keys)[row])
    elif keys.kind == FLOAT:
        for row in range(count):
            out[row] = _float_hash(floats(keys)[row])
    elif keys.kind == STR or keys.kind == BYTES:
        for row in range(count):
            text = texts(keys) + row
            if text.ascii or keys.kind == BYTES:
                out[row] = _bytes_hash(text.data, text.size)
            else:
                out[row] = portable_hash(keys.get(row))
    elif keys.kind == TUPLE and keys.odd_count < count:
        for row in range(count):
            out[row] = TUPLE_SEED
        for child in keys.children:
            item_hashes = portable_hashes(child) if not keys.odd_count else _hashes_beside_odd_rows(child, keys)
            for row in range(count):
                out[row] = _tuple_step(out[row], ints(item_hashes)[row])
        for row in range(count):
            out[row] ^= len(keys.children)
    elif keys.kind == NONE:
        for row in range(count):
            out[row] = 0
    else:
        for row in range(count):
            out[row] = portable_hash(keys.get(row))
        return result
    if keys.odd_count:
        for row in range(count):
            if is_odd(keys, row):
                out[row] = portable_hash(keys.get(row))
    return result


cdef Column _hashes_beside_odd_rows(Column field, Column keys):
    """A field's hashes, leaving out the fillers of odd tuples, which may not be hashable."""
    cdef Column rows = new_column(INT, keys.size)
    cdef Py_ssize_t row, regular = 0
    while is_odd(keys, regular):
        regular += 1
    for row in range(keys.size):
        ints(rows)[row] = regular if is_odd(keys, row) else row
    return portable_hashes(field.gather(ints(rows), rows.size))


def hash_partitions(Column keys not None, int64_t partitions):
    """Each key's partition."""
    cdef Column result = portable_hashes(keys)
    cdef int64_t* out = ints(result)
    cdef Py_ssize_t row
    if keys.size and partitions <= 0:
        raise ValueError(f"cannot spread records over {partitions} partitions")
    for row in range(keys.size):
        out[row] %= partitions
        out[row] += partitions if out[row] < 0 else 0
    return result


def hashes_alike_everywhere(key):
    """Whether the driver's hash of this key is sure to be the executors'."""
    if isinstance(key, tuple):
        return all([hashes_alike_everywhere(item) for item in key])
    return key is None or type(key) in (bool, int, float, str, bytes)


cdef inline uint64_t _tuple_step(uint64_t state, int64_t item) noexcept:
    return ((state ^ <uint64_t>item) * TUPLE_FACTOR) & INT64_MAX


cdef inline int64_t _legal(int64_t value) noexcept:
    return -2 if value == -1 else value


cdef inline int64_t _int_hash(int64_t value) noexcept:
    if 0 <= value < <int64_t>MODULUS:
        return value
    return <uint64_t>value % MODULUS if value > 0 else _legal(-<int64_t>(-<uint64_t>value % MODULUS))


cdef int64_t _float_hash(double value) noexcept:
    cdef int exponent
    if isnan(value):
        return 0
    if isinf(value):
        return 314159 if value > 0 else -314159
    # The value is digits * 2**(exponent - 53), and doubling modulo 2**61 - 1 rotates 61 bits.
    cdef uint64_t digits = <uint64_t>ldexp(frexp(abs(value), &exponent), 53)
    cdef int turn = ((exponent - 53) % 61 + 61) % 61
    cdef int64_t residue = (digits << turn) & MODULUS | digits >> (61 - turn)
    return _legal(-residue if value < 0 else residue)


cdef inline void _sip_round(uint64_t* v) noexcept:
    v[0] += v[1]
    v[2] += v[3]
    v[1] = rotate_left(v[1], 13) ^ v[0]
    v[3] = rotate_left(v[3], 16) ^ v[2]
    v[0] = rotate_left(v[0], 32) + v[3]
    v[2] += v[1]
    v[1] = rotate_left(v[1], 17) ^ v[2]
    v[3] = rotate_left(v[3], 21) ^ v[0]
    v[2] = rotate_left(v[2], 32)


cdef int64_t _bytes_hash(const char* data, Py_ssize_t size) noexcept:
    """SipHash-1-3 with a key of zeros."""
    cdef uint64_t v[4]
    cdef uint64_t word
    cdef Py_ssize_t at
    if size == 0:
        return 0
    v[0], v[1], v[2], v[3] = 0x736f6d6570736575ULL, 0x646f72616e646f6dULL, 0x6c7967656e657261ULL, 0x7465646279746573ULL
    for at in range(0, size + 1, 8):
        word = load64(data + at) if at + 8 <= size else load_short(data + at, size - at) | <uint64_t>size << 56
        v[3] ^= word
        _sip_round(v)
        v[0] ^= word
    v[2] ^= 0xff
    _sip_round(v)
    _sip_round(v)
    _sip_round(v)
    return _legal(v[0] ^ v[1] ^ v[2] ^ v[3])


cdef int64_t _stable_hash(object key) except? -1:
    """Python's `hash` under seed 0, without its dependence on addresses."""
    cdef PyObject* pointer = <PyObject*>key
    if key is None:
        return NONE_HASH
    if type(key) is int:
        return hash(key)
    method = type(key).__hash__
    if isinstance(key, str) and (method is str.__hash__ or type(key).__module__ == "numpy"):
        return _bytes_hash(
            <const char*>capi.unicode_data(pointer), capi.unicode_length(pointer) * capi.unicode_width(pointer)
        )
    if method is bytes.__hash__:
        return _bytes_hash(capi.bytes_data(pointer), capi.item_count(pointer))
    if method is float.__hash__:
        return _float_hash(capi.as_double(pointer))
    if method is tuple.__hash__:
        return _tuple_hash(key)
    if method is frozenset.__hash__:
        return _set_hash(key)
    if method is Enum.__hash__:
        return _stable_hash(key._name_)
    if isinstance(key, type):
        return _stable_hash(key.__qualname__)
    if hasattr(key, "__dataclass_fields__") and _is_generated(method):
        return _tuple_hash(_hashed_fields(key))
    return hash(key)


cdef bint _is_generated(object method) except -1:
    return hasattr(method, "__code__") and method.__code__.co_filename == "<string>"


cdef list _hashed_fields(object record):
    from dataclasses import fields

    owner = next(cls for cls in type(record).__mro__ if "__hash__" in vars(cls))
    return [getattr(record, f.name) for f in fields(owner) if (f.compare if f.hash is None else f.hash)]


cdef int64_t _tuple_hash(object items) except? -1:
    """Python's hash of a tuple: a variant of xxHash over its items' hashes."""
    cdef uint64_t state = 2870177450012600261ULL
    Py_EnterRecursiveCall(" while hashing a key")
    try:
        for item in items:
            state = rotate_left(state + <uint64_t>_stable_hash(item) * 14029467366897019727ULL, 31)
            state *= 11400714785074694791ULL
    finally:
        Py_LeaveRecursiveCall()
    state += <uint64_t>len(items) ^ (2870177450012600261ULL ^ 3527539ULL)
    return 1546275796 if <int64_t>state == -1 else <int64_t>state


cdef int64_t _set_hash(object items) except? -1:
    """Python's hash of a frozenset."""
    cdef uint64_t state = 0, item_hash
    for item in items:
        item_hash = _stable_hash(item)
        state ^= ((item_hash ^ 89869747ULL) ^ (item_hash << 16)) * 3644798167ULL
    state ^= (<uint64_t>len(items) + 1) * 1927868237ULL
    state ^= (state >> 11) ^ (state >> 25)
    state = state * 69069ULL + 907133923ULL
    return 590923713 if <int64_t>state == -1 else <int64_t>state
