"""Growing buffers that become Arrow arrays, a view of Arrow's strings, and a table of names."""

import pyarrow as pa

cimport cython
from cpython.bytearray cimport PyByteArray_AS_STRING, PyByteArray_Resize
from libc.string cimport memset

from pyspk._native.bits cimport load64, load_short, mix, same_bytes

cdef uint64_t SCRAMBLER = 0x9e3779b97f4a7c15


@cython.final
cdef class Bytes:
    def __cinit__(self):
        self.store = bytearray()
        self.grow(32)

    cdef int grow(self, Py_ssize_t more) except -1:
        cdef Py_ssize_t capacity = max(2 * self.capacity, self.size + more)
        PyByteArray_Resize(self.store, capacity)
        self.data, self.capacity = PyByteArray_AS_STRING(self.store), capacity
        return 0

    cdef object as_array(self, arrow_type, Py_ssize_t length, validity=None):
        """It shares the memory, which can then grow no more."""
        return pa.Array.from_buffers(arrow_type, length, [validity, pa.py_buffer(self.store)])


@cython.final
cdef class Values:
    """The parts of one Arrow array."""

    def __cinit__(self):
        self.data, self.ends, self.valid = Bytes(), Bytes(), Bytes()
        put_int64(self.ends, 0)

    cdef object validity(self):
        return self.valid.as_array(pa.uint8(), self.length).cast(pa.bool_()).buffers()[1]

    cdef object as_fixed(self, arrow_type):
        return self.data.as_array(arrow_type, self.length, self.validity())

    cdef object as_strings(self, arrow_type):
        buffers = [self.validity(), self.offsets(), pa.py_buffer(self.data.store).slice(0, self.data.size)]
        return pa.Array.from_buffers(arrow_type, self.length, buffers)

    cdef object offsets(self):
        """In 32 bits. Arrow raises if they need more."""
        return self.ends.as_array(pa.int64(), self.length + 1).cast(pa.int32()).buffers()[1]


@cython.final
cdef class Texts:
    """An Arrow array of strings or binaries."""

    def __cinit__(self, array):
        array = array.cast(pa.large_binary())
        self.length = len(array)
        if self.length:
            _, ends, data = array.buffers()
            self.ends = memoryview(ends.slice(8 * array.offset, 8 * (self.length + 1))).cast("q")
            self.data = memoryview(data or b" ").cast("B")
            self.valid = array.is_valid().cast(pa.uint8()).to_numpy()

    cdef Span at(self, Py_ssize_t index) noexcept:
        """A null is empty."""
        if not self.valid[index]:
            return span("", 0)
        return span(<const char*>&self.data[0] + self.ends[index], self.ends[index + 1] - self.ends[index])


@cython.final
cdef class Names:
    """Numbers byte strings in the order in which they first come."""

    def __cinit__(self):
        self.names, self.slots = Values(), Bytes()
        self.resize(16)

    cdef int clear(self) except -1:
        self.names.length = self.names.data.size = self.names.valid.size = 0
        self.names.ends.size = 8
        return self.resize(16)

    cdef int resize(self, Py_ssize_t count) except -1:
        cdef Py_ssize_t number
        self.slots.size, self.mask = 0, count - 1
        memset(extend(self.slots, 8 * count), 0xff, 8 * count)
        for number in range(self.names.length):
            self.slot(string_at(self.names, number))[0] = number
        return 0

    cdef int64_t* slot(self, Span name) noexcept:
        cdef uint64_t code = name.size
        cdef Py_ssize_t at = 0
        cdef int64_t* slot
        cdef Span known
        while name.size - at >= 8:
            code = mix(code ^ load64(name.data + at), SCRAMBLER)
            at += 8
        code = mix(code ^ load_short(name.data + at, name.size - at), SCRAMBLER)
        while True:
            slot = int64s(self.slots) + (code & self.mask)
            if slot[0] < 0:
                return slot
            known = string_at(self.names, slot[0])
            if known.size == name.size and same_bytes(known.data, name.data, name.size):
                return slot
            code += 1

    cdef Py_ssize_t find(self, Span name) noexcept:
        """Its number, or -1."""
        return self.slot(name)[0]

    cdef Py_ssize_t add(self, Span name) except -1:
        cdef int64_t* slot = self.slot(name)
        if slot[0] >= 0:
            return slot[0]
        slot[0] = self.names.length
        put(self.names.data, name.data, name.size)
        end_string(self.names, True)
        if 3 * <uint64_t>self.names.length > self.mask:
            self.resize(4 * (self.mask + 1))
        return self.names.length - 1
