cimport cython
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from pyspk._native.digits cimport Span


@cython.final
cdef class Bytes:
    cdef bytearray store
    cdef char* data
    cdef Py_ssize_t size, capacity

    cdef int grow(self, Py_ssize_t more) except -1
    cdef object as_array(self, arrow_type, Py_ssize_t length, validity=*)


@cython.final
cdef class Values:
    cdef Bytes data  # fixed-width values, or the bytes of strings
    cdef Bytes ends  # int64 offsets, for strings and lists
    cdef Bytes valid  # a byte for each value
    cdef Py_ssize_t length

    cdef object validity(self)
    cdef object as_fixed(self, arrow_type)
    cdef object as_strings(self, arrow_type)
    cdef object offsets(self)


@cython.final
cdef class Texts:
    cdef const int64_t[::1] ends
    cdef const unsigned char[::1] data
    cdef const unsigned char[::1] valid
    cdef Py_ssize_t length

    cdef Span at(self, Py_ssize_t index) noexcept


@cython.final
cdef class Names:
    cdef Values names  # in the order of their numbers
    cdef Bytes slots  # an int64 each: a name's number, or -1
    cdef uint64_t mask

    cdef int clear(self) except -1
    cdef int resize(self, Py_ssize_t count) except -1
    cdef int64_t* slot(self, Span name) noexcept
    cdef Py_ssize_t find(self, Span name) noexcept
    cdef Py_ssize_t add(self, Span name) except -1


cdef inline Span span(const char* data, Py_ssize_t size) noexcept:
    cdef Span result
    result.data, result.size = data, size
    return result


cdef inline char* extend(Bytes out, Py_ssize_t size) except NULL:
    if size > out.capacity - out.size:
        out.grow(size)
    out.size += size
    return out.data + out.size - size


cdef inline int put(Bytes out, const char* data, Py_ssize_t size) except -1:
    memcpy(extend(out, size), data, size)
    return 0


cdef inline int put_byte(Bytes out, char byte) except -1:
    extend(out, 1)[0] = byte
    return 0


cdef inline int put_int64(Bytes out, int64_t number) except -1:
    return put(out, <char*>&number, 8)


cdef inline int64_t* int64s(Bytes of) noexcept:
    return <int64_t*>of.data


cdef inline int count_value(Values values, bint is_valid) except -1:
    values.length += 1
    return put_byte(values.valid, is_valid)


cdef inline int end_string(Values values, bint is_valid) except -1:
    """What was put since the last string is the next."""
    put_int64(values.ends, values.data.size)
    return count_value(values, is_valid)


cdef inline Span string_at(Values values, Py_ssize_t index) noexcept:
    cdef int64_t* ends = int64s(values.ends) + index
    return span(values.data.data + ends[0], ends[1] - ends[0])
