"""HyperLogLog's registers, filled as Spark fills them."""

from libc.stdint cimport int64_t, uint64_t
from libc.stdio cimport snprintf

from pyspk._native.bits cimport leading_zeros, load64, load_short
from pyspk._native.column cimport Column, ints
from pyspk._native.hashing cimport portable_hashes

cdef uint64_t FACTOR = 0xc6a4a7935bd1e995ULL
cdef uint64_t SEED = 0xe17a1465ULL


def add_to_sketch(unsigned char[::1] registers not None, int precision, Column records not None):
    """Spark hashes the decimal digits of the low half of each record's portable hash."""
    cdef Column hashes = portable_hashes(records)
    cdef char digits[24]
    cdef uint64_t hashed, register
    cdef Py_ssize_t row
    if not 0 < precision < 63 or registers.shape[0] != <int64_t>1 << precision:
        raise ValueError("the registers do not match the precision")
    for row in range(hashes.size):
        hashed = _murmur64(digits, snprintf(digits, sizeof(digits), "%u", <unsigned int>ints(hashes)[row]))
        register = hashed >> (64 - precision)
        registers[register] = max(
            registers[register], leading_zeros(hashed << precision | <uint64_t>1 << (precision - 1)) + 1
        )


cdef uint64_t _murmur64(const char* data, Py_ssize_t size) noexcept:
    """MurmurHash64A."""
    cdef uint64_t word, state = SEED ^ (size * FACTOR)
    while size >= 8:
        word = load64(data) * FACTOR
        state = (state ^ (word ^ word >> 47) * FACTOR) * FACTOR
        data += 8
        size -= 8
    if size:
        state = (state ^ load_short(data, size)) * FACTOR
    state = (state ^ state >> 47) * FACTOR
    return state ^ state >> 47
