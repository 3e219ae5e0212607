"""Finds each node's best split in its histogram. The order of the arithmetic is Spark's, for it decides ties.

A bin holds the weight of each class, or else the weight, the sum and the sum of squares; and last, the count of rows.
"""

cimport cython
from libc.math cimport INFINITY, log
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.stdlib cimport qsort
from libc.string cimport memcpy, memset

import numpy as np

cdef enum Impurity:
    GINI
    ENTROPY
    VARIANCE

cdef enum Kind:  # as in ml/tree/binning.py
    CONTINUOUS
    ORDERED
    UNORDERED

cdef struct Ranked:
    double key
    int64_t category

IMPURITIES = {"gini": GINI, "entropy": ENTROPY, "variance": VARIANCE}


cdef inline double weight_of(const double* stats, Py_ssize_t stride, Impurity impurity) noexcept:
    cdef double total = stats[0]
    cdef Py_ssize_t at
    if impurity != VARIANCE:
        for at in range(1, stride - 1):
            total += stats[at]
    return total


cdef inline double impurity_of(const double* stats, Py_ssize_t stride, Impurity impurity) noexcept:
    cdef double share, total = weight_of(stats, stride, impurity), found = impurity == GINI
    cdef Py_ssize_t at
    if total == 0:
        return 0
    if impurity == VARIANCE:
        return (stats[2] - stats[1] * stats[1] / total) / total
    for at in range(stride - 1):
        if stats[at] != 0:
            share = stats[at] / total
            found -= share * (share if impurity == GINI else log(share) / log(2))
    return found


cdef inline void add(double* sums, const double* stats, Py_ssize_t stride) noexcept:
    cdef Py_ssize_t at
    for at in range(stride):
        sums[at] += stats[at]


cdef int by_key(const void* first, const void* second) noexcept nogil:
    cdef const Ranked* a = <const Ranked*>first
    cdef const Ranked* b = <const Ranked*>second
    if a.key != b.key:
        return -1 if a.key < b.key else 1
    return -1 if a.category < b.category else 1


def impurities(const double[:, ::1] stats not None, str name):
    cdef double[::1] found = np.empty(stats.shape[0])
    cdef Impurity impurity = IMPURITIES[name]
    cdef Py_ssize_t at
    for at in range(stats.shape[0]):
        found[at] = impurity_of(&stats[at, 0], stats.shape[1], impurity)
    return np.asarray(found)


def add_bins(double[:, ::1] bins not None, const int64_t[::1] places not None, const double[:, ::1] more not None):
    cdef Py_ssize_t at
    for at in range(places.shape[0]):
        add(&bins[places[at], 0], &more[at, 0], bins.shape[1])


