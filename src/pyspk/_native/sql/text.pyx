"""Functions of text. One that is for ASCII alone gives null for any other text, which its caller then deals with."""

import pyarrow as pa

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.stdlib cimport free, malloc
from libc.string cimport memset

from pyspk._native.bits cimport all_ascii
from pyspk._native.digits cimport Span
from pyspk._native.sql.arrays cimport (
    Fixed, Strings, View, end_row, is_valid, next_point, room_for, set_bit, text_at, view_of,
)

cdef enum:
    MAX_JARO_BYTES = 256

DROPPED = 0xff  # in a table of `translated`; UTF-8 has no such byte
cdef uint32_t CRC_TABLE[256]


cdef void _fill_crc_table() noexcept:
    cdef uint32_t byte, rest
    for byte in range(256):
        rest = byte
        for _ in range(8):
            rest = rest >> 1 ^ (0xedb88320U if rest & 1 else 0)
        CRC_TABLE[byte] = rest


_fill_crc_table()


cdef inline bint _is_ascii(const View* texts, Py_ssize_t row) noexcept nogil:
    return is_valid(texts, row) and all_ascii(text_at(texts, row).data, text_at(texts, row).size)


def crc32(array):
    cdef View texts = view_of(array)
    cdef Fixed out = Fixed(pa.int64(), texts.length)
    cdef Py_ssize_t row, at
    cdef Span text
    cdef uint32_t rest
    with nogil:
        for row in range(texts.length):
            if is_valid(&texts, row):
                text, rest = text_at(&texts, row), 0xffffffffU
                for at in range(text.size):
                    rest = rest >> 8 ^ CRC_TABLE[<uint8_t>(rest ^ text.data[at])]
                (<int64_t*>out.values)[row] = <uint32_t>~rest
                set_bit(out.validity, row)
    return out.finish()


def capitalized(array):
    """For ASCII."""
    cdef View texts = view_of(array)
    cdef Strings out = Strings(texts.length, array.nbytes)
    cdef Py_ssize_t row, at
    cdef Span text
    cdef char* written
    with nogil:
        for row in range(texts.length):
            text = text_at(&texts, row)
            written = room_for(out, text.size)
            for at in range(text.size):
                written[at] = text.data[at]
                if c"a" <= written[at] | 0x20 <= c"z":
                    written[at] = written[at] | 0x20 if at and text.data[at - 1] != c" " else written[at] & ~0x20
            out.size += text.size
            end_row(out, _is_ascii(&texts, row))
    return out.finish()


def translated(const uint8_t[::1] table, bint only_ascii, array):
    """Each byte as the table has it."""
    cdef View texts = view_of(array)
    cdef Strings out = Strings(texts.length, array.nbytes)
    cdef Py_ssize_t row, at
    cdef Span text
    cdef uint8_t* written
    if table.shape[0] != 256:
        raise ValueError("a table has an entry for each byte")
    with nogil:
        for row in range(texts.length):
            text = text_at(&texts, row)
            written = <uint8_t*>room_for(out, text.size)
            for at in range(text.size):
                written[0] = table[<uint8_t>text.data[at]]
                written += written[0] != 0xff
            out.size = <char*>written - out.data
            end_row(out, _is_ascii(&texts, row) if only_ascii else is_valid(&texts, row))
    return out.finish()


def soundex(const uint8_t[::1] sounds, array):
    """For text that starts with a letter of ASCII. `sounds` has each byte's digit, or `-` to pass it over."""
    cdef View texts = view_of(array)
    cdef Strings out = Strings(texts.length, 4 * texts.length)
    cdef Py_ssize_t row, at, count
    cdef Span text
    cdef char* code
    cdef char sound, last
    if sounds.shape[0] != 256:
        raise ValueError("a table has an entry for each byte")
    with nogil:
        for row in range(texts.length):
            text = text_at(&texts, row)
            if not (is_valid(&texts, row) and text.size and c"a" <= text.data[0] | 0x20 <= c"z"):
                end_row(out, False)
                continue
            code, count, last = room_for(out, 4), 1, sounds[<uint8_t>text.data[0]]
            memset(code, c"0", 4)
            code[0] = text.data[0] & ~0x20
            for at in range(1, text.size):
                sound = sounds[<uint8_t>text.data[at]]
                if sound != c"-":
                    if sound != c"0" and sound != last and count < 4:
                        code[count], count = sound, count + 1
                    last = sound
            out.size += 4
            end_row(out, True)
    return out.finish()


