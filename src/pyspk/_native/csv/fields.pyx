"""A column of CSV fields as Arrow's buffers, read as Java reads numbers. A field that does not parse is null."""

from cpython.bytearray cimport PyByteArray_AS_STRING, PyByteArray_FromStringAndSize
from cpython.conversion cimport PyOS_string_to_double
from libc.math cimport INFINITY, NAN
from libc.stdint cimport INT32_MAX, INT32_MIN, INT64_MAX, int32_t, int64_t, uint64_t
from libc.stdlib cimport strtof
from libc.string cimport memchr, memcmp, memcpy

from pyspk._native.bits cimport copy_bytes
from pyspk._native.csv.tokens cimport Cell, Cells
from pyspk._native.digits cimport Digits, Span, int128, read_decimal, read_digits

cpdef enum Number:  # what the fields so far have all been
    NOTHING
    INT
    LONG
    DECIMAL
    DOUBLE
    OTHER

cdef double POWERS[23]
POWERS[:] = [float(10**power) for power in map(int, range(23))]


cdef inline bint _whole(Cell cell, int64_t* number) noexcept:
    cdef bint is_signed = cell.size > 0 and cell.data[0] in b"+-"
    cdef uint64_t size = 0
    cdef Py_ssize_t at
    for at in range(is_signed, cell.size):
        if <unsigned char>(cell.data[at] - c"0") > 9 or size > INT64_MAX // 10:
            return False
        size = 10 * size + (cell.data[at] - c"0")
    cdef bint is_negative = is_signed and cell.data[0] == c"-"
    number[0] = <int64_t>(0 - size if is_negative else size)
    return cell.size > is_signed and size <= <uint64_t>INT64_MAX + is_negative


cdef inline bint _is(const char* at, const char* end, const char* word, Py_ssize_t size) noexcept:
    return end - at == size and memcmp(at, word, size) == 0


cdef int _real(Cell cell, double* number) except -1:
    """With a null `number` it only checks."""
    cdef const char* start = cell.data
    cdef const char* end = start + cell.size
    while start < end and <unsigned char>start[0] <= c" ":
        start += 1
    while start < end and <unsigned char>(end - 1)[0] <= c" ":
        end -= 1
    cdef const char* digits = start + (start < end and start[0] in b"+-")
    cdef const char* at = digits
    cdef const char* point = NULL
    cdef uint64_t size = 0
    cdef double value
    while at < end:
        if <unsigned char>(at[0] - c"0") <= 9:
            size = 10 * size + (at[0] - c"0")
        elif at[0] == c"." and point == NULL:
            point = at
        else:
            break
        at += 1
    cdef Py_ssize_t count = at - digits - (point != NULL)
    if count == 0:
        if not (_is(digits, end, b"NaN", 3) or _is(digits, end, b"Infinity", 8)):
            return False
        value = NAN if digits[0] == c"N" else INFINITY
    elif at == end and count <= 15:  # both are exact, so the one division rounds rightly
        value = size / POWERS[end - point - 1 if point != NULL else 0]
    else:
        end -= at < end and (end - 1)[0] in b"dDfF"
        if not _is_exponent(at, end):
            return False
        value = 0 if number == NULL else PyOS_string_to_double(digits[:end - digits], NULL, NULL)
    if number != NULL:
        number[0] = -value if start[0] == c"-" else value
    return True


cdef inline bint _is_exponent(const char* at, const char* end) noexcept:
    """Or nothing."""
    if at == end:
        return True
    if at[0] not in b"eE":
        return False
    at += 1 + (end - at > 1 and at[1] in b"+-")
    cdef const char* first = at
    while at < end and c"0" <= at[0] <= c"9":
        at += 1
    return first < at == end


cdef inline int _real_or_word(Cell cell, dict words, double* number) except -1:
    if _real(cell, number):
        return True
    cdef bytes word = cell.data[:cell.size]
    if word in words and number != NULL:
        number[0] = words[word]
    return word in words


