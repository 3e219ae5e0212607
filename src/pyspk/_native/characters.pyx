"""Replaces the characters of one class in Arrow's strings: the commonest regular expression in cleaning data."""

from cpython.bytearray cimport PyByteArray_AS_STRING, PyByteArray_FromStringAndSize
from libc.stdint cimport INT32_MAX, int32_t

from pyspk._native.bits cimport copy_bytes


cdef inline bint _is_within(int point, const int32_t[::1] bounds) noexcept nogil:
    cdef Py_ssize_t low = 0, high = bounds.shape[0], middle
    while low < high:
        middle = (low + high) // 2
        if bounds[middle] <= point:
            low = middle + 1
        else:
            high = middle
    return low % 2


def replace_class(
    const int32_t[::1] offsets, const unsigned char[::1] data, const int32_t[::1] bounds, bint merges_runs,
    bytes replacement not None,
):
    """The new offsets and data. `bounds` ascend, and in pairs give where a range of the class starts and stops."""
    cdef Py_ssize_t row, rows = offsets.shape[0] - 1, at, end, size, written = 0, added = len(replacement)
    cdef Py_ssize_t room = (offsets[rows] - offsets[0]) * max(added, 1)
    if room > INT32_MAX or offsets[rows] > data.shape[0]:
        raise ValueError("the strings are too long")
    cdef bytearray new_offsets = bytearray(4 * rows + 4), new_data = PyByteArray_FromStringAndSize(NULL, room)
    cdef int32_t* ends = <int32_t*>PyByteArray_AS_STRING(new_offsets) + 1
    cdef char* out = PyByteArray_AS_STRING(new_data)
    cdef const char* text = replacement
    cdef bint is_member, was_member
    cdef bint members[128]
    cdef int point
    for point in range(128):
        members[point] = _is_within(point, bounds)
    with nogil:
        for row in range(rows):
            at, end, was_member = offsets[row], offsets[row + 1], False
            while at < end:
                point, size = data[at], 1
                if point < 0x80:
                    is_member = members[point]
                else:
                    point &= 0x1f if point < 0xe0 else 0x0f if point < 0xf0 else 0x07
                    while at + size < end and size < 4 and data[at + size] & 0xc0 == 0x80:
                        point, size = point << 6 | data[at + size] & 0x3f, size + 1
                    is_member = _is_within(point, bounds)
                if not is_member:
                    copy_bytes(out + written, <const char*>&data[at], size)
                    written += size
                elif not (merges_runs and was_member):
                    copy_bytes(out + written, text, added)
                    written += added
                at, was_member = at + size, is_member
            ends[row] = written
    del new_data[written:]
    return new_offsets, new_data
