"""Word2Vec's inner loop: skip-gram with a hierarchical softmax."""

from libc.math cimport exp
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memset

from pyspk._native.java_random cimport xorshift_next

cdef extern from * nogil:
    """
    /* Compilers do not reorder a sum of floats on their own. Sizes are multiples of 8. */
    typedef float four_floats __attribute__((vector_size(16), aligned(4)));

    static inline float dot_floats(const float* a, const float* b, Py_ssize_t size) {
        four_floats low = {0}, high = {0};
        for (Py_ssize_t at = 0; at < size; at += 8) {
            low += *(const four_floats*)(a + at) * *(const four_floats*)(b + at);
            high += *(const four_floats*)(a + at + 4) * *(const four_floats*)(b + at + 4);
        }
        low += high;
        return low[0] + low[1] + low[2] + low[3];
    }

    static inline void add_scaled(float* target, float scale, const float* source, Py_ssize_t size) {
        for (Py_ssize_t at = 0; at < size; at += 4)
            *(four_floats*)(target + at) += scale * *(const four_floats*)(source + at);
    }
    """
    float dot_floats(const float* a, const float* b, Py_ssize_t size)
    void add_scaled(float* target, float scale, const float* source, Py_ssize_t size)

cdef enum:
    STEPS = 1000  # of the table of the logistic function
    REACH = 6  # beyond which that is flat, and nothing is learnt
    WORDS_AT_ONE_RATE = 10000

LANES = 8
cdef double LEAST_SHARE = 1e-4
cdef float logistic[STEPS]
for _step in range(STEPS):
    logistic[_step] = 1 / (1 + exp((1 - 2.0 * _step / STEPS) * REACH))


cdef inline int64_t _below(uint64_t* state, int64_t bound) noexcept nogil:
    """As Java's `nextInt`."""
    cdef int64_t bits = xorshift_next(state) & INT32_MAX
    if not bound & (bound - 1):
        return bits * bound >> 31
    while bits - bits % bound + bound - 1 > INT32_MAX:
        bits = xorshift_next(state) & INT32_MAX
    return bits % bound


def randomize(float[:, :] vectors, uint64_t state):
    cdef Py_ssize_t row, at
    for row in range(vectors.shape[0]):
        for at in range(vectors.shape[1]):
            vectors[row, at] = ((xorshift_next(&state) & 0xFFFFFF) / 16777216.0 - 0.5) / vectors.shape[1]


cdef class Trainer:
    """Changes `weights` in place, and marks the rows that it changed.

    The rows are the nodes of a binary tree: the words, then the inner nodes, and last the root. `parents` and
    `sides` say where each hangs. The rate is `rate` at first. Then it is a share of that, which falls from
    `share` by `decay` for each word.
    """

    cdef float[:, ::1] weights
    cdef float[::1] change
    cdef uint8_t[::1] changed
    cdef const int32_t[::1] parents
    cdef const uint8_t[::1] sides
    cdef int window
    cdef double rate, first_rate, share, decay
    cdef int64_t seen, seen_at_rate
    cdef uint64_t state

    def __init__(self, weights, changed, parents, sides, window, rate, share, decay, state):
        if weights.shape[1] % LANES or not len(weights) == len(changed) == len(parents) == len(sides):
            raise ValueError("the sizes do not agree")
        self.weights, self.changed, self.parents, self.sides = weights, changed, parents, sides
        self.change, self.window, self.state = weights[0].copy(), window, state
        self.rate, self.first_rate, self.share, self.decay = rate, rate, share, decay

    def learn(self, const int32_t[::1] starts, const int32_t[::1] words):
        """From sentences of the words' numbers."""
        cdef Py_ssize_t sentence, at, other, reach
        with nogil:
            for sentence in range(starts.shape[0] - 1):
                if self.seen - self.seen_at_rate > WORDS_AT_ONE_RATE:
                    self.seen_at_rate = self.seen
                    self.rate = self.first_rate * max(self.share - self.decay * self.seen, LEAST_SHARE)
                self.seen += starts[sentence + 1] - starts[sentence]
                for at in range(starts[sentence], starts[sentence + 1]):
                    reach = self.window - _below(&self.state, self.window)
                    for other in range(max(at - reach, starts[sentence]), min(at + reach + 1, starts[sentence + 1])):
                        if other != at:
                            self._predict(words[at], words[other])

    cdef inline void _predict(self, int32_t word, int32_t neighbour) noexcept nogil:
        cdef Py_ssize_t size = self.weights.shape[1], node = word, root = self.weights.shape[0] - 1
        cdef float* given = &self.weights[neighbour, 0]
        cdef float* inner
        cdef float score, step
        memset(&self.change[0], 0, size * sizeof(float))
        while node != root:
            inner = &self.weights[self.parents[node], 0]
            score = dot_floats(given, inner, size)
            if -REACH < score < REACH:
                step = (1 - self.sides[node] - logistic[<int>((score + REACH) * (STEPS // REACH // 2))]) * self.rate
                add_scaled(&self.change[0], step, inner, size)
                add_scaled(inner, step, given, size)
                self.changed[self.parents[node]] = True
            node = self.parents[node]
        add_scaled(given, 1, &self.change[0], size)
        self.changed[neighbour] = True