cdef class _Column:
    """Its values start as zeros, and as null."""

    cdef Cell* cells
    cdef Py_ssize_t rows
    cdef bytearray validity, values
    cdef char* bad

    def __init__(self, Cells cells not None, Py_ssize_t index, Py_ssize_t width, bytearray bad not None):
        if len(bad) != cells.rows:
            raise ValueError("there is one flag for each row")
        self.cells, self.rows, self.bad = cells.column(index), cells.rows, PyByteArray_AS_STRING(bad)
        self.validity, self.values = bytearray(cells.rows // 8 + 1), bytearray(width * cells.rows)

    cdef inline void mark(self, Py_ssize_t row, bint is_good) noexcept:
        PyByteArray_AS_STRING(self.validity)[row >> 3] |= is_good << (row & 7)
        self.bad[row] |= not is_good


def wholes(Cells cells, Py_ssize_t index, int bits, bytearray bad):
    """As int64, each within so many bits. Like the others, it flags a row that does not parse in `bad`."""
    cdef _Column column = _Column(cells, index, 8, bad)
    cdef int64_t* out = <int64_t*>PyByteArray_AS_STRING(column.values)
    cdef int64_t most = INT64_MAX >> (64 - bits)
    cdef Py_ssize_t row
    for row in range(column.rows):
        if column.cells[row].size >= 0:
            column.mark(row, _whole(column.cells[row], out + row) and -most - 1 <= out[row] <= most)
    return column.validity, column.values


def reals(Cells cells, Py_ssize_t index, dict words not None, bint is_single, bytearray bad):
    """As float64. `words` are other spellings, such as of infinity."""
    cdef _Column column = _Column(cells, index, 8, bad)
    cdef double* out = <double*>PyByteArray_AS_STRING(column.values)
    cdef Py_ssize_t row
    cdef Cell cell
    for row in range(column.rows):
        cell = column.cells[row]
        if cell.size >= 0:
            column.mark(row, _real_or_word(cell, words, out + row))
            if is_single and (<uint64_t*>out)[row] & 0x1fffffff == 0x10000000:  # it would be rounded twice
                out[row] = strtof(cell.data[:cell.size], NULL)
    return column.validity, column.values


def decimals(Cells cells, Py_ssize_t index, int precision, int scale, bytearray bad):
    cdef _Column column = _Column(cells, index, 16, bad)
    cdef int128 unscaled
    cdef Cell cell
    cdef Py_ssize_t row
    for row in range(column.rows):
        cell, unscaled = column.cells[row], 0
        if cell.size >= 0:
            column.mark(row, read_decimal(Span(cell.data, cell.size), precision, scale, &unscaled))
            memcpy(PyByteArray_AS_STRING(column.values) + 16 * row, &unscaled, 16)
    return column.validity, column.values


def strings(Cells cells not None, Py_ssize_t index):
    cdef Cell* column = cells.column(index)
    cdef Py_ssize_t row, total = 0
    for row in range(cells.rows):
        total += max(column[row].size, 0)
    if total > INT32_MAX:
        raise ValueError("a field is longer than 2 GiB")
    cdef bytearray validity = bytearray(cells.rows // 8 + 1), offsets = bytearray(4 * cells.rows + 4)
    cdef bytearray data = PyByteArray_FromStringAndSize(NULL, total)
    cdef char* valid = PyByteArray_AS_STRING(validity)
    cdef char* out = PyByteArray_AS_STRING(data)
    cdef int32_t* ends = <int32_t*>PyByteArray_AS_STRING(offsets)
    total = 0
    for row in range(cells.rows):
        if column[row].size >= 0:
            valid[row >> 3] |= 1 << (row & 7)
            copy_bytes(out + total, column[row].data, column[row].size)
            total += column[row].size
        ends[row + 1] = total
    return validity, offsets, data


cdef inline bint _is_whole_decimal(Cell cell, Digits* digits) noexcept:
    if memchr(cell.data, c",", cell.size) or not read_digits(Span(cell.data, cell.size), digits):
        return False
    return digits.scale == 0 and digits.count <= 38


def widest_number(Cells cells not None, Py_ssize_t index, dict words not None, Number kind, int precision):
    """Goes on from a kind, and for a decimal its precision, as Spark's inference does: never to a narrower one.

    It gives those, and whether any field was a number. Empty fields tell nothing.
    """
    cdef Cell* column = cells.column(index)
    cdef Py_ssize_t row
    cdef int64_t number = 0
    cdef Digits digits
    cdef Cell cell
    for row in range(cells.rows):
        cell = column[row]
        if cell.size <= 0:
            continue
        if kind <= LONG and _whole(cell, &number):
            kind = max(kind, INT if INT32_MIN <= number <= INT32_MAX else LONG)
        elif kind <= DECIMAL and _is_whole_decimal(cell, &digits):
            precision = max(precision, digits.count, 1, 10 if kind == INT else 20 if kind == LONG else 0)
            kind = DECIMAL
        elif _real_or_word(cell, words, NULL):
            kind = DOUBLE
        else:
            return OTHER, precision, kind != NOTHING
    return kind, precision, kind != NOTHING
