"""Writes a value out again as Jackson does: with no blanks, and with its numbers and strings in Java's spelling."""

from pyspk._native.json.buffers cimport Span, put, put_byte
from pyspk._native.json.scalars cimport write_real, write_string
from pyspk._native.json.tokens cimport (
    CLOSE_ARRAY, CLOSE_OBJECT, FALSE, NAME, NOT_FINITE, NOTHING, OPEN_ARRAY, OPEN_OBJECT, REAL, STRING, TRUE, WHOLE,
    Token,
)


cdef int copy_whole(Span text, Bytes out) except -1:
    cdef Py_ssize_t at = text.data[0] == c"-"
    while at < text.size - 1 and text.data[at] == c"0":
        at += 1
    put(out, b"-", text.data[0] == c"-" and text.data[at] != c"0")
    return put(out, text.data + at, text.size - at)


cdef bint copy_token(Tokens tokens, Bytes out, bint escapes_pairs) except -1:
    cdef Token token = tokens.token
    if token == NAME:
        write_string(tokens.current_name(), out, escapes_pairs)
        put_byte(out, c":")
    elif token == STRING:
        if not tokens.finish_string():
            return False
        write_string(tokens.text, out, escapes_pairs)
    elif token == WHOLE:
        copy_whole(tokens.text, out)
    elif token == REAL or token == NOT_FINITE:
        write_real(float(tokens.text.data[:tokens.text.size]), False, out)
    elif token == OPEN_OBJECT or token == OPEN_ARRAY:
        put_byte(out, c"{" if token == OPEN_OBJECT else c"[")
    elif token == CLOSE_OBJECT or token == CLOSE_ARRAY:
        put_byte(out, c"}" if token == CLOSE_OBJECT else c"]")
    elif token == FALSE:
        put(out, b"false", 5)
    else:
        put(out, <char*>"true" if token == TRUE else <char*>"null", 4)
    return True


cdef bint copy_value(Tokens tokens, Bytes out, bint escapes_pairs) except -1:
    """The value that starts at the current token. False if it is malformed."""
    cdef Token last = tokens.token
    cdef int depth = tokens.depth - (last == OPEN_OBJECT or last == OPEN_ARRAY)
    if last == NOTHING or last == CLOSE_OBJECT or last == CLOSE_ARRAY:
        return False
    while copy_token(tokens, out, escapes_pairs):
        if tokens.depth == depth:
            return True
        last = tokens.token
        if tokens.next() <= NOTHING:
            break
        if last not in (NAME, OPEN_OBJECT, OPEN_ARRAY) and tokens.token not in (CLOSE_OBJECT, CLOSE_ARRAY):
            put_byte(out, c",")
    return False


cdef bint copy_as_text(Tokens tokens, Bytes out) except -1:
    """A string's characters, or the JSON of anything else."""
    if tokens.token != STRING:
        return copy_value(tokens, out, True)
    if not tokens.finish_string():
        return False
    put(out, tokens.text.data, tokens.text.size)
    return True
