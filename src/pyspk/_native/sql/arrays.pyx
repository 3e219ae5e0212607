"""Reads and builds Arrow arrays through plain pointers."""

import pyarrow as pa

cimport cython
from cpython.bytearray cimport PyByteArray_AS_STRING, PyByteArray_Resize
from libc.stdint cimport INT32_MAX, uintptr_t

cdef object STRING = pa.string(), BINARY = pa.binary()
cdef int32_t NO_OFFSETS = 0


cdef const char* _address(buffer) except NULL:
    if buffer is None or not buffer.size:
        return <const char*>&NO_OFFSETS
    cdef uintptr_t address = buffer.address
    return <const char*>address


cdef View view_of(object array) except *:
    cdef View view
    cdef Py_ssize_t width
    buffers, kind = array.buffers(), array.type
    view.validity = <const uint8_t*>_address(buffers[0]) if array.null_count else NULL
    view.first, view.length, view.data, width = array.offset, len(array), NULL, 4
    if kind == STRING or kind == BINARY:
        view.data = _address(buffers[2])
    else:
        width = kind.byte_width
    view.values = _address(buffers[1]) + (view.first * width if view.length else 0)
    return view


@cython.final
cdef class Fixed:
    def __cinit__(self, arrow_type, Py_ssize_t length):
        self.arrow_type, self.length = arrow_type, length
        self.validity_store, self.store = bytearray(length // 8 + 1), bytearray(length * arrow_type.bit_width // 8 + 1)
        self.validity = <uint8_t*>PyByteArray_AS_STRING(self.validity_store)
        self.values = PyByteArray_AS_STRING(self.store)

    cdef object finish(self):
        buffers = [pa.py_buffer(self.validity_store), pa.py_buffer(self.store)]
        return pa.Array.from_buffers(self.arrow_type, self.length, buffers)


@cython.final
cdef class Strings:
    def __cinit__(self, Py_ssize_t rows, Py_ssize_t size=0):
        """Both are guesses."""
        self.validity_store, self.ends_store = bytearray(1), bytearray(4)
        self.store, self.row_capacity = bytearray(), rows // 2
        self.grow_rows()
        self.grow(size + 1)

    cdef int grow(self, Py_ssize_t more) except -1 nogil:
        with gil:
            if self.size + more > INT32_MAX:
                raise ValueError("the strings of one batch take more than 2 GiB")
            self.capacity = min(max(2 * self.capacity, self.size + more), INT32_MAX)
            PyByteArray_Resize(self.store, self.capacity)
            self.data = PyByteArray_AS_STRING(self.store)
        return 0

    cdef int grow_rows(self) except -1 nogil:
        with gil:
            self.row_capacity = 2 * self.row_capacity + 8
            self.validity_store += bytes(self.row_capacity // 8 + 1 - len(self.validity_store))
            PyByteArray_Resize(self.ends_store, 4 * self.row_capacity + 4)
            self.validity = <uint8_t*>PyByteArray_AS_STRING(self.validity_store)
            self.ends = <int32_t*>PyByteArray_AS_STRING(self.ends_store)
        return 0

    cdef object finish(self):
        PyByteArray_Resize(self.store, self.size)
        buffers = [pa.py_buffer(each) for each in (self.validity_store, self.ends_store, self.store)]
        return pa.Array.from_buffers(STRING, self.length, buffers)
