"""The loops of k-means that come after a product of matrices. Callers see to it that shapes agree."""

from libc.math cimport INFINITY


def choose_lowest(const double[:, ::1] products, const double[::1] offsets, Py_ssize_t[::1] chosen):
    """For each row, the first column where product plus offset is lowest."""
    cdef Py_ssize_t row, column, best
    cdef double lowest, score
    for row in range(products.shape[0]):
        best, lowest = 0, INFINITY
        for column in range(products.shape[1]):
            score = products[row, column] + offsets[column]
            best = column if score < lowest else best
            lowest = score if score < lowest else lowest
        chosen[row] = best


def measure(const double[:, ::1] points, const double[:, ::1] centres, const Py_ssize_t[::1] chosen, double[::1] out):
    """Each point's squared distance from its centre."""
    cdef Py_ssize_t row, column
    cdef double total, difference
    for row in range(points.shape[0]):
        total = 0
        for column in range(points.shape[1]):
            difference = points[row, column] - centres[chosen[row], column]
            total += difference * difference
        out[row] = total


def add_points(const double[:, ::1] points, const double[:] weights, const Py_ssize_t[::1] chosen, double[:, ::1] sums):
    cdef Py_ssize_t row, column
    cdef double weight
    for row in range(points.shape[0]):
        weight = weights[row]
        for column in range(points.shape[1]):
            sums[chosen[row], column] += weight * points[row, column]
