cimport cython
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy

from pyspk._native.digits cimport Span


cdef struct View:  # of an Arrow array of fixed-width values or of strings, which the caller keeps alive
    const uint8_t* validity  # NULL if no row is null
    Py_ssize_t first  # the place of its first row among the bits of `validity`
    Py_ssize_t length
    const char* values  # of its first row on; for strings, their int32 offsets
    const char* data  # that the offsets point into


cdef View view_of(object array) except *


@cython.final
cdef class Fixed:
    """An array of fixed-width values in the making. Its rows start as nulls."""

    cdef object arrow_type
    cdef Py_ssize_t length
    cdef bytearray validity_store, store
    cdef uint8_t* validity
    cdef char* values

    cdef object finish(self)


@cython.final
cdef class Strings:
    """An array of strings in the making, row after row."""

    cdef Py_ssize_t length, size, capacity, row_capacity  # `size` counts the bytes of an unfinished row too
    cdef bytearray validity_store, ends_store, store
    cdef uint8_t* validity
    cdef int32_t* ends
    cdef char* data

    cdef int grow(self, Py_ssize_t more) except -1 nogil
    cdef int grow_rows(self) except -1 nogil
    cdef object finish(self)


cdef inline bint is_valid(const View* view, Py_ssize_t row) noexcept nogil:
    return view.validity == NULL or view.validity[(view.first + row) >> 3] >> ((view.first + row) & 7) & 1


cdef inline Span text_at(const View* view, Py_ssize_t row) noexcept nogil:
    cdef const int32_t* ends = <const int32_t*>view.values + row
    cdef Span text
    text.data, text.size = view.data + ends[0], ends[1] - ends[0]
    return text


cdef inline void set_bit(uint8_t* bits, Py_ssize_t row) noexcept nogil:
    bits[row >> 3] |= 1 << (row & 7)


cdef inline char* room_for(Strings out, Py_ssize_t size) except NULL nogil:
    """Where to write up to so many bytes. Add what was written to `size`."""
    if size > out.capacity - out.size:
        out.grow(size)
    return out.data + out.size


cdef inline int put(Strings out, const char* data, Py_ssize_t size) except -1 nogil:
    memcpy(room_for(out, size), data, size)
    out.size += size
    return 0


cdef inline int end_row(Strings out, bint is_present) except -1 nogil:
    """A null drops what was put."""
    if out.length == out.row_capacity:
        out.grow_rows()
    if is_present:
        set_bit(out.validity, out.length)
    else:
        out.size = out.ends[out.length]
    out.length += 1
    out.ends[out.length] = out.size
    return 0


cdef inline int next_point(const char** at, const char* end) noexcept nogil:
    """Reads one character of UTF-8."""
    cdef int point = <uint8_t>at[0][0]
    at[0] += 1
    if point >= 0x80:
        point &= 0x1f if point < 0xe0 else 0x0f if point < 0xf0 else 0x07
        while at[0] < end and at[0][0] & 0xc0 == 0x80:
            point = (point << 6 | at[0][0] & 0x3f) & 0xffffff
            at[0] += 1
    return point
