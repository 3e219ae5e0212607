"""A batch's byte form.

    batch    = uint64(offset of objects)  varint(rows)  column  objects
    column   = kind  values  [varint(count) ints(positions of odd rows)]
    ints     = varint(zigzag(least))  width  (value - least, in `width` bytes) for each row
    objects  = (varint(size) bytes) for a pickle and each of its buffers

The pickle is one list of all the classes and odd values, in the order that the columns need them,
so objects that were shared are shared again. Every row costs at least a bit, which lets the decoder
refuse a row count that the bytes cannot back before it allocates anything.
"""

cimport cython
from cpython.bytearray cimport PyByteArray_AS_STRING, PyByteArray_FromStringAndSize, PyByteArray_Resize
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from pyspk._native.bits cimport all_ascii, copy_bytes, prefetch
from pyspk._native.column cimport (
    BOOL, BYTES, FLOAT, INT, LIST, NONE, OBJECT, RECORD, STR, TUPLE, Column, Kind, Run, Text, floats, ints,
    items_of_runs, list_column, new_column, runs, texts, tuple_column,
)
from pyspk._native.grouped cimport ResultIterable

from pyspk._native.pickling import dump_objects, load_objects
from pyspk.errors import CorruptDataError

cdef enum:
    KIND_BITS = 0x0f
    HAS_ODD = 0x10
    HAS_CLASS = 0x20  # a group, a named tuple or a record
    MAX_DEPTH = 200
    PREFIX_BYTES = 8  # the offset of the objects


cdef bytearray encode(Column batch, Py_ssize_t headroom):
    """The batch's bytes, after `headroom` bytes that are the caller's to fill."""
    cdef Encoder encoder = Encoder()
    cdef const unsigned char[::1] view
    encoder.claim(headroom + PREFIX_BYTES)
    encoder.varint(batch.size)
    encoder.column(batch)
    cdef uint64_t objects_at = encoder.size - headroom
    memcpy(PyByteArray_AS_STRING(encoder.data) + headroom, &objects_at, PREFIX_BYTES)
    if encoder.objects:
        pickled, buffers = dump_objects(encoder.objects)
        for view in (pickled, *buffers):
            encoder.varint(view.shape[0])
            memcpy(encoder.claim(view.shape[0]), &view[0], view.shape[0])
    PyByteArray_Resize(encoder.data, encoder.size)
    return encoder.data


cdef Column decode(object data, Py_ssize_t start):
    """The batch in `data[start:]`. Its text stays in `data`, which must not change."""
    cdef const unsigned char[::1] view = data
    cdef uint64_t objects_at
    if view.shape[0] - start < PREFIX_BYTES:
        raise CorruptDataError("a batch is cut short")
    cdef const char* first = <const char*>&view[0]
    memcpy(&objects_at, first + start, PREFIX_BYTES)
    if not PREFIX_BYTES <= objects_at <= <uint64_t>(view.shape[0] - start):
        raise CorruptDataError("a batch is cut short")
    cdef Decoder decoder = Decoder()
    decoder.owners = [data]
    decoder.at, decoder.end = first + start + objects_at, first + view.shape[0]
    decoder.read_objects(data, first)
    decoder.at, decoder.end = first + start + PREFIX_BYTES, first + start + objects_at
    batch = decoder.column(decoder.varint(), 0)
    if decoder.at != decoder.end or decoder.objects_used != len(decoder.objects):
        raise CorruptDataError("a batch has bytes left over")
    return batch


def encode_batch(Column batch not None):
    return encode(batch, 0)


def decode_batch(bytes data not None):
    return decode(data, 0)


