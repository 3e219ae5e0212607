"""Cuts CSV text into records and fields, with the leniency of Spark's parser towards stray quotes and escapes."""

cimport cython
from cpython.bytearray cimport PyByteArray_AS_STRING, PyByteArray_FromStringAndSize
from libc.stdint cimport int32_t
from libc.string cimport memchr, memcmp, memcpy, memmove

from pyspk._native.bits cimport find_either, same_bytes

cdef enum Stray:  # what a quote in the middle of a quoted field does
    STOP_AT_DELIMITER
    STOP_AT_CLOSING_QUOTE
    SKIP_VALUE
    RAISE_ERROR

STRAY_RULES = ("STOP_AT_DELIMITER", "STOP_AT_CLOSING_QUOTE", "SKIP_VALUE", "RAISE_ERROR")

cdef enum:
    NONE = -1  # for a character that is not set
    NEWLINE = 10
    SPACE = 32


class StrayQuoteError(Exception):
    """Its argument is the text from the field on."""


@cython.final
cdef class Cells:
    cdef Cell* column(self, Py_ssize_t index) except NULL:
        if not 0 <= index < self.columns:
            raise IndexError(index)
        return self.cells + index * self.rows


@cython.final
cdef class Tokenizer:
    cdef bytes delimiter, null_text, empty_text
    cdef int first, quote, escape, escape_escape, comment  # `first` is the delimiter's
    cdef Py_ssize_t delimiter_size
    cdef bint trims_start, trims_end
    cdef Stray stray
    cdef const unsigned char* at
    cdef const unsigned char* end
    cdef char* out  # where unescaped text goes; never more than twice the bytes that were read

    def __init__(
        self, bytes delimiter not None, quote, escape, escape_escape, comment, trims_start, trims_end, stray,
        bytes null_text not None, bytes empty_text not None,
    ):
        """Each character is one byte, or none."""
        self.delimiter, self.delimiter_size, self.first = delimiter, len(delimiter), list(delimiter)[0]
        self.quote, self.escape, self.escape_escape, self.comment = [
            ord(each) if each else NONE for each in (quote, escape, escape_escape, comment)
        ]
        self.trims_start, self.trims_end, self.stray = trims_start, trims_end, STRAY_RULES.index(stray)
        self.null_text, self.empty_text = null_text, empty_text

    def cells(self, const int32_t[::1] offsets, const unsigned char[::1] data, list wanted not None):
        """The fields at the wanted positions, which ascend, of the records in an Arrow array of strings."""
        cdef Cells result = Cells.__new__(Cells)
        cdef Py_ssize_t row, rows = offsets.shape[0] - 1, columns = len(wanted), width, slot
        cdef bytearray table = _room(rows * columns * sizeof(Cell) + 1), unescaped = _room(2 * data.shape[0] + 2)
        cdef bytearray order = _room((columns + 1) * sizeof(Py_ssize_t))
        cdef Py_ssize_t* positions = <Py_ssize_t*>PyByteArray_AS_STRING(order)
        cdef Cell* cells = <Cell*>PyByteArray_AS_STRING(table)
        cdef Cell cell
        # Most fields need none of the options, and are found here with everything in registers.
        cdef bint is_plain = self.delimiter_size == 1 and not self.trims_start and not self.trims_end
        cdef int quote = self.quote, first = self.first, null_size = len(self.null_text)
        cdef const char* null_text = self.null_text
        cdef const unsigned char* at
        cdef const unsigned char* start
        cdef const unsigned char* end
        for slot in range(columns + 1):
            positions[slot] = wanted[slot] if slot < columns else -1
        result.rows, result.columns, result.widths = rows, columns, _room(4 * rows)
        result.cells, result.owners = cells, [table, unescaped, data, self]
        self.out = PyByteArray_AS_STRING(unescaped)
        for row in range(rows):
            if not 0 <= offsets[row] <= offsets[row + 1] <= data.shape[0]:
                raise ValueError("the offsets lie outside the data")
            at, end, width, slot = &data[0] + offsets[row], &data[0] + offsets[row + 1], 0, 0
            self.end = end
            while True:
                if is_plain and at < end and at[0] != quote:
                    start, at = at, _find(at, end, first, NEWLINE)
                    cell = Cell(<const char*>start, at - start or -1)
                else:
                    self.at = at
                    self._field(&cell)
                    at = self.at
                if width == positions[slot]:
                    if cell.size == null_size and same_bytes(cell.data, null_text, null_size):
                        cell.size = -1
                    cells[slot * rows + row] = cell
                    slot += 1
                width += 1
                if at == end or at[0] != first:
                    break
                at += self.delimiter_size
            (<int32_t*>PyByteArray_AS_STRING(result.widths))[row] = width
            for slot in range(slot, columns):
                cells[slot * rows + row] = Cell(NULL, -1)
        return result

    def records(self, bytes text not None, bint is_last):
        """Of text whose quoted fields may span lines: `(count, offsets, data)`, and how many bytes those took.

        Comments and empty lines are left out.
        """
        cdef const unsigned char* start = text
        cdef const unsigned char* record = start
        cdef bytearray offsets = _room(4 * (len(text) // 2 + 3)), data = _room(len(text))
        cdef bytearray unescaped = _room(2 * len(text) + 2)
        cdef int32_t* ends = <int32_t*>PyByteArray_AS_STRING(offsets)
        cdef Py_ssize_t count = 0
        cdef Cell cell
        if len(text) >= 2**31 - 1:
            raise ValueError("a record is longer than 2 GiB; a quote may not be closed")
        ends[0], self.end, self.out = 0, start + len(text), PyByteArray_AS_STRING(unescaped)
        while record < self.end:
            self.at = record
            if record[0] == self.comment:
                self.at = <const unsigned char*>memchr(record, NEWLINE, self.end - record) or self.end
            else:
                self._field(&cell)
                while self._passes_delimiter():
                    self._field(&cell)
            if self.at == self.end and not is_last:
                break
            if self.at > record and record[0] != self.comment:
                memcpy(PyByteArray_AS_STRING(data) + ends[count], record, self.at - record)
                ends[count + 1] = ends[count] + (self.at - record)
                count += 1
            record = self.at + (self.at < self.end)
        return (count, offsets, data), record - start

    cdef inline bint _is_at_delimiter(self) noexcept:
        cdef Py_ssize_t size = self.delimiter_size
        return self.at[0] == self.first and (
            size == 1 or (self.end - self.at >= size and memcmp(self.at, <char*>self.delimiter, size) == 0)
        )

    cdef inline bint _ends_field(self) noexcept:
        return self.at == self.end or self.at[0] == NEWLINE or self._is_at_delimiter()

    cdef inline bint _passes_delimiter(self) noexcept:
        if self.at == self.end or not self._is_at_delimiter():
            return False
        self.at += self.delimiter_size
        return True

    cdef inline void _skip_to_delimiter(self) noexcept:
        while True:
            self.at = _find(self.at, self.end, self.first, NEWLINE)
            if self._ends_field():
                return
            self.at += 1

    cdef inline int _field(self, Cell* cell) except -1:
        """Read up to the delimiter or the end of the record."""
        cdef const unsigned char* start
        while self.trims_start and not self._ends_field() and self.at[0] <= SPACE and self.at[0] != self.quote:
            self.at += 1
        start = self.at
        if start < self.end and start[0] == self.quote and not self._is_at_delimiter():
            self._quoted(cell)
            if cell.size == 0:
                cell[0] = Cell(self.empty_text, len(self.empty_text))
            return 0
        self._skip_to_delimiter()
        cell[0] = Cell(<const char*>start, self.at - start)
        self._trim(cell)
        if cell.size == 0:
            cell.size = -1
        return 0

    cdef inline void _trim(self, Cell* cell) noexcept:
        while self.trims_end and cell.size and <unsigned char>cell.data[cell.size - 1] <= SPACE:
            cell.size -= 1

    cdef inline int _quoted(self, Cell* cell) except -1:
        cdef const unsigned char* start = self.at + 1
        cdef const unsigned char* at = _find(start, self.end, self.quote, self.escape)
        if self.escape_escape not in (self.escape, NONE):
            at = _find(start, at, self.escape_escape, self.escape_escape)
        if at < self.end and at[0] == self.quote:
            self.at = at + 1
            if self._ends_field():
                cell[0] = Cell(<const char*>start, at - start)
                return 0
        self.at = start
        return self._unescaped(cell)

    cdef inline void _put(self, int character) noexcept:
        self.out[0] = character
        self.out += 1

    cdef int _unescaped(self, Cell* cell) except -1:
        """A quoted field with quotes or escapes in it. `held` is one that was read and whose meaning is not known."""
        cdef char* start = self.out
        cdef const unsigned char* field = self.at - 1
        cdef const unsigned char* blanks
        cdef int character, held = NONE
        cdef bint is_quote, has_stray = False, is_skipped = False
        if self.at == self.end:
            self._put(self.quote)
        while self.at < self.end:
            character, is_quote = self.at[0], held == self.quote
            if is_quote and (character <= SPACE or self._is_at_delimiter()):
                blanks = self.at
                while not self._ends_field() and self.at[0] <= SPACE:
                    self.at += 1
                if self._ends_field():
                    break
                self._put(self.quote)
                self._copy(blanks)
                if self.stray != STOP_AT_CLOSING_QUOTE:
                    return self._with_stray_quote(cell, start, field)
                held = NONE
                continue
            if character != self.quote and character != self.escape:
                if held != NONE and (is_quote or held == self.escape):
                    self._put(held)
                if is_quote and self.stray != STOP_AT_CLOSING_QUOTE:
                    return self._with_stray_quote(cell, start, field)
                has_stray |= is_quote
                held = character if character == self.escape_escape else NONE
                if held == NONE:
                    self._put(character)
                self.at += 1
                continue
            if is_quote and character != self.quote:
                held, is_skipped = NONE, self.stray == SKIP_VALUE
                self._with_stray_escape(start, field)
            else:
                held = self._escaped(held, character)
                self.at += 1
            if has_stray and self._ends_field():
                break
        cell[0] = Cell(start, -1 if is_skipped and self.out == start else self.out - start)
        return 0

    cdef inline int _escaped(self, int held, int character) noexcept:
        """Write what a quote or an escape means after the held character, and give the next to hold."""
        if held == NONE:
            return character
        if held == (self.escape if character == self.quote else self.escape_escape):
            self._put(character)
            return NONE
        if held == self.quote or held == self.escape:
            self._put(held)
        return character

    cdef inline void _copy(self, const unsigned char* start) noexcept:
        memcpy(self.out, start, self.at - start)
        self.out += self.at - start

    cdef int _with_stray_quote(self, Cell* cell, char* start, const unsigned char* field) except -1:
        """The field turns out not to be quoted: it gets its first quote back, and ends at the next delimiter."""
        cdef const unsigned char* rest = self.at
        self._skip_to_delimiter()
        if self.stray == RAISE_ERROR:
            raise StrayQuoteError(field[:self.at - field].decode(errors="replace"))
        memmove(start + 1, start, self.out - start)
        start[0] = self.quote
        self.out += 1
        self._copy(rest)
        cell[0] = Cell(start, -1 if self.stray == SKIP_VALUE else self.out - start)
        if cell.size > 0:
            self._trim(cell)
        return 0

    cdef int _with_stray_escape(self, char* start, const unsigned char* field) except -1:
        """For each quote that an escape follows, Spark reads on to the next delimiter, and drops that."""
        cdef int held = self.quote
        cdef Py_ssize_t to_drop = 0
        if self.stray == RAISE_ERROR:
            raise StrayQuoteError(field[:self.at - field].decode(errors="replace"))
        while self.at < self.end and (to_drop or held != NONE):
            if self._ends_field():
                self.at += 1 if self.at[0] == NEWLINE else self.delimiter_size
                to_drop, held = to_drop - 1, NONE
                continue
            if held == self.quote and self.at[0] != self.quote:
                self._put(self.quote)
                self._put(self.at[0])
                to_drop, held = to_drop + (self.at[0] == self.escape), NONE
            elif self.at[0] == self.quote or self.at[0] == self.escape:
                held = self._escaped(held, self.at[0])
            else:
                self._put(self.at[0])
                held = NONE
            self.at += 1
        if self.stray == SKIP_VALUE:
            self.out = start
        return 0


cdef bytearray _room(Py_ssize_t size):
    return PyByteArray_FromStringAndSize(NULL, size)


cdef inline const unsigned char* _find(const unsigned char* at, const unsigned char* end, int a, int b) noexcept:
    return <const unsigned char*>find_either(<const char*>at, <const char*>end, a, b)
