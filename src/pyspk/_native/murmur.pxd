"""The rounds of MurmurHash3 (32 bits). Its users differ only in how they take a text's last bytes."""

from libc.stdint cimport uint32_t


cdef inline uint32_t mix_word(uint32_t word) noexcept nogil:
    word *= 0xCC9E2D51U
    return (word << 15 | word >> 17) * 0x1B873593U


cdef inline uint32_t absorb(uint32_t state, uint32_t word) noexcept nogil:
    state ^= mix_word(word)
    return (state << 13 | state >> 19) * 5 + 0xE6546B64U


cdef inline uint32_t finish(uint32_t state, size_t size) noexcept nogil:
    state ^= size
    state = (state ^ state >> 16) * 0x85EBCA6BU
    state = (state ^ state >> 13) * 0xC2B2AE35U
    return state ^ state >> 16
