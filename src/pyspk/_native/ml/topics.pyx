"""Variational inference of each document's topics (Hoffman, Blei and Bach, 2010)."""

from libc.math cimport exp, fabs, log
from libc.stdint cimport int64_t

import numpy as np

cdef enum:
    MOST_STEPS = 10000

cdef double SETTLED = 1e-3  # the mean change of a document's entries


def infer_topics(
    const int64_t[::1] starts,
    const int64_t[::1] terms,
    const double[::1] counts,
    const double[:, ::1] term_weights,
    const double[::1] prior,
):
    """The parameters of a Dirichlet distribution for each row of a sparse matrix of counts."""
    cdef Py_ssize_t row, at, topic, _, k = prior.shape[0]
    cdef double[:, ::1] found = np.ones((starts.shape[0] - 1, k))
    cdef double[::1] shares = np.empty(k), sums = np.empty(k)
    cdef double total, change, updated
    for row in range(found.shape[0]):
        for _ in range(MOST_STEPS):
            total = change = 0
            for topic in range(k):
                total += found[row, topic]
            total = _digamma(total)
            for topic in range(k):
                shares[topic], sums[topic] = exp(_digamma(found[row, topic]) - total), 0
            for at in range(starts[row], starts[row + 1]):
                total = 1e-100
                for topic in range(k):
                    total += shares[topic] * term_weights[terms[at], topic]
                total = counts[at] / total
                for topic in range(k):
                    sums[topic] += total * term_weights[terms[at], topic]
            for topic in range(k):
                updated = prior[topic] + shares[topic] * sums[topic]
                change += fabs(updated - found[row, topic])
                found[row, topic] = updated
            if not change > SETTLED * k:
                break
    return np.asarray(found)


cdef inline double _digamma(double x) noexcept nogil:
    """Of a number that is not negative: the recurrence up to 6, and then the asymptotic series."""
    cdef double small, shift = 0
    while 0 <= x < 6:
        shift -= 1 / x
        x += 1
    small = 1 / (x * x)
    return shift + log(x) - 0.5 / x - small * (1.0 / 12 - small * (1.0 / 120 - small * (1.0 / 252 - small / 240)))
