"""The kernel of `datetime.strptime`, for texts in which each field has all its digits."""

from cpython.datetime cimport datetime_new, import_datetime
from cpython.object cimport PyObject
from libc.stdint cimport uint8_t
from libc.string cimport memcmp

from pyspk._native.column cimport OBJECT, STR, Column, Text, new_column, texts
from pyspk._native.kernels.state cimport FAST, EvalState, defer

import_datetime()

DIRECTIVES = "YymbdHMS"


cdef inline int _number(const char* at, int digits) noexcept:
    cdef int place, number = 0
    for place in range(digits):
        if not c"0" <= at[place] <= c"9":
            return -1
        number = 10 * number + at[place] - c"0"
    return number


cdef object _parsed(const Text* text, const uint8_t[::1] format, const char* months):
    cdef int fields[6]
    cdef Py_ssize_t place = 0, at = 0
    cdef int number, width
    cdef uint8_t letter
    fields[:] = [1900, 1, 1, 0, 0, 0]
    while place < format.shape[0]:
        letter = format[place + 1] if format[place] == c"%" and place + 1 < format.shape[0] else 0
        width = 1 if letter == 0 else 4 if letter == c"Y" else 3 if letter == c"b" else 2
        if text.size - at < width:
            return None
        if letter == 0:
            number = 0 if <uint8_t>text.data[at] == format[place] else -1
        elif letter == c"b":
            number = 12
            while number and memcmp(text.data + at, months + 3 * number - 3, 3):
                number -= 1
        else:
            number = _number(text.data + at, width)
        if number < 0:
            return None
        if letter in b"Yy":
            fields[0] = number if letter == c"Y" else number + (2000 if number < 69 else 1900)
        elif letter in b"mbd":
            fields[2 if letter == c"d" else 1] = number
        elif letter:
            fields[3 if letter == c"H" else 4 if letter == c"M" else 5] = number
        place, at = place + 1 + (letter != 0), at + width
    if at < text.size:
        return None
    try:
        return datetime_new(fields[0], fields[1], fields[2], fields[3], fields[4], fields[5], 0, None)
    except ValueError:
        return None


def parse(const uint8_t[::1] format, bytes months not None, EvalState frame, Column values):
    """The format has only `DIRECTIVES`. `months` has three bytes for each."""
    if values.kind != STR or len(months) != 36:
        return None
    cdef Column result = new_column(OBJECT, frame.size)
    cdef Py_ssize_t row
    for row in range(frame.size):
        moment = _parsed(texts(values) + row, format, months) if frame.todo[row] == FAST else None
        result.set_odd(row, <PyObject*>moment)
        if moment is None and frame.todo[row] == FAST:
            defer(frame, row)
    return result
