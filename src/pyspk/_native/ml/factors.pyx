"""Half a step of alternating least squares: a small system of normal equations for each user, or each item.

A system is the lower triangle of a matrix, padded to whole tiles, and below that its right side as one more row.
"""

from libc.math cimport fabs, sqrt
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

import numpy as np

cdef enum:
    TILE = 4  # a square of sums with this side stays in registers
    GROUP = 64  # ratings that are added at a time
    LANES = 8  # systems that are solved side by side, in vector instructions
    MOST_SWEEPS = 1000

cdef double NEGLIGIBLE_PIVOT = 1e-12
cdef double NEGLIGIBLE_MOVE = 1e-7


def solve_factors(
    const int64_t[::1] starts,
    const int32_t[::1] others,
    const float[::1] ratings,
    const float[:, ::1] fixed,
    base,
    double penalty,
    double alpha,
    bint is_implicit,
    bint is_nonnegative,
):
    """A factor for each row of a sparse matrix whose columns are rows of `fixed`. Each matrix starts as `base`."""
    cdef Py_ssize_t row, at, i, held, counted, lane, rank = fixed.shape[1], width = (rank + TILE - 1) // TILE * TILE
    cdef double[:, ::1] start = np.pad(base, [(0, width + 1 - rank), (0, width - rank)])
    cdef double[:, ::1] system = np.empty_like(start), group = np.zeros((GROUP, width))
    cdef double[:, :, ::1] lanes = np.zeros((rank + 1, rank, LANES))
    cdef double[::1] solution = np.empty(rank)
    cdef float[:, ::1] solved = np.empty((starts.shape[0] - 1, rank), np.float32)
    cdef double scale = 1, target, entry
    for row in range(solved.shape[0]):
        memcpy(&system[0, 0], &start[0, 0], (width + 1) * width * sizeof(double))
        held = counted = 0
        for at in range(starts[row], starts[row + 1]):
            target = ratings[at]
            counted += not is_implicit or target > 0
            if is_implicit:
                scale = sqrt(alpha * fabs(target))
                target = 1 + alpha * target if target > 0 else 0
            for i in range(rank):
                entry = fixed[others[at], i]
                group[held, i] = scale * entry
                system[width, i] += target * entry
            held += 1
            if held == GROUP or at + 1 == starts[row + 1]:
                _add_outer_products(&system[0, 0], &group[0, 0], held, width)
                held = 0
        for i in range(rank):
            system[i, i] += penalty * counted
        if is_nonnegative:
            _descend(&system[0, 0], &solution[0], rank, width)
            for i in range(rank):
                solved[row, i] = <float>solution[i]
            continue
        lane = row % LANES
        _fill_lane(&lanes[0, 0, lane], &system[0, 0], rank, width)
        if lane == LANES - 1 or row == solved.shape[0] - 1:
            _decompose(&lanes[0, 0, 0], rank)
            _substitute(&lanes[0, 0, 0], rank, &solved[row - lane, 0], lane + 1)
    return np.asarray(solved)


cdef void _add_outer_products(double* system, const double* group, Py_ssize_t count, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t down, across, at, i, j
    cdef double sums[TILE][TILE]
    for down in range(width // TILE):
        for across in range(down + 1):
            for i in range(TILE):
                for j in range(TILE):
                    sums[i][j] = system[(down * TILE + i) * width + across * TILE + j]
            for at in range(count):
                for i in range(TILE):
                    for j in range(TILE):
                        sums[i][j] += group[at * width + down * TILE + i] * group[at * width + across * TILE + j]
            for i in range(TILE):
                for j in range(TILE):
                    system[(down * TILE + i) * width + across * TILE + j] = sums[i][j]


cdef void _fill_lane(double* lane, const double* system, Py_ssize_t rank, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t i, j
    for i in range(rank):
        lane[(rank * rank + i) * LANES] = system[width * width + i]
        for j in range(i + 1):
            lane[(i * rank + j) * LANES] = system[i * width + j]


cdef void _decompose(double* lanes, Py_ssize_t rank) noexcept nogil:
    """Cholesky's triangles in place, with their diagonals inverted. An unknown that the others determine gets zero.

    Treating the right sides as one more row does their forward substitution.
    """
    cdef Py_ssize_t i, j, step, lane
    cdef double rest[LANES]
    cdef double* inverse
    cdef double* cell
    for step in range(rank):
        inverse = lanes + (step * rank + step) * LANES
        for i in range(step, rank + 1):
            cell = lanes + (i * rank + step) * LANES
            for lane in range(LANES):
                rest[lane] = cell[lane]
            for j in range(step):
                for lane in range(LANES):
                    rest[lane] -= lanes[(i * rank + j) * LANES + lane] * lanes[(step * rank + j) * LANES + lane]
            if i == step:
                for lane in range(LANES):
                    cell[lane] = 1 / sqrt(rest[lane]) if rest[lane] > NEGLIGIBLE_PIVOT * fabs(cell[lane]) else 0
            else:
                for lane in range(LANES):
                    cell[lane] = rest[lane] * inverse[lane]


cdef void _substitute(double* lanes, Py_ssize_t rank, float* solved, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i, j, lane
    cdef double* right = lanes + rank * rank * LANES
    cdef double found[LANES]
    for i in range(rank - 1, -1, -1):
        for lane in range(LANES):
            found[lane] = right[i * LANES + lane] * lanes[(i * rank + i) * LANES + lane]
        for j in range(i):
            for lane in range(LANES):
                right[j * LANES + lane] -= lanes[(i * rank + j) * LANES + lane] * found[lane]
        for lane in range(count):
            solved[lane * rank + i] = <float>found[lane]


cdef void _descend(double* system, double* solution, Py_ssize_t rank, Py_ssize_t width) noexcept nogil:
    """The best solution with no negative entry, by coordinate descent."""
    cdef Py_ssize_t i, j, _
    cdef double* residual = system + width * width
    cdef double move, largest_move, largest
    for i in range(rank):
        solution[i] = 0
        for j in range(i):
            system[j * width + i] = system[i * width + j]
    for _ in range(MOST_SWEEPS):
        largest_move = largest = 0
        for i in range(rank):
            move = max(residual[i] / system[i * width + i], -solution[i]) if system[i * width + i] > 0 else 0
            if move != 0:
                solution[i] += move
                for j in range(rank):
                    residual[j] -= move * system[i * width + j]
            largest_move, largest = max(largest_move, fabs(move)), max(largest, solution[i])
        if largest_move <= NEGLIGIBLE_MOVE * largest:
            return
