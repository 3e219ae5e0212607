"""Java's random generator and Spark's, draw for draw, so that a seed gives what it gives in Spark."""

from libc.math cimport log, sqrt
from libc.stdint cimport int32_t

cdef uint64_t MULTIPLIER = 0x5DEECE66DULL, STATE_MASK = (1ULL << 48) - 1


cdef class Generator:
    """The draws of `java.util.Random`, over the bits that a subclass gives."""

    cdef uint32_t bits(self, int count) noexcept:
        return 0

    def integer(self):
        return <int32_t>self.bits(32)

    def integers(self, Py_ssize_t count):
        import numpy as np

        found = np.empty(count, np.int64)
        cdef int64_t[::1] draws = found
        cdef Py_ssize_t at
        for at in range(count):
            draws[at] = <int32_t>self.bits(32)
        return found

    cpdef int64_t long(self):
        cdef uint64_t high = <uint64_t>self.bits(32) << 32
        return high + <uint64_t><int64_t><int32_t>self.bits(32)

    def nth_long(self, Py_ssize_t index):
        """Spark seeds an RDD's partitions with the longs in turn."""
        for _ in range(index):
            self.long()
        return self.long()

    def below(self, int64_t bound):
        cdef int64_t draw = self.bits(31)
        if bound <= 0:
            raise ValueError(f"no number is from 0 to below {bound}")
        if bound & (bound - 1) == 0:
            return bound * draw >> 31
        while draw - draw % bound + bound > 1LL << 31:
            draw = self.bits(31)
        return draw % bound

    cpdef double uniform(self):
        cdef int64_t high = self.bits(26)
        return (high << 27 | self.bits(27)) / 9007199254740992.0

    cpdef double normal(self):
        """By the polar method, which makes two at a time."""
        cdef double x = 0, y = 0, square = 0, scale
        if self.has_spare:
            self.has_spare = False
            return self.spare_normal
        while not 0 < square < 1:
            x = 2 * self.uniform() - 1
            y = 2 * self.uniform() - 1
            square = x * x + y * y
        scale = sqrt(-2 * log(square) / square)
        self.spare_normal, self.has_spare = y * scale, True
        return x * scale

    def uniforms(self, Py_ssize_t count):
        return self._draws(count, False)

    def normals(self, Py_ssize_t count):
        return self._draws(count, True)

    def _draws(self, Py_ssize_t count, bint are_normal):
        import numpy as np

        found = np.empty(count)
        cdef double[::1] draws = found
        cdef Py_ssize_t at
        for at in range(count):
            draws[at] = self.normal() if are_normal else self.uniform()
        return found


cdef class JavaRandom(Generator):
    def __init__(self, seed):
        self.state = (<uint64_t>(seed % 2**64) ^ MULTIPLIER) & STATE_MASK

    cdef uint32_t bits(self, int count) noexcept:
        self.state = (self.state * MULTIPLIER + 11) & STATE_MASK
        return self.state >> 48 - count


cdef class XorShift(Generator):
    """Spark's own, behind `rand`, `randn` and sampling."""

    def __init__(self, seed):
        self.state = xorshift_state(seed % 2**64)

    cdef uint32_t bits(self, int count) noexcept:
        return xorshift_next(&self.state) & (1ULL << count) - 1

    cpdef double uniform(self):
        return xorshift_uniform(&self.state)
