"""What trees draw, draw for draw as in Spark: samples of rows, and each node's features."""

cimport cython
from libc.math cimport exp, log, log1p
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from pyspk._native.java_random cimport Generator, xorshift_state, xorshift_uniform

cdef enum:
    POOL = 624
    BATCH = 312  # the uniforms that one turn of the pool makes

cdef double MOST_FOR_GAPS = 0.4  # up to this fraction, a sample draws the gaps between the rows that it takes


def choose_features(Generator seeds not None, int32_t[:, ::1] chosen not None, int32_t total):
    """Fill each row with different numbers below `total`, by reservoir sampling."""
    cdef Py_ssize_t row, place, size = chosen.shape[1]
    cdef int32_t number
    cdef uint64_t state
    for row in range(chosen.shape[0]):
        state = xorshift_state(seeds.long())
        for number in range(total):
            place = number if number < size else <Py_ssize_t>(xorshift_uniform(&state) * (number + 1))
            if place < size:
                chosen[row, place] = number


@cython.final
cdef class Bernoulli:
    """Takes each row once or not at all."""

    cdef uint64_t state
    cdef double rate
    cdef int64_t gap

    def __init__(self, seed, double rate):
        self.state, self.rate, self.gap = xorshift_state(seed % 2**64), rate, -1

    def fill(self, uint8_t[:, ::1] copies not None):
        """`copies[tree, row]` is how often that tree takes that row."""
        cdef Py_ssize_t row, tree
        for row in range(copies.shape[1]):
            for tree in range(copies.shape[0]):
                copies[tree, row] = xorshift_uniform(&self.state) < self.rate

    def sample(self, uint8_t[::1] taken not None):
        cdef Py_ssize_t row
        for row in range(taken.shape[0]):
            if self.rate > MOST_FOR_GAPS:
                taken[row] = xorshift_uniform(&self.state) <= self.rate
                continue
            if self.gap < 0:
                self.gap = <int64_t>(log(max(xorshift_uniform(&self.state), 5e-11)) / log1p(-self.rate))
            taken[row] = self.gap == 0
            self.gap -= 1


cdef class Well:
    """The generator WELL19937c."""

    cdef uint32_t pool[2 * POOL]  # a window slides down it, so that no index has to wrap
    cdef double uniforms[BATCH]
    cdef int used

    def __init__(self, seed):
        cdef int at
        cdef int64_t earlier
        self.pool[0], self.pool[1] = seed % 2**64 >> 32, seed % 2**32
        for at in range(2, POOL):
            earlier = <int32_t>self.pool[at - 2]
            self.pool[at] = <uint32_t>(1812433253 * (earlier ^ earlier >> 30) + at)
        self.used = BATCH

    cdef void refill(self) noexcept:
        cdef uint32_t* window
        cdef int64_t high
        cdef int at
        for at in range(POOL):
            self.pool[POOL + at] = self.pool[at]
        for at in range(BATCH):
            window = &self.pool[POOL - 2 * at]
            high = well(window) >> 6
            self.uniforms[at] = (high << 26 | well(window - 1) >> 6) / 4503599627370496.0

    def uniform(self):
        if self.used == BATCH:
            self.refill()
            self.used = 0
        self.used += 1
        return self.uniforms[self.used - 1]


@cython.final
cdef class Poisson(Well):
    """Takes rows with replacement, at a rate of at most 1."""

    cdef double floor

    def __init__(self, seed, double rate):
        super().__init__(seed)
        self.floor = exp(-rate)

    def fill(self, uint8_t[:, ::1] copies not None):
        cdef Py_ssize_t row, tree, trees = copies.shape[0]
        cdef double factors[2]
        cdef double floor = self.floor
        cdef int used = self.used, count = 0, goes_on, restarts
        factors[0] = 1
        goes_on = 0
        for row in range(copies.shape[1]):
            tree = 0
            while tree < trees:  # with no branch on the draw, which could not be foreseen
                if used == BATCH:
                    self.refill()
                    used = 0
                factors[1] = factors[goes_on] * self.uniforms[used]
                used += 1
                goes_on = factors[1] >= floor
                restarts = 1 - goes_on
                copies[tree, row] = count
                count = (count + 1) * goes_on
                tree += restarts
        self.used = used


cdef inline uint32_t well(uint32_t* window) noexcept:
    cdef uint32_t first = window[0] ^ window[0] << 25 ^ window[70] ^ window[70] >> 27
    cdef uint32_t second = window[179] >> 9 ^ window[449] ^ window[449] >> 1
    cdef uint32_t carried = window[POOL - 1] & 0x80000000U | window[POOL - 2] & 0x7FFFFFFFU
    window[0] = first ^ second
    cdef uint32_t word = carried ^ first << 9 ^ second << 21 ^ window[0] >> 21
    (window - 1)[0] = word
    word ^= word << 7 & 0xE46E1700U
    return word ^ word << 15 & 0x9B868000U