def pass_luhn(array):
    """For ASCII."""
    cdef View texts = view_of(array)
    cdef Fixed out = Fixed(pa.bool_(), texts.length)
    cdef Py_ssize_t row, at, total
    cdef Span text
    cdef int digit
    cdef bint has_only_digits
    with nogil:
        for row in range(texts.length):
            text, total = text_at(&texts, row), 0
            has_only_digits = text.size > 0
            for at in range(text.size):
                has_only_digits &= c"0" <= text.data[at] <= c"9"
                digit = (text.data[at] & 0xf) << (text.size - 1 - at) % 2
                total += digit // 10 + digit % 10
            if has_only_digits and total % 10 == 0:
                set_bit(<uint8_t*>out.values, row)
            if _is_ascii(&texts, row):
                set_bit(out.validity, row)
    return out.finish()


cdef int32_t _edit_distance(Span first, Span second, int32_t* room) noexcept nogil:
    """`room` has two entries for each byte of the second, and one more."""
    cdef int32_t* letters = room + second.size + 1
    cdef const char* at = second.data
    cdef int32_t column, count = 0, letter, diagonal
    while at < second.data + second.size:
        letters[count] = next_point(&at, second.data + second.size)
        count += 1
    for column in range(count + 1):
        room[column] = column
    at = first.data
    while at < first.data + first.size:
        letter, diagonal = next_point(&at, first.data + first.size), room[0]
        room[0] += 1
        for column in range(count):
            diagonal, room[column + 1] = room[column + 1], min(
                min(room[column], room[column + 1]) + 1, diagonal + (letter != letters[column])
            )
    return room[count]


def edit_distances(left, right):
    cdef View firsts = view_of(left), seconds = view_of(right)
    cdef Fixed out = Fixed(pa.int32(), min(firsts.length, seconds.length))
    cdef Py_ssize_t row, longest = 0
    for row in range(out.length):
        longest = max(longest, text_at(&seconds, row).size)
    cdef int32_t* room = <int32_t*>malloc(8 * longest + 4)
    if room == NULL:
        raise MemoryError
    with nogil:
        for row in range(out.length):
            if is_valid(&firsts, row) and is_valid(&seconds, row):
                (<int32_t*>out.values)[row] = _edit_distance(text_at(&firsts, row), text_at(&seconds, row), room)
                set_bit(out.validity, row)
    free(room)
    return out.finish()


cdef double _jaro_winkler(Span first, Span second) noexcept nogil:
    cdef bint is_matched[MAX_JARO_BYTES]
    cdef char letters[MAX_JARO_BYTES]  # that were matched, in the order of the first text
    cdef Py_ssize_t place, other, prefix = 0, reach = max(max(first.size, second.size) // 2 - 1, 0)
    cdef int count = 0, misplaced = 0
    while prefix < min(first.size, second.size) and first.data[prefix] == second.data[prefix]:
        prefix += 1
    if prefix == first.size == second.size:
        return 1
    memset(is_matched, 0, second.size * sizeof(bint))
    for place in range(first.size):
        for other in range(max(place - reach, 0), min(place + reach + 1, second.size)):
            if not is_matched[other] and second.data[other] == first.data[place]:
                is_matched[other], letters[count], count = True, first.data[place], count + 1
                break
    place = 0
    for other in range(second.size):
        if is_matched[other]:
            misplaced, place = misplaced + (letters[place] != second.data[other]), place + 1
    if not count:
        return 0
    cdef double shares = <double>count / first.size + <double>count / second.size
    cdef double score = (shares + (count - misplaced / 2.0) / count) / 3
    return score + 0.1 * min(prefix, 4) * (1 - score)


def jaro_winkler(left, right):
    """For short ASCII."""
    cdef View firsts = view_of(left), seconds = view_of(right)
    cdef Fixed out = Fixed(pa.float64(), min(firsts.length, seconds.length))
    cdef Py_ssize_t row
    with nogil:
        for row in range(out.length):
            if _is_ascii(&firsts, row) and _is_ascii(&seconds, row) and text_at(&seconds, row).size <= MAX_JARO_BYTES:
                (<double*>out.values)[row] = _jaro_winkler(text_at(&firsts, row), text_at(&seconds, row))
                set_bit(out.validity, row)
    return out.finish()
