"""Algorithms in which each step depends on the one before, step for step as in Spark."""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint64_t

from pyspk._native.java_random cimport Generator

cdef enum:
    WORDS_AT_A_TIME = 4096


def running_mean(const float[:, :] rows):
    found = np.array(rows[0])
    cdef float[::1] mean = found
    cdef float share
    cdef Py_ssize_t row, at
    for row in range(1, rows.shape[0]):
        share = <float>1 / <float>(row + 1)
        for at in range(mean.shape[0]):
            mean[at] += (rows[row, at] - mean[at]) * share
    return found


cdef Py_ssize_t _place_among(const double* centres, Py_ssize_t count, double number) noexcept:
    """A binary search that, like Spark's, stops where it meets NaN."""
    cdef Py_ssize_t low = 0, high = count, middle
    while low < high:
        middle = (low + high) // 2
        if centres[middle] > number:
            high = middle
        elif centres[middle] < number:
            low = middle + 1
        else:
            return middle
    return low


cdef Py_ssize_t _narrowest_gap(const double* centres, Py_ssize_t count, Generator draws) except -1:
    cdef Py_ssize_t at, narrowest = 0, ties = 1
    cdef double gap, least
    for at in range(1, count - 1):
        gap, least = centres[at + 1] - centres[at], centres[narrowest + 1] - centres[narrowest]
        if gap < least:
            narrowest, ties = at, 1
        elif gap == least:
            ties += 1
            narrowest = at if draws.uniform() <= 1.0 / ties else narrowest
    return narrowest


def histogram(Py_ssize_t bins, const double[:] numbers, Generator draws):
    """Ben-Haim and Tom-Tov's: each number opens a bin, and then the nearest two merge. It gives centres and heights."""
    cdef Py_ssize_t room = min(bins, numbers.shape[0]) + 1, count = 0, row, at, other
    cdef double[::1] centres = np.empty(room), heights = np.empty(room)
    cdef double both
    for row in range(numbers.shape[0]):
        at = _place_among(&centres[0], count, numbers[row])
        if at < count and centres[at] == numbers[row]:
            heights[at] += 1
            continue
        for other in range(count, at, -1):
            centres[other], heights[other] = centres[other - 1], heights[other - 1]
        centres[at], heights[at], count = numbers[row], 1, count + 1
        if count > bins:
            at, count = _narrowest_gap(&centres[0], count, draws), count - 1
            both = heights[at] + heights[at + 1]
            centres[at] = centres[at] * (heights[at] / both) + centres[at + 1] / both * heights[at + 1]
            heights[at] = both
            for other in range(at + 1, count):
                centres[other], heights[other] = centres[other + 1], heights[other + 1]
    return [(centres[at], heights[at]) for at in range(count)]


cdef class Shuffler:
    cdef object twister
    cdef const uint64_t[::1] words
    cdef Py_ssize_t used

    def __init__(self, seed):
        self.twister, self.used = np.random.MT19937(), WORDS_AT_A_TIME
        self.twister.state = np.random.RandomState([seed >> 32 & 0xFFFFFFFF, seed & 0xFFFFFFFF]).get_state(legacy=False)

    cdef int64_t _bits(self) except -1:
        if self.used == WORDS_AT_A_TIME:
            self.words, self.used = self.twister.random_raw(WORDS_AT_A_TIME), 0
        self.used += 1
        return self.words[self.used - 1] >> 1

    cdef int64_t _below(self, int64_t bound) except -1:
        """As Java's `nextInt`."""
        cdef int64_t bits = self._bits()
        if bound & (bound - 1) == 0:
            return bound * bits >> 31
        while bits - bits % bound + bound > 1LL << 31:
            bits = self._bits()
        return bits % bound

    def places(self, const int32_t[::1] offsets):
        """A permutation of the numbers from 1 on, between each two offsets."""
        found = np.zeros(offsets[offsets.shape[0] - 1], np.int32)
        cdef int32_t[::1] order = found
        cdef Py_ssize_t row, start, position, other
        for row in range(offsets.shape[0] - 1):
            start = offsets[row]
            for position in range(offsets[row + 1] - start):
                other = start + self._below(position + 1)
                order[start + position] = order[other]
                order[other] = position + 1
        return found