@cython.final
cdef class Encoder:
    cdef bytearray data
    cdef Py_ssize_t size
    cdef list objects

    def __cinit__(self):
        self.data = PyByteArray_FromStringAndSize(NULL, 256)
        self.objects = []

    cdef char* claim(self, Py_ssize_t size) except NULL:
        if self.size + size > len(self.data):
            PyByteArray_Resize(self.data, self.size + size + max(self.size // 2, size // 8))
        self.size += size
        return PyByteArray_AS_STRING(self.data) + self.size - size

    cdef int varint(self, uint64_t value) except -1:
        while value >= 0x80:
            self.claim(1)[0] = value | 0x80
            value >>= 7
        self.claim(1)[0] = value
        return 0

    cdef int integers(self, Column column) except -1:
        cdef const int64_t* values = ints(column)
        cdef Py_ssize_t i, count = column.size
        cdef int64_t least = values[0] if count else 0, most = least
        for i in range(count):
            least, most = min(least, values[i]), max(most, values[i])
        cdef uint64_t base = least, spread = <uint64_t>most - base
        cdef int width = 1 if spread >> 8 == 0 else 2 if spread >> 16 == 0 else 4 if spread >> 32 == 0 else 8
        self.varint(base << 1 ^ <uint64_t>(least >> 63))
        self.claim(1)[0] = width
        cdef char* out = self.claim(count * width)
        cdef uint64_t value
        if width == 1:
            for i in range(count):
                out[i] = <uint64_t>values[i] - base
        elif width == 2:
            for i in range(count):
                value = <uint64_t>values[i] - base
                memcpy(out + 2 * i, &value, 2)
        elif width == 4:
            for i in range(count):
                value = <uint64_t>values[i] - base
                memcpy(out + 4 * i, &value, 4)
        else:
            for i in range(count):
                value = <uint64_t>values[i] - base
                memcpy(out + 8 * i, &value, 8)
        return 0

    cdef int column(self, Column column) except -1:
        cdef Kind kind = OBJECT if column.size and column.odd_count == column.size else column.kind
        cdef bint has_odd = kind != OBJECT and column.odd_count > 0
        cdef bint has_class = LIST <= kind < OBJECT and column.cls is not tuple and column.cls is not list
        self.claim(1)[0] = kind | (HAS_ODD if has_odd else 0) | (HAS_CLASS if has_class else 0)
        if kind == BOOL or kind == INT:
            self.integers(column)
        elif kind == FLOAT:
            if column.size:
                memcpy(self.claim(8 * column.size), floats(column), 8 * column.size)
        elif kind == STR or kind == BYTES:
            self.text(column)
        elif kind == LIST:
            self.lists(column)
        elif kind == NONE or kind == OBJECT or not column.children:
            if kind == TUPLE or kind == RECORD:
                self.compound(column, has_class)
            memset(self.claim((column.size + 7) // 8), 0, (column.size + 7) // 8)
        else:
            self.compound(column, has_class)
        if column.odd_count:
            self.odd_rows(column, has_odd)
        return 0

    cdef int text(self, Column column) except -1:
        cdef Column sizes = new_column(INT, column.size)
        cdef const Text* rows = texts(column)
        cdef Py_ssize_t i, total = 0
        for i in range(column.size):
            ints(sizes)[i] = rows[i].size
            total += rows[i].size
        self.integers(sizes)
        cdef char* out = self.claim(total)
        for i in range(column.size):
            if i + 16 < column.size:
                prefetch(rows[i + 16].data)
            copy_bytes(out, rows[i].data, rows[i].size)
            out += rows[i].size
        return 0

    cdef int lists(self, Column column) except -1:
        cdef Column sizes = new_column(INT, column.size)
        cdef Column items = items_of_runs(runs(column), column.size)
        cdef Py_ssize_t i
        for i in range(column.size):
            ints(sizes)[i] = runs(column)[i].size
        self.integers(sizes)
        return self.column((<Column>column.children[0]).gather(ints(items), items.size))

    cdef int compound(self, Column column, bint has_class) except -1:
        if has_class:
            self.objects.append((column.cls, column.fields))
        self.varint(len(column.children))
        for child in column.children:
            self.column(child)
        return 0

    cdef int odd_rows(self, Column column, bint with_positions) except -1:
        cdef Column positions = new_column(INT, column.odd_count)
        cdef Py_ssize_t row, count = 0
        for row in range(column.size):
            if column.odd[row] != NULL:
                self.objects.append(<object>column.odd[row])
                ints(positions)[count] = row
                count += 1
        if with_positions:
            self.varint(count)
            self.integers(positions)
        return 0


@cython.final
cdef class Decoder:
    cdef const char* at
    cdef const char* end
    cdef list owners
    cdef list objects
    cdef Py_ssize_t objects_used

    cdef const char* take(self, uint64_t size) except NULL:
        if size > <uint64_t>(self.end - self.at):
            raise CorruptDataError("a batch is cut short")
        self.at += size
        return self.at - size

    cdef uint64_t varint(self) except? 0:
        cdef uint64_t value = 0, byte
        cdef int shift
        for shift in range(0, 64, 7):
            byte = <uint8_t>self.take(1)[0]
            value |= (byte & 0x7f) << shift
            if byte < 0x80:
                return value
        raise CorruptDataError("a batch holds an endless number")

    cdef int read_objects(self, object data, const char* first) except -1:
        cdef Py_ssize_t size, start
        parts = []
        while self.at != self.end:
            size = self.varint()
            start = self.take(size) - first
            parts.append(memoryview(data)[start:start + size])
        # Copies are aligned and writable, and do not keep the whole batch alive.
        objects = load_objects(parts[0], [bytearray(part) for part in parts[1:]]) if parts else []
        if type(objects) is not list:
            raise CorruptDataError("a batch's objects are not a list")
        self.objects = objects
        return 0

    cdef object next_object(self):
        if self.objects_used == len(self.objects):
            raise CorruptDataError("a batch lacks some of its objects")
        self.objects_used += 1
        return self.objects[self.objects_used - 1]

    cdef Column integers(self, Py_ssize_t count):
        cdef uint64_t zigzag = self.varint(), base = zigzag >> 1 ^ -(zigzag & 1), wide
        cdef int width = self.take(1)[0]
        cdef uint32_t middle
        cdef uint16_t narrow
        cdef Py_ssize_t i
        if width not in (1, 2, 4, 8):
            raise CorruptDataError("a batch holds numbers of no known width")
        cdef const char* data = self.take(count * width)
        cdef Column column = new_column(INT, count)
        cdef int64_t* values = ints(column)
        if width == 1:
            for i in range(count):
                values[i] = base + <uint8_t>data[i]
        elif width == 2:
            for i in range(count):
                memcpy(&narrow, data + 2 * i, 2)
                values[i] = base + narrow
        elif width == 4:
            for i in range(count):
                memcpy(&middle, data + 4 * i, 4)
                values[i] = base + middle
        else:
            for i in range(count):
                memcpy(&wide, data + 8 * i, 8)
                values[i] = base + wide
        return column

    cdef Py_ssize_t total_of(self, Column sizes, int64_t most) except -1:
        cdef Py_ssize_t i, total = 0
        for i in range(sizes.size):
            if not 0 <= ints(sizes)[i] <= most - total:
                raise CorruptDataError("a batch holds lengths beyond its end")
            total += ints(sizes)[i]
        return total

    cdef Column column(self, uint64_t rows, int depth):
        cdef Column column
        cdef Py_ssize_t i
        cdef uint8_t tag = self.take(1)[0]
        cdef Kind kind = <Kind>(tag & KIND_BITS)
        if kind > OBJECT or depth > MAX_DEPTH or rows > 8 * <uint64_t>(self.end - self.at):
            raise CorruptDataError("a batch holds a column that cannot be")
        if kind == BOOL or kind == INT:
            column = self.integers(rows)
            column.kind = kind
            if kind == BOOL:
                for i in range(column.size):
                    ints(column)[i] &= 1
        elif kind == FLOAT:
            data = self.take(8 * rows)
            column = new_column(FLOAT, rows)
            if rows:
                memcpy(floats(column), data, 8 * rows)
        elif kind == STR or kind == BYTES:
            column = self.text(kind, rows)
        elif kind == LIST:
            column = self.lists(ResultIterable if tag & HAS_CLASS else list, rows, depth)
        elif kind == TUPLE or kind == RECORD:
            column = self.compound(kind, tag & HAS_CLASS, rows, depth)
        else:
            self.take((rows + 7) // 8)
            column = new_column(kind, rows)
        if kind == OBJECT:
            for i in range(column.size):
                value = self.next_object()
                column.set_odd(i, <PyObject*>value)
        elif tag & HAS_ODD:
            self.odd_rows(column)
        return column

    cdef Column text(self, Kind kind, Py_ssize_t rows):
        cdef Column sizes = self.integers(rows)
        cdef Py_ssize_t i, size, total = self.total_of(sizes, self.end - self.at)
        cdef const char* data = self.take(total)
        cdef bint ascii = kind == STR and all_ascii(data, total)
        cdef Column column = new_column(kind, rows)
        column.owners = self.owners
        for i in range(rows):
            size = ints(sizes)[i]
            texts(column)[i] = Text(data, size, ascii or (kind == STR and all_ascii(data, size)))
            data += size
        return column

    cdef Column lists(self, object cls, Py_ssize_t rows, int depth):
        cdef Column sizes = self.integers(rows)
        cdef Column items = self.column(self.total_of(sizes, 8 * (self.end - self.at)), depth + 1)
        cdef Column column = list_column(cls, items, rows)
        cdef Py_ssize_t i, start = 0
        for i in range(rows):
            runs(column)[i] = Run(start, ints(sizes)[i])
            start += ints(sizes)[i]
        return column

    cdef Column compound(self, Kind kind, bint has_class, Py_ssize_t rows, int depth):
        described = self.next_object() if has_class else (tuple, None)
        cdef uint64_t width = self.varint()
        if width > <uint64_t>(self.end - self.at) or not _describes(described, kind, width):
            raise CorruptDataError("a batch holds a class that does not match its fields")
        cdef Column column = tuple_column([self.column(rows, depth + 1) for _ in range(width)], rows)
        column.kind = kind
        column.cls, column.fields = described
        if width == 0:
            self.take((rows + 7) // 8)
        return column

    cdef int odd_rows(self, Column column) except -1:
        cdef uint64_t count = self.varint()
        cdef Py_ssize_t i
        if count > <uint64_t>column.size:
            raise CorruptDataError("a batch has more odd rows than rows")
        cdef Column positions = self.integers(count)
        for i in range(positions.size):
            if not 0 <= ints(positions)[i] < column.size:
                raise CorruptDataError("a batch has an odd row beyond its end")
            value = self.next_object()
            column.set_odd(ints(positions)[i], <PyObject*>value)
        return 0


cdef bint _describes(object described, Kind kind, uint64_t width) except -1:
    if type(described) is not tuple or len(described) != 2 or not isinstance(described[0], type):
        return False
    cls, fields = described
    if kind == TUPLE:
        return fields is None and issubclass(cls, tuple)
    return type(fields) is tuple and <uint64_t>len(fields) == width
