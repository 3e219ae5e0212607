"""Sends rows down trees, to predict for them or to add them to the histograms of the nodes that they reach.

All the rows at a node are divided at once. That needs no branch for each row, and keeps them in order, so that sums
round as Spark's do.
"""

cimport cython
from libc.math cimport exp
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy

import numpy as np

ctypedef fused cell_t:
    uint8_t
    int32_t
    double

cdef enum:
    CHUNK = 2048  # so many rows of features stay in the processor's cache while all the trees see them

cdef struct Fork:  # as `FORK` in ml/tree/routes.py
    double threshold  # or the number of categories
    int32_t column
    int32_t left  # negative at a leaf
    int32_t right
    int32_t mask  # where the categories' flags start, or negative

cdef struct Table:
    const void* cells
    Py_ssize_t width
    const int32_t* columns  # these three are for sparse rows
    const int64_t* starts
    const int32_t* absent

cdef struct Span:
    int32_t node
    int32_t start
    int32_t size


cdef const void* address(array) except? NULL:
    cdef const uint8_t[::1] raw = array.reshape(-1).view(np.uint8)
    return &raw[0]


cdef inline double cell_at(const cell_t* cells, const Table* table, Py_ssize_t row, int32_t column) noexcept:
    if table.starts == NULL:
        return cells[row * table.width + column]
    cdef int64_t middle, low = table.starts[row], high = table.starts[row + 1]
    while low < high:
        middle = (low + high) >> 1
        if table.columns[middle] == column:
            return cells[middle]
        if table.columns[middle] < column:
            low = middle + 1
        else:
            high = middle
    return table.absent[column] if table.absent else 0


cdef inline bint goes_left(double value, const Fork* fork, const uint8_t* masks) noexcept:
    if fork.mask < 0:
        return value <= fork.threshold
    if not (0 <= value < fork.threshold and value == <int32_t>value):
        value = fork.threshold  # the last flag is for unknown categories
    return masks[fork.mask + <int32_t>value]


cdef int32_t divide(
    const cell_t* cells, Table table, Fork fork, const uint8_t* masks, int32_t* rows, int32_t size, int32_t* spare
) noexcept:
    """Put first the rows that go left, and count them."""
    cdef Py_ssize_t at, row, lefts = 0
    cdef const cell_t* column = cells + fork.column
    cdef cell_t threshold = <cell_t>fork.threshold
    if table.starts == NULL and fork.mask < 0:
        for at in range(size):
            row = rows[at]
            rows[lefts] = spare[at - lefts] = row
            lefts += column[row * table.width] <= threshold
    else:
        for at in range(size):
            row = rows[at]
            rows[lefts] = spare[at - lefts] = row
            lefts += goes_left(cell_at(cells, &table, row, fork.column), &fork, masks)
    memcpy(rows + lefts, spare, (size - lefts) * sizeof(int32_t))
    return lefts


cdef struct Tally:  # what is added to the histogram of a node, whose first bin is for all its rows
    double* bins
    const int32_t* columns
    const int64_t* places  # where each column's bins start: in the order of `columns`, or by column for sparse rows
    Py_ssize_t count  # of columns
    Py_ssize_t classes  # zero for regression
    const double* label
    const double* weight  # NULL if all are 1
    const uint8_t* copies


cdef inline void add_moments(double* bin_, double weight, double first, double second, double copies) noexcept:
    bin_[0] += weight
    bin_[1] += first
    bin_[2] += second
    bin_[3] += copies


cdef void tally_dense(const cell_t* cells, Py_ssize_t width, Tally to, const int32_t* rows, int32_t size) noexcept:
    cdef Py_ssize_t at, each, row, label, stride = to.classes + 1
    cdef const cell_t* own
    cdef double* bin_
    cdef double copies, weight, first, second
    for at in range(size):
        row = rows[at]
        own, copies = cells + row * width, to.copies[row]
        weight = copies * to.weight[row] if to.weight else copies
        if to.classes:
            label = <Py_ssize_t>to.label[row]
            to.bins[label] += weight
            to.bins[to.classes] += copies
            for each in range(to.count):
                bin_ = to.bins + (to.places[each] + <Py_ssize_t>own[to.columns[each]]) * stride
                bin_[label] += weight
                bin_[to.classes] += copies
        else:
            first = weight * to.label[row]
            second = first * to.label[row]
            add_moments(to.bins, weight, first, second, copies)
            for each in range(to.count):
                bin_ = to.bins + (to.places[each] + <Py_ssize_t>own[to.columns[each]]) * 4
                add_moments(bin_, weight, first, second, copies)


