"""Rows of Arrow arrays as lines of CSV."""

import pyarrow as pa

cimport cython
from cpython.bytearray cimport PyByteArray_AS_STRING
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcmp

from pyspk._native.bits cimport copy_bytes
from pyspk._native.digits cimport Span
from pyspk._native.float_text cimport MAX_TEXT, put_number, put_whole
from pyspk._native.sql.arrays cimport Strings, View, end_row, is_valid, put, room_for, text_at, view_of

cdef enum Kind:
    TEXT
    WHOLE
    SINGLE
    DOUBLE

cdef enum:  # what a byte means within a field
    NEEDS_QUOTES = 1
    STARTS_DELIMITER = 2

cdef struct Field:
    View view
    Kind kind

cdef dict KINDS = {pa.string(): TEXT, pa.int64(): WHOLE, pa.float32(): SINGLE, pa.float64(): DOUBLE}


cdef Span _span(bytes text):
    return Span(text, len(text))


@cython.final
cdef class LineWriter:
    cdef object kept  # what the spans point into
    cdef Span delimiter, null_text, empty_text, missing_text
    cdef Span replacements[256]  # of the bytes within quotes; one with no data stands for itself
    cdef uint8_t meanings[256]
    cdef int quote, comment
    cdef char written_quote
    cdef bint trims_start, trims_end, quotes_all, numbers_are_plain

    def __init__(
        self, *, bytes delimiter, bytes quote, bytes comment, bytes null_text, bytes empty_text, bytes missing_text,
        dict replacements, trims_start, trims_end, quotes_all, escapes_quotes, numbers_are_plain,
    ):
        """A null is `null_text`, which is quoted as any text is. Without that it is `missing_text`, as it stands."""
        self.kept = delimiter, null_text, empty_text, missing_text, [*replacements.values()]
        self.delimiter, self.empty_text, self.missing_text = _span(delimiter), _span(empty_text), _span(missing_text)
        if null_text is not None:
            self.null_text = _span(null_text)
        for byte, text in replacements.items():
            self.replacements[<uint8_t>ord(byte)] = _span(text)
        self.quote, self.written_quote, self.comment = ord(quote) if quote else -1, ord(quote or b"\0"), ord(comment)
        for byte in b"\r\n" + (quote if escapes_quotes else b""):
            self.meanings[<uint8_t>byte] |= NEEDS_QUOTES
        self.meanings[<uint8_t>self.delimiter.data[0]] |= STARTS_DELIMITER
        self.trims_start, self.trims_end = trims_start, trims_end
        self.quotes_all, self.numbers_are_plain = quotes_all, numbers_are_plain

    def lines(self, arrays):
        """Of one or more arrays of strings, whole numbers or floats."""
        arrays = [array.cast(pa.int64()) if pa.types.is_integer(array.type) else array for array in arrays]
        cdef Py_ssize_t row, at, width = len(arrays), rows = len(arrays[0])
        cdef bytearray table = bytearray(width * sizeof(Field))
        cdef Field* fields = <Field*>PyByteArray_AS_STRING(table)
        for at, array in enumerate(arrays):
            if len(array) != rows:
                raise ValueError("the arrays differ in length")
            fields[at] = Field(view_of(array), KINDS[array.type])
        cdef Strings out = Strings(rows, 8 * rows * width)
        with nogil:
            for row in range(rows):
                for at in range(width):
                    if at:
                        copy_bytes(room_for(out, self.delimiter.size), self.delimiter.data, self.delimiter.size)
                        out.size += self.delimiter.size
                    self._put_field(out, fields + at, row, at == 0)
                end_row(out, True)
        return out.finish()

    cdef inline int _put_field(self, Strings out, const Field* field, Py_ssize_t row, bint is_first) except -1 nogil:
        cdef char digits[MAX_TEXT]
        cdef Span text
        if not is_valid(&field.view, row):
            if self.null_text.data == NULL:
                return put(out, self.missing_text.data, self.missing_text.size)
            text = self.null_text
        elif field.kind == TEXT:
            text = text_at(&field.view, row)
        elif self.numbers_are_plain:
            out.size = _put_number(room_for(out, MAX_TEXT), field, row) - out.data
            return 0
        else:
            text.data, text.size = digits, _put_number(digits, field, row) - digits
        return self._put_text(out, text, is_first and text.size and text.data[0] == self.comment)

    cdef inline int _put_text(self, Strings out, Span text, bint is_remark) except -1 nogil:
        cdef Py_ssize_t at
        cdef const Span* replacement
        while self.trims_start and text.size and <uint8_t>text.data[0] <= 32:
            text.data, text.size = text.data + 1, text.size - 1
        while self.trims_end and text.size and <uint8_t>text.data[text.size - 1] <= 32:
            text.size -= 1
        if not text.size:
            return put(out, self.empty_text.data, self.empty_text.size)
        if not (self.quotes_all or is_remark or self._needs_quotes(text)):
            copy_bytes(room_for(out, text.size), text.data, text.size)
            out.size += text.size
            return 0
        put(out, &self.written_quote, 1)
        for at in range(text.size):
            replacement = &self.replacements[<uint8_t>text.data[at]]
            if replacement.data == NULL:
                put(out, text.data + at, 1)
            else:
                put(out, replacement.data, replacement.size)
        return put(out, &self.written_quote, 1)

    cdef inline bint _needs_quotes(self, Span text) noexcept nogil:
        cdef Py_ssize_t at, size = self.delimiter.size
        cdef uint8_t meaning
        for at in range(text.size):
            meaning = self.meanings[<uint8_t>text.data[at]]
            if meaning & NEEDS_QUOTES:
                return True
            if meaning and text.size - at >= size and memcmp(text.data + at, self.delimiter.data, size) == 0:
                return True
        return text.data[0] == self.quote


cdef inline char* _put_number(char* out, const Field* field, Py_ssize_t row) noexcept nogil:
    if field.kind == DOUBLE:
        return put_number(out, (<const double*>field.view.values)[row], False)
    if field.kind == SINGLE:
        return put_number(out, (<const float*>field.view.values)[row], True)
    cdef int64_t number = (<const int64_t*>field.view.values)[row]
    out[0] = c"-"
    return put_whole(out + 1, -<uint64_t>number, 1) if number < 0 else put_whole(out, number, 1)
