from libc.stdint cimport uint64_t


cdef extern from "bits.h" nogil:
    uint64_t load64(const char* data)
    uint64_t load_short(const char* data, size_t size)
    void copy_bytes(char* target, const char* source, size_t size)
    bint same_bytes(const char* a, const char* b, size_t size)
    bint all_ascii(const char* data, size_t size)
    const char* find_either(const char* data, const char* end, unsigned char a, unsigned char b)
    uint64_t mix(uint64_t a, uint64_t b)
    uint64_t rotate_left(uint64_t word, int by)

    uint64_t byte_swap "__builtin_bswap64"(uint64_t word)
    int leading_zeros "__builtin_clzll"(uint64_t word)
    int trailing_zeros "__builtin_ctzll"(uint64_t word)
    void prefetch "__builtin_prefetch"(const void* address)
