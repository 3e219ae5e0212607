"""Writes Arrow arrays as JSON. Each source is one array, with the sources of its children."""

import pyarrow as pa

from libc.stdint cimport int64_t

from pyspk._native.json.buffers cimport Bytes, Span, Texts, Values, end_string, put, put_byte
from pyspk._native.json.scalars cimport write_base64, write_real, write_string


cdef class Source:
    cdef const unsigned char[::1] valid
    cdef Py_ssize_t length

    def __cinit__(self, array, *_):
        self.valid, self.length = array.is_valid().cast(pa.uint8()).to_numpy(), len(array)

    cdef int write(self, Py_ssize_t index, Bytes out, int indent) except -1:
        """`indent` is that of the current line, or -1 for no lines."""
        return self.write_present(index, out, indent) if self.valid[index] else put(out, b"null", 4)

    cdef int write_present(self, Py_ssize_t index, Bytes out, int indent) except -1:
        raise NotImplementedError


cdef class Verbatim(Source):
    """Strings that are JSON already."""

    cdef Texts texts

    def __cinit__(self, array):
        self.texts = Texts(array)

    cdef int write_present(self, Py_ssize_t index, Bytes out, int indent) except -1:
        cdef Span text = self.texts.at(index)
        return put(out, text.data, text.size)


cdef class Strings(Verbatim):
    cdef int write_present(self, Py_ssize_t index, Bytes out, int indent) except -1:
        return write_string(self.texts.at(index), out)


cdef class Binaries(Verbatim):
    cdef int write_present(self, Py_ssize_t index, Bytes out, int indent) except -1:
        return write_base64(self.texts.at(index), out)


cdef class Reals(Source):
    cdef const double[::1] numbers
    cdef bint are_single

    def __cinit__(self, array):
        self.numbers, self.are_single = array.cast(pa.float64()).fill_null(0).to_numpy(), array.type == pa.float32()

    cdef int write_present(self, Py_ssize_t index, Bytes out, int indent) except -1:
        return write_real(self.numbers[index], self.are_single, out)


cdef int new_line(Bytes out, int indent) except -1:
    put_byte(out, c"\n")
    for _ in range(indent):
        put_byte(out, c" ")
    return 0


cdef inline int write_member(Span name, Source of, Py_ssize_t index, Bytes out, int indent, bint is_first) except -1:
    """The name has its quotes."""
    if not is_first:
        put_byte(out, c",")
    if indent < 0:
        put(out, name.data, name.size)
        put_byte(out, c":")
        return of.write(index, out, indent)
    new_line(out, indent + 2)
    put(out, name.data, name.size)
    put(out, b" : ", 3)
    return of.write(index, out, indent + 2)


cdef inline int close_object(Bytes out, int indent, bint is_empty) except -1:
    if indent >= 0 and is_empty:
        put_byte(out, c" ")
    elif indent >= 0:
        new_line(out, indent)
    return put_byte(out, c"}")


cdef class Structs(Source):
    cdef Texts names
    cdef list fields
    cdef bytes omits_nulls  # for each field

    def __cinit__(self, array, names, fields, omits_nulls):
        self.names, self.fields = Texts(write(Strings(pa.array(names, pa.string())))), list(fields)
        self.omits_nulls = bytes(omits_nulls)
        lengths = [(<Source?>field).length for field in self.fields]
        if lengths != [self.length] * self.names.length or len(self.omits_nulls) != self.names.length:
            raise ValueError("the fields do not match the struct")

    cdef int write_present(self, Py_ssize_t index, Bytes out, int indent) except -1:
        cdef bint is_empty = True
        cdef Py_ssize_t number
        cdef Source field
        put_byte(out, c"{")
        for number in range(self.names.length):
            field = <Source>self.fields[number]
            if field.valid[index] or not (<const char*>self.omits_nulls)[number]:
                write_member(self.names.at(number), field, index, out, indent, is_empty)
                is_empty = False
        return close_object(out, indent, is_empty)


cdef class Arrays(Source):
    """`items` are all the array's values, whatever its offset."""

    cdef const int64_t[::1] ends
    cdef Source items

    def __cinit__(self, array, Source items not None, *_):
        self.ends, self.items = array.offsets.cast(pa.int64()).to_numpy(), items
        if self.length and self.ends[self.length] > items.length:
            raise ValueError("the items do not match the array")

    cdef int write_present(self, Py_ssize_t index, Bytes out, int indent) except -1:
        cdef Py_ssize_t item
        put_byte(out, c"[")
        for item in range(self.ends[index], self.ends[index + 1]):
            put(out, b",", item > self.ends[index])
            put(out, b" ", indent >= 0)
            self.items.write(item, out, indent)
        put(out, b" ", indent >= 0)
        return put_byte(out, c"]")


cdef class Maps(Arrays):
    cdef Texts keys

    def __cinit__(self, array, Source items not None, keys):
        self.keys = Texts(write(Strings(keys)))
        if self.keys.length != items.length:
            raise ValueError("the keys do not match the values")

    cdef int write_present(self, Py_ssize_t index, Bytes out, int indent) except -1:
        cdef Py_ssize_t first = self.ends[index], item
        put_byte(out, c"{")
        for item in range(first, self.ends[index + 1]):
            write_member(self.keys.at(item), self.items, item, out, indent, item == first)
        return close_object(out, indent, first == self.ends[index + 1])


def write(Source source not None, bint is_pretty=False):
    """A string for each value that is not null."""
    cdef Values texts = Values()
    cdef Py_ssize_t index
    for index in range(source.length):
        if source.valid[index]:
            source.write_present(index, texts.data, 0 if is_pretty else -1)
        end_string(texts, source.valid[index])
    return texts.as_strings(pa.string())
