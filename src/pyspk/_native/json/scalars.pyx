"""Numbers, strings and binaries in JSON's notation, as Java reads and writes them."""

from libc.math cimport isfinite
from libc.stdint cimport INT64_MAX, uint64_t
from libc.stdio cimport snprintf

from pyspk._native.float_text cimport MAX_TEXT, put_number
from pyspk._native.json.buffers cimport put, put_byte

cdef const char* BASE64 = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
cdef signed char SEXTETS[256]
SEXTETS[:] = [(<bytes>BASE64).find(byte) for byte in range(256)]


cdef bint read_whole(Span text, int64_t* number) noexcept:
    """Digits after an optional minus. False if they need over 64 bits."""
    cdef bint is_negative = text.data[0] == c"-"
    cdef uint64_t size = 0
    cdef Py_ssize_t at
    for at in range(is_negative, text.size):
        if size > INT64_MAX // 10:
            return False
        size = 10 * size + (text.data[at] - c"0")
    number[0] = <int64_t>(0 - size if is_negative else size)
    return size <= <uint64_t>INT64_MAX + is_negative


cdef Py_ssize_t read_base64(Span text, Bytes out) except -1:
    """How many bytes are left from the first bad group on. Padding is needed, and blanks may stand between groups."""
    cdef const unsigned char* at = <const unsigned char*>text.data
    cdef const unsigned char* end = at + text.size
    cdef int group, padding, place
    while at < end:
        if at[0] <= c" ":
            at += 1
            continue
        if end - at < 4:
            break
        group, padding = 0, 0 if at[3] != c"=" else 1 + (at[2] == c"=")
        for place in range(4 - padding):
            if SEXTETS[at[place]] < 0:
                return end - at
            group |= SEXTETS[at[place]] << (18 - 6 * place)
        for place in range(3 - padding):
            put_byte(out, group >> (16 - 8 * place))
        at += 4
    return end - at


cdef int write_base64(Span data, Bytes out) except -1:
    cdef Py_ssize_t at
    cdef int group, count, place
    put_byte(out, c'"')
    for at in range(0, data.size, 3):
        group, count = 0, min(3, data.size - at)
        for place in range(count):
            group |= <unsigned char>data.data[at + place] << (16 - 8 * place)
        for place in range(4):
            put_byte(out, BASE64[(group >> (18 - 6 * place)) & 63] if place <= count else c"=")
    return put_byte(out, c'"')


cdef int write_real(double number, bint is_single, Bytes out) except -1:
    """One that is not finite becomes a string."""
    cdef char text[MAX_TEXT]
    put(out, b'"', not isfinite(number))
    put(out, text, put_number(text, number, is_single) - text)
    return put(out, b'"', not isfinite(number))


cdef int write_code_unit(int code, Bytes out) except -1:
    cdef char escape[8]
    return put(out, escape, snprintf(escape, 8, b"\\u%04X", code & 0xffff))


cdef int write_string(Span text, Bytes out, bint escapes_pairs=False) except -1:
    """Jackson escapes a character beyond 16 bits where it writes bytes, and not where it writes characters."""
    cdef const unsigned char* data = <const unsigned char*>text.data
    cdef const char* letters = b"btn.fr"
    cdef Py_ssize_t at = 0, written = 0
    cdef int byte, code
    put_byte(out, c'"')
    while at < text.size:
        byte = data[at]
        at += 1
        if byte >= 0x20 and byte != c'"' and byte != c"\\":
            if byte < 0xf0 or not escapes_pairs or text.size - at < 3:
                continue
        put(out, text.data + written, at - 1 - written)
        if byte >= 0xf0:
            code = (byte & 7) << 18 | (data[at] & 63) << 12 | (data[at + 1] & 63) << 6 | data[at + 2] & 63
            write_code_unit(0xd800 + ((code - 0x10000) >> 10), out)
            write_code_unit(0xdc00 + (code & 0x3ff), out)
            at += 3
        elif byte >= 0x20 or byte in b"\b\t\n\f\r":
            put_byte(out, c"\\")
            put_byte(out, byte if byte >= 0x20 else letters[byte - 8])
        else:
            write_code_unit(byte, out)
        written = at
    put(out, text.data + written, text.size - written)
    return put_byte(out, c'"')