@cython.final
cdef class Search:
    """Over the features of some `Binning`, within the limits of some `Growth`."""

    cdef const int32_t[::1] sizes, kinds, absent
    cdef Impurity impurity
    cdef Py_ssize_t stride
    cdef double least_rows, least_weight, least_gain
    cdef double[::1] left, right, total
    cdef uint8_t[::1] ranking
    # The node in hand:
    cdef double* own
    cdef double* children
    cdef double own_impurity, best_gain
    cdef bint knows_own

    def __init__(self, binning, growth):
        self.sizes, self.kinds, self.absent = binning.sizes, binning.kinds, binning.absent
        self.impurity, self.stride = IMPURITIES[growth.impurity], growth.stride
        self.least_rows, self.least_gain = growth.least_rows, growth.least_gain
        self.least_weight = growth.least_weight_fraction * binning.weight
        self.left, self.right, self.total = np.empty((3, self.stride))
        self.ranking = np.empty(binning.sizes.max(initial=1) * sizeof(Ranked), np.uint8)

    def best(self, group, double[:, ::1] bins not None, double[:, ::1] stats not None):
        """For each node its gain, column, last bin on the left and children's statistics; and any left categories.

        With no allowed split the gain is minus infinity. A root's `stats`, which come as zeros, are filled in.
        """
        cdef const int32_t[:, ::1] columns = group.columns
        cdef const int64_t[::1] starts = group.starts
        cdef Py_ssize_t slot, at, column, place, split, count = stats.shape[0]
        cdef double[::1] gains = np.empty(count)
        cdef int32_t[::1] best_columns = np.zeros(count, np.int32), splits = np.zeros(count, np.int32)
        cdef double[:, :, ::1] children = np.zeros((count, 2, self.stride))
        cdef double* whole
        categories = {}
        for slot in range(count):
            whole, place = &bins[starts[slot], 0], starts[slot] + 1
            self.begin(&stats[slot, 0], &children[slot, 0, 0])
            for at in range(columns.shape[1]):
                column = columns[slot % columns.shape[0], at]
                if column < 0:
                    continue
                split = self.try_column(column, &bins[place, 0], whole)
                place += self.sizes[column]
                if split >= 0:
                    best_columns[slot], splits[slot] = column, split
                    categories[slot] = self.left_categories(column, split)
            if not self.knows_own:
                add(self.own, whole, self.stride)
            gains[slot] = self.best_gain
        categories = {slot: left for slot, left in categories.items() if left}
        return np.asarray(gains), np.asarray(best_columns), np.asarray(splits), np.asarray(children), categories

    cdef void begin(self, double* own, double* children) noexcept:
        self.own, self.children, self.best_gain = own, children, -INFINITY
        self.knows_own, self.own_impurity = own[self.stride - 1] != 0, impurity_of(own, self.stride, self.impurity)

    cdef list left_categories(self, Py_ssize_t column, Py_ssize_t split):
        if self.kinds[column] == UNORDERED:
            return [at for at in range(self.sizes[column]) if split >> at & 1]
        if self.kinds[column] == ORDERED:
            return sorted([(<Ranked*>&self.ranking[0])[at].category for at in range(split + 1)])
        return None

    cdef Py_ssize_t try_column(self, Py_ssize_t column, double* bins, const double* whole) noexcept:
        """Its best split if that is the node's best so far, or else -1."""
        cdef Py_ssize_t at, size = self.sizes[column]
        cdef Ranked* order = <Ranked*>&self.ranking[0]
        self.restore_absent(bins, size, self.absent[column], whole)
        if self.kinds[column] == UNORDERED:
            return self.try_subsets(bins, size, whole)
        for at in range(size):
            order[at] = Ranked(self.rank(bins + at * self.stride) if self.kinds[column] == ORDERED else 0, at)
        if self.kinds[column] == ORDERED:
            qsort(order, size, sizeof(Ranked), by_key)
        return self.try_prefixes(bins, size, order)

    cdef void restore_absent(self, double* bins, Py_ssize_t size, Py_ssize_t absent, const double* whole) noexcept:
        """Put the rows that sparse blocks left out into the bin of zero."""
        cdef Py_ssize_t at, stride = self.stride
        cdef double rows = 0
        for at in range(size):
            rows += bins[at * stride + stride - 1]
        if rows == whole[stride - 1]:
            return
        memset(&self.total[0], 0, stride * sizeof(double))
        for at in range(size):
            add(&self.total[0], bins + at * stride, stride)
        for at in range(stride):
            bins[absent * stride + at] += whole[at] - self.total[at]

    cdef double rank(self, const double* stats) noexcept:
        if weight_of(stats, self.stride, self.impurity) == 0:
            return INFINITY
        if self.impurity == VARIANCE:
            return stats[1] / stats[0]
        return impurity_of(stats, self.stride, self.impurity) if self.stride > 3 else stats[1]

    cdef Py_ssize_t try_prefixes(self, const double* bins, Py_ssize_t size, const Ranked* order) noexcept:
        cdef Py_ssize_t at, best = -1, stride = self.stride
        cdef const double* stats
        memset(&self.total[0], 0, stride * sizeof(double))
        memset(&self.left[0], 0, stride * sizeof(double))
        for at in range(size):
            add(&self.total[0], bins + order[at].category * stride, stride)
        for at in range(size - 1):
            stats = bins + order[at].category * stride
            if at == 0 or stats[stride - 1] != 0:  # after an empty bin the split is the one before
                add(&self.left[0], stats, stride)
                if self.is_better(&self.total[0]):
                    best = at
        return best

    cdef Py_ssize_t try_subsets(self, const double* bins, Py_ssize_t size, const double* whole) noexcept:
        cdef Py_ssize_t subset, at, best = -1
        for subset in range(1, 1 << (size - 1)):
            memset(&self.left[0], 0, self.stride * sizeof(double))
            for at in range(size):
                if subset >> at & 1:
                    add(&self.left[0], bins + at * self.stride, self.stride)
            if self.is_better(whole):
                best = subset
        return best

    cdef bint is_better(self, const double* total) noexcept:
        """Whether to put `self.left` on the left beats the best so far. If so it becomes the best."""
        cdef Py_ssize_t at, stride = self.stride
        cdef double* left = &self.left[0]
        cdef double* right = &self.right[0]
        for at in range(stride):
            right[at] = total[at] - left[at]
        if not self.knows_own:
            add(self.own, left, stride)
            add(self.own, right, stride)
            self.knows_own, self.own_impurity = True, impurity_of(self.own, stride, self.impurity)
        if min(left[stride - 1], right[stride - 1]) < self.least_rows:
            return False
        cdef double on_left = weight_of(left, stride, self.impurity), on_right = weight_of(right, stride, self.impurity)
        cdef double gain = (
            self.own_impurity
            - on_left / (on_left + on_right) * impurity_of(left, stride, self.impurity)
            - on_right / (on_left + on_right) * impurity_of(right, stride, self.impurity)
        )
        if min(on_left, on_right) < self.least_weight or gain < self.least_gain or not gain > self.best_gain:
            return False
        self.best_gain = gain
        memcpy(self.children, left, stride * sizeof(double))
        memcpy(self.children + stride, right, stride * sizeof(double))
        return True
