from libc.stdint cimport int64_t, uint32_t, uint64_t

from pyspk._native.bits cimport byte_swap
from pyspk._native.murmur cimport absorb, finish


cdef inline uint64_t xorshift_state(uint64_t seed) noexcept nogil:
    """Spark hashes the seed's bytes, highest first."""
    cdef uint64_t words = byte_swap(seed)
    cdef uint32_t low = finish(absorb(absorb(0x3C074A61U, <uint32_t>words), words >> 32), 8)
    return <uint64_t>finish(absorb(absorb(low, <uint32_t>words), words >> 32), 8) << 32 | low


cdef inline uint64_t xorshift_next(uint64_t* state) noexcept nogil:
    state[0] ^= state[0] << 21
    state[0] ^= state[0] >> 35
    state[0] ^= state[0] << 4
    return state[0]


cdef inline double xorshift_uniform(uint64_t* state) noexcept nogil:
    cdef int64_t high = xorshift_next(state) & 0x3FFFFFF
    return (high << 27 | <int64_t>(xorshift_next(state) & 0x7FFFFFF)) / 9007199254740992.0


cdef class Generator:
    cdef readonly uint64_t state
    cdef double spare_normal  # the second of a pair, if `has_spare`
    cdef bint has_spare

    cdef uint32_t bits(self, int count) noexcept
    cpdef int64_t long(self)
    cpdef double uniform(self)
    cpdef double normal(self)
