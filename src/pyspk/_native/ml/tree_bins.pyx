"""The thresholds that a tree may split a feature at, and the bins between them."""

from libc.float cimport DBL_EPSILON
from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t, uint8_t

import numpy as np

ctypedef fused bin_t:
    uint8_t
    int32_t

cdef enum:
    ABREAST = 64  # rows are searched for together, so that no step waits for the one before


def thresholds(values, const double[::1] weights, const int64_t[::1] starts, double total, Py_ssize_t most):
    """How many thresholds each feature has, and all of them.

    A feature's sampled values, less its zeros, lie between two of `starts`. `total` is the weight with the zeros.
    """
    cdef Py_ssize_t feature, start, size, distinct, made = 0, longest = np.diff(starts).max(initial=0)
    cdef const double[::1] sample = values
    cdef const int64_t[::1] order
    cdef double[::1] points = np.empty(longest + 1), masses = np.empty(longest + 1), found = np.empty(len(values) + 1)
    cdef int64_t[::1] counts = np.zeros(starts.shape[0] - 1, np.int64)
    for feature in range(counts.shape[0]):
        start, size = starts[feature], starts[feature + 1] - starts[feature]
        if size:
            order = values[start:start + size].argsort()
            distinct = tally(&sample[start], &weights[start], &order[0], size, total, &points[0], &masses[0])
            counts[feature] = midpoints(&points[0], &masses[0], distinct, total, most, &found[made])
            made += counts[feature]
    return np.asarray(counts), np.array(found[:made])


cdef Py_ssize_t tally(
    const double* values, const double* weights, const int64_t* order, Py_ssize_t size, double total,
    double* points, double* masses
) noexcept:
    """The distinct values in order, with their weights. Zero has the weight that is missing."""
    cdef Py_ssize_t at, count = 0
    cdef double seen = 0
    for at in range(size):
        if count == 0 or points[count - 1] != values[order[at]]:
            points[count], masses[count] = values[order[at]], 0
            count += 1
        masses[count - 1] += weights[order[at]]
        seen += weights[order[at]]
    if total - seen <= DBL_EPSILON * size * 100 * max(1.0, total / size):  # no more than rounding
        return count
    at = count
    while at and points[at - 1] > 0:
        points[at], masses[at] = points[at - 1], masses[at - 1]
        at -= 1
    points[at], masses[at] = 0, total - seen
    return count + 1


cdef Py_ssize_t midpoints(
    const double* points, const double* masses, Py_ssize_t size, double total, Py_ssize_t most, double* found
) noexcept:
    """All of them if they are few, and otherwise those that come nearest to dividing the weight evenly."""
    cdef Py_ssize_t at, count = 0
    cdef double stride = total / (most + 1), target = stride, reached = masses[0]
    for at in range(1, size):
        if size - 1 <= most or fabs(reached - target) < fabs(reached + masses[at] - target):
            found[count] = (points[at - 1] + points[at]) / 2
            count += 1
            target += stride
        reached += masses[at]
    return count


cdef inline Py_ssize_t bin_of(double value, const double* bounds, Py_ssize_t size) noexcept:
    """How many of the bounds are below the value. A category, which has no bounds, is its own bin."""
    cdef Py_ssize_t half, below = 0
    if size == 0:
        return <Py_ssize_t>value
    while size > 1:
        half = size >> 1
        below += half * (bounds[below + half - 1] < value)
        size -= half
    return below + (bounds[below] < value)


def bin_rows(
    const double[:, ::1] matrix, const int32_t[::1] features, const double[::1] bounds, const int64_t[::1] starts,
    bin_t[:, ::1] bins
):
    """`features` has the matrix's column for each of the bins', whose bounds lie between two of `starts`."""
    cdef Py_ssize_t first, at, row, count, size, half
    cdef Py_ssize_t below[ABREAST]
    cdef double values[ABREAST]
    cdef const double* own
    for first in range(0, bins.shape[0], ABREAST):
        count = min(<Py_ssize_t>ABREAST, bins.shape[0] - first)
        for at in range(bins.shape[1]):
            own, size = &bounds[starts[at]], starts[at + 1] - starts[at]
            for row in range(count):
                values[row], below[row] = matrix[first + row, features[at]], 0
            while size > 1:
                half = size >> 1
                for row in range(count):
                    below[row] += half & -<Py_ssize_t>(own[below[row] + half - 1] < values[row])
                size -= half
            for row in range(count):
                bins[first + row, at] = <bin_t>(below[row] + bin_of(values[row], own + below[row], size))


def bin_entries(
    const double[::1] values, const int32_t[::1] columns, const double[::1] bounds, const int64_t[::1] starts,
    bin_t[::1] bins
):
    cdef Py_ssize_t at, column
    for at in range(bins.shape[0]):
        column = columns[at]
        bins[at] = <bin_t>bin_of(values[at], &bounds[starts[column]], starts[column + 1] - starts[column])
