/* Machine-level helpers that Cython cannot spell. Every supported target is little-endian. */
#ifndef PYSPK_BITS_H
#define PYSPK_BITS_H

#include <stdint.h>
#include <string.h>

#define HIGH_BITS 0x8080808080808080ULL

static inline uint64_t load64(const char *p) { uint64_t word; memcpy(&word, p, 8); return word; }
static inline uint64_t load32(const char *p) { uint32_t word; memcpy(&word, p, 4); return word; }

/* The first `size` bytes (at most 8) as a word, zero-padded, reading nothing beyond them. */
static inline uint64_t load_short(const char *p, size_t size) {
    const unsigned char *u = (const unsigned char *)p;
    if (size >= 4) return load32(p) | load32(p + size - 4) << (8 * (size - 4));
    if (size == 0) return 0;
    return (uint64_t)u[0] | (uint64_t)u[size / 2] << (8 * (size / 2)) | (uint64_t)u[size - 1] << (8 * (size - 1));
}

/* memcpy and memcmp cost more to call than short strings cost to handle. */
static inline void copy_bytes(char *to, const char *from, size_t size) {
    if (size > 16) {
        memcpy(to, from, size);
    } else if (size >= 8) {
        memcpy(to, from, 8);
        memcpy(to + size - 8, from + size - 8, 8);
    } else if (size >= 4) {
        memcpy(to, from, 4);
        memcpy(to + size - 4, from + size - 4, 4);
    } else if (size) {
        to[0] = from[0];
        to[size / 2] = from[size / 2];
        to[size - 1] = from[size - 1];
    }
}

static inline int same_bytes(const char *a, const char *b, size_t size) {
    if (size <= 8) return load_short(a, size) == load_short(b, size);
    if (size <= 16) return load64(a) == load64(b) && load64(a + size - 8) == load64(b + size - 8);
    return memcmp(a, b, size) == 0;
}

static inline int all_ascii(const char *p, size_t size) {
    uint64_t seen = 0;
    for (; size >= 32; p += 32, size -= 32) seen |= load64(p) | load64(p + 8) | load64(p + 16) | load64(p + 24);
    for (; size >= 8; p += 8, size -= 8) seen |= load64(p);
    return !((seen | load_short(p, size)) & HIGH_BITS);
}

/* The first of two bytes from `p` on, or `end`. The lowest flag of the test for zero bytes is never a false one. */
static inline const char *find_either(const char *p, const char *end, unsigned char a, unsigned char b) {
    const uint64_t ones = HIGH_BITS >> 7;
    for (; end - p >= 8; p += 8) {
        uint64_t word = load64(p), x = word ^ a * ones, y = word ^ b * ones;
        uint64_t found = (((x - ones) & ~x) | ((y - ones) & ~y)) & HIGH_BITS;
        if (found) return p + __builtin_ctzll(found) / 8;
    }
    while (p < end && (unsigned char)*p != a && (unsigned char)*p != b) p++;
    return p;
}

/* Multiply to 128 bits and fold the halves: one step of the tables' hash. */
static inline uint64_t mix(uint64_t a, uint64_t b) {
    __uint128_t product = (__uint128_t)(a ^ 0xa0761d6478bd642fULL) * (b ^ 0xe7037ed1a0b428dbULL);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t rotate_left(uint64_t word, int by) { return word << by | word >> (64 - by); }

#endif