cdef inline void add_row(const Tally* to, Py_ssize_t place, Py_ssize_t row) noexcept:
    cdef double copies = to.copies[row], label = to.label[row]
    cdef double weight = copies * to.weight[row] if to.weight else copies
    if to.classes:
        to.bins[place * (to.classes + 1) + <Py_ssize_t>label] += weight
        to.bins[place * (to.classes + 1) + to.classes] += copies
    else:
        add_moments(to.bins + place * 4, weight, weight * label, weight * label * label, copies)


cdef void tally_sparse(const cell_t* cells, Table table, Tally to, const int32_t* rows, int32_t size) noexcept:
    """Absent entries are in no bin. The search for splits finds them as what the bins lack."""
    cdef Py_ssize_t at, entry, place
    for at in range(size):
        add_row(&to, 0, rows[at])
        for entry in range(table.starts[rows[at]], table.starts[rows[at] + 1]):
            place = to.places[table.columns[entry]]
            if place:
                add_row(&to, place + <Py_ssize_t>cells[entry], rows[at])


@cython.final
cdef class Descent:
    """Of some `Cells` through some `Routes`, which the caller has checked against one another."""

    cdef object kept
    cdef Table table
    cdef const Fork* forks
    cdef const uint8_t* masks
    cdef const int32_t[::1] roots
    cdef int32_t[::1] rows, spare
    cdef Span* spans  # the leaves that were reached, each with its run of `rows`
    cdef Py_ssize_t height, cell_size, span_count

    def __init__(self, cells, routes):
        self.height, self.cell_size = cells.height, cells.values.itemsize
        self.table.cells, self.table.width = address(cells.values), cells.width
        if cells.starts is not None:
            self.table.columns = <const int32_t*>address(cells.columns)
            self.table.starts = <const int64_t*>address(cells.starts)
        if cells.absent is not None:
            self.table.absent = <const int32_t*>address(cells.absent)
        self.forks, self.masks = <const Fork*>address(routes.forks), <const uint8_t*>address(routes.masks)
        self.roots = routes.roots
        self.rows, self.spare = np.empty(self.height + 1, np.int32), np.empty(self.height + 1, np.int32)
        spans = np.empty((min(self.height, len(routes.forks)), 3), np.int32)
        self.spans, self.kept = <Span*>address(spans), (cells, routes, spans)

    cdef void descend(self, int32_t node, int32_t start, int32_t size) noexcept:
        cdef Fork fork = self.forks[node]
        cdef int32_t* rows = &self.rows[start]
        cdef int32_t lefts
        if size == 0:
            return
        if fork.left < 0:
            self.spans[self.span_count] = Span(node, start, size)
            self.span_count += 1
            return
        if self.cell_size == 1:
            lefts = divide(<const uint8_t*>self.table.cells, self.table, fork, self.masks, rows, size, &self.spare[0])
        elif self.cell_size == 4:
            lefts = divide(<const int32_t*>self.table.cells, self.table, fork, self.masks, rows, size, &self.spare[0])
        else:
            lefts = divide(<const double*>self.table.cells, self.table, fork, self.masks, rows, size, &self.spare[0])
        self.descend(fork.left, start, lefts)
        self.descend(fork.right, start + lefts, size - lefts)

    def add_values(self, const double[:, ::1] values not None, double[:, ::1] sums not None, bint apart=False):
        """Add to each row's sums the values of its leaf in each tree; if `apart`, to a column for each tree."""
        cdef Py_ssize_t chunk, tree, each, at, part, size
        cdef Span span
        for chunk in range(0, self.height, CHUNK):
            size = min(<Py_ssize_t>CHUNK, self.height - chunk)
            for tree in range(self.roots.shape[0]):
                for at in range(size):
                    self.rows[at] = chunk + at
                self.span_count = 0
                self.descend(self.roots[tree], 0, size)
                for each in range(self.span_count):
                    span = self.spans[each]
                    for part in range(values.shape[1]):
                        add_at(
                            &sums[0, part + tree * apart], sums.shape[1], &self.rows[span.start], span.size,
                            values[span.node, part]
                        )

    def add_to_histograms(self, block, group, double[:, ::1] bins not None):
        """Add a `Binned` block to the histograms of a `Group` of nodes."""
        cdef const double[::1] label = block.label, weight = block.weight
        cdef const uint8_t[:, ::1] copies = block.copies
        cdef const int32_t[:, ::1] columns = group.columns
        cdef const int32_t[::1] slots = group.slots, sizes = group.sizes
        cdef const int64_t[::1] starts = group.starts
        cdef int64_t[::1] places = np.zeros(self.table.width + 1, np.int64)
        cdef int32_t[::1] chosen = np.empty(self.table.width + 1, np.int32)
        cdef Py_ssize_t tree, row, size, each, slot
        cdef Tally to = Tally(NULL, &chosen[0], &places[0], 0, group.classes, &label[0], NULL, NULL)
        if weight is not None:
            to.weight = &weight[0]
        for tree in range(self.roots.shape[0]):
            if self.forks[self.roots[tree]].left < 0 and slots[self.roots[tree]] < 0:
                continue
            to.copies, size, self.span_count = &copies[tree % copies.shape[0], 0], 0, 0
            for row in range(self.height):
                self.rows[size] = row
                size += to.copies[row] != 0
            self.descend(self.roots[tree], 0, size)
            for each in range(self.span_count):
                slot = slots[self.spans[each].node]
                if slot >= 0:
                    to.bins = &bins[starts[slot], 0]
                    self.tally(to, self.spans[each], &columns[slot % columns.shape[0], 0], columns.shape[1], &sizes[0])

    cdef void tally(self, Tally to, Span span, const int32_t* columns, Py_ssize_t count, const int32_t* sizes) noexcept:
        cdef const int32_t* rows = &self.rows[span.start]
        cdef int32_t* chosen = <int32_t*>to.columns
        cdef int64_t* places = <int64_t*>to.places
        cdef bint is_dense = self.table.starts == NULL
        cdef Py_ssize_t at, place = 1
        for at in range(count):
            if columns[at] >= 0:
                chosen[to.count] = columns[at]
                places[to.count if is_dense else columns[at]] = place
                place += sizes[columns[at]]
                to.count += 1
        if is_dense and self.cell_size == 1:
            tally_dense(<const uint8_t*>self.table.cells, self.table.width, to, rows, span.size)
        elif is_dense:
            tally_dense(<const int32_t*>self.table.cells, self.table.width, to, rows, span.size)
        elif self.cell_size == 1:
            tally_sparse(<const uint8_t*>self.table.cells, self.table, to, rows, span.size)
        else:
            tally_sparse(<const int32_t*>self.table.cells, self.table, to, rows, span.size)
        for at in range(0 if is_dense else to.count):
            places[chosen[at]] = 0


cdef inline void add_at(double* sums, Py_ssize_t stride, const int32_t* rows, int32_t size, double value) noexcept:
    cdef Py_ssize_t at
    for at in range(size):
        sums[rows[at] * stride] += value


def logistic_descent(const double[::1] label not None, const double[::1] margin not None):
    """By the C library's `exp`. NumPy's depends on the processor, and its last bit would decide ties between splits."""
    cdef double[::1] found = np.empty(label.shape[0])
    cdef Py_ssize_t row
    for row in range(label.shape[0]):
        found[row] = 4 * label[row] / (1 + exp(2 * label[row] * margin[row]))
    return np.asarray(found)
