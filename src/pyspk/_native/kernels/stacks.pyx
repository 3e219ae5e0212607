"""A column of NumPy's arrays as one array with an axis more in front, and back."""

import numpy as np

from libc.string cimport memcpy

from pyspk._native.column cimport (
    BOOL, BYTES, FLOAT, INT, LIST, RECORD, Column, Text, floats, ints, new_column, record_column, runs, texts,
)
from pyspk._native.kernels.state cimport FAST, EvalState, defer


def layout_of(Column column not None):
    """The dtype and shape of its arrays, or None."""
    return column.fields[0] if column.kind == RECORD and column.cls is np.ndarray else None


def stacked(EvalState frame, Column column not None):
    """Of arrays or numbers. A row that is not the kernel's holds ones. If all rows are one, so is the axis."""
    cdef Py_ssize_t row, size
    if column.kind == INT or column.kind == FLOAT:
        stack = np.ones(frame.size)
        _copy_numbers(frame, column, stack)
        return stack
    dtype, shape = column.fields[0]
    cdef Text* rows = texts(<Column>column.children[0])
    cdef bint is_constant = True
    for row in range(frame.size):
        is_constant &= rows[row].data == rows[0].data and frame.todo[row] == FAST
    stack = np.ones((1 if is_constant else frame.size, *shape), dtype)
    cdef unsigned char[::1] out = stack.reshape(-1).view(np.uint8)
    size = out.shape[0] // len(stack)
    for row in range(len(stack)):
        if frame.todo[row] == FAST and rows[row].size == size:
            memcpy(&out[row * size], rows[row].data, size)
    return stack


cdef int _copy_numbers(EvalState frame, Column column, double[::1] out) except -1:
    cdef Py_ssize_t row
    for row in range(frame.size):
        if frame.todo[row] == FAST:
            out[row] = floats(column)[row] if column.kind == FLOAT else <double>ints(column)[row]
    return 0


def unstacked(Py_ssize_t rows, stack):
    stack = np.ascontiguousarray(stack)
    cdef const unsigned char[::1] data = stack.reshape(-1).view(np.uint8)
    cdef Column parts = new_column(BYTES, rows)
    cdef Py_ssize_t row, size = data.shape[0] // len(stack), step = size if len(stack) == rows else 0
    parts.owners.append(stack)
    for row in range(rows):
        texts(parts)[row] = Text(<const char*>&data[row * step], size, False)
    return record_column(np.ndarray, ((stack.dtype.name, stack.shape[1:]),), [parts], rows)


def numbers_of(EvalState frame, Column column not None):
    """NumPy's scalars as Python's."""
    stack = np.broadcast_to(stacked(frame, column), frame.size)
    cdef Column result = new_column({"f": FLOAT, "i": INT, "b": BOOL}[stack.dtype.kind], frame.size)
    cdef const unsigned char[::1] data = stack.astype(np.float64 if result.kind == FLOAT else np.int64).view(np.uint8)
    memcpy(result.slots, &data[0], 8 * frame.size)
    return result


def of_lists(EvalState frame, Column lists not None):
    """`numpy.array` of lists of floats. Those of another length than the first are deferred."""
    if lists.kind != LIST or lists.cls is not list or (<Column>lists.children[0]).kind != FLOAT:
        return None
    cdef Py_ssize_t row, length = 0
    frame.defer_odd_items(lists)
    for row in range(frame.size):
        if frame.todo[row] == FAST:
            length = length or runs(lists)[row].size
            if runs(lists)[row].size != length or not length:
                defer(frame, row)
    if not 0 < length <= 512:
        return None
    stack = np.ones((frame.size, length))
    cdef double[:, ::1] out = stack
    for row in range(frame.size):
        if frame.todo[row] == FAST:
            memcpy(&out[row, 0], floats(<Column>lists.children[0]) + runs(lists)[row].start, 8 * length)
    return unstacked(frame.size, stack)
