"""Bytes and numbers in other bases. What a kernel leaves null is for its caller to deal with."""

import pyarrow as pa

from libc.stdint cimport UINT64_MAX, uint8_t, uint64_t

from pyspk._native.digits cimport Span
from pyspk._native.sql.arrays cimport Strings, View, end_row, is_valid, put, room_for, text_at, view_of

cdef const char* BASE32 = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"
cdef const char* DIGITS = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"


def to_base32(array):
    cdef View values = view_of(array)
    cdef Strings out = Strings(values.length, 2 * array.nbytes)
    cdef Py_ssize_t row, start, at
    cdef Span value
    cdef uint64_t group
    cdef char* written
    with nogil:
        for row in range(values.length):
            value = text_at(&values, row)
            for start in range(0, value.size, 5):
                group, written = 0, room_for(out, 8)
                for at in range(start, start + 5):
                    group = group << 8 | (<uint8_t>value.data[at] if at < value.size else 0)
                for at in range(8):
                    written[at] = BASE32[group >> 35 - 5 * at & 31] if 5 * at < 8 * (value.size - start) else c"="
                out.size += 8
            end_row(out, is_valid(&values, row))
    return out.finish()


def from_base32(array):
    """Not where one digit is left over."""
    cdef View texts = view_of(array)
    cdef Strings out = Strings(texts.length, array.nbytes)
    cdef Py_ssize_t row, at, digits
    cdef Span text
    cdef uint64_t bits
    cdef char letter, byte
    with nogil:
        for row in range(texts.length):
            text, bits, digits = text_at(&texts, row), 0, 0
            for at in range(text.size):
                letter = text.data[at]
                if letter == c"=":
                    break
                if c"a" <= letter | 0x20 <= c"z" or c"2" <= letter <= c"7":
                    bits = bits << 5 | (letter - c"2" + 26 if letter <= c"7" else (letter | 0x20) - c"a")
                    digits += 1
                    if 5 * digits % 8 < 5:
                        byte = <char>(bits >> 5 * digits % 8)
                        put(out, &byte, 1)
            end_row(out, is_valid(&texts, row) and digits % 8 != 1)
    return out.finish().view(pa.binary())


cdef bint _read(Span text, uint64_t base, uint64_t* number) noexcept nogil:
    cdef Py_ssize_t at
    cdef uint64_t digit
    number[0] = 0
    for at in range(text.size):
        if c"0" <= text.data[at] <= c"9":
            digit = text.data[at] - c"0"
        elif c"a" <= text.data[at] | 0x20 <= c"z":
            digit = (text.data[at] | 0x20) - c"a" + 10
        else:
            return False
        if digit >= base or number[0] > (UINT64_MAX - digit) // base:
            return False
        number[0] = number[0] * base + digit
    return text.size > 0


def converted(uint64_t source, uint64_t target, array):
    """For digits alone, of a number that fits in 64 bits."""
    cdef View texts = view_of(array)
    cdef Strings out = Strings(texts.length, array.nbytes)
    cdef Py_ssize_t row, start
    cdef uint64_t number
    cdef char digits[64]
    cdef bint is_plain
    if not (2 <= source <= 36 and 2 <= target <= 36):
        raise ValueError("a base is from 2 to 36")
    with nogil:
        for row in range(texts.length):
            is_plain, start = is_valid(&texts, row) and _read(text_at(&texts, row), source, &number), 64
            while is_plain and (number or start == 64):
                start -= 1
                digits[start], number = DIGITS[number % target], number // target
            put(out, digits + start, 64 - start)
            end_row(out, is_plain)
    return out.finish()
