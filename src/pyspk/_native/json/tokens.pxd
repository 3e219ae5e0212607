cimport cython

from pyspk._native.json.buffers cimport Bytes, Span

cdef enum:
    MAX_DEPTH = 1000  # Jackson's limits
    MAX_NUMBER_DIGITS = 1000


cdef enum Token:
    BAD  # a fault of syntax; never the current token
    NOTHING  # the end of the text
    NAME
    OPEN_OBJECT
    CLOSE_OBJECT
    OPEN_ARRAY
    CLOSE_ARRAY
    STRING
    WHOLE
    REAL
    NOT_FINITE
    TRUE
    FALSE
    NULL_VALUE


cdef struct Level:
    Token opened_by  # NOTHING at the top
    bint has_items
    Span name  # the last in an object; its data is NULL until there is one


@cython.final
cdef class Tokens:
    cdef bint single_quotes, comments, bare_names, leading_zeros, not_finite, any_escape, control_characters
    cdef bint from_bytes  # as Jackson reads a file's bytes, rather than characters
    cdef const char* at
    cdef const char* end
    cdef const char* start  # of the last value
    cdef Token token
    cdef Token after_name  # a member's value is read with its name
    cdef bint in_string  # a string is read only when it is wanted, or passed
    cdef bint has_half_pair  # of surrogates, in the last string
    cdef Span text  # of the last name, string or number
    cdef Bytes unescaped  # has room for the whole text, so spans into it stay good
    cdef Level levels[MAX_DEPTH + 2]
    cdef int depth

    cdef int begin(self, Span text) except -1
    cdef Token next(self) noexcept
    cdef bint finish_string(self) noexcept
    cdef bint skip_children(self) noexcept
    cdef Span current_name(self) noexcept

    cdef Token enter(self, Token token) noexcept
    cdef Token read_member(self, int first) noexcept
    cdef Token read_value(self, int first) noexcept
    cdef Token read_number(self) noexcept
    cdef Token read_word(self, const char* word, Token token) noexcept
    cdef Token pass_bad_word(self) noexcept
    cdef bint read_bare_name(self) noexcept
    cdef bint read_string(self, char quote) noexcept
    cdef bint read_escape(self) noexcept
    cdef int read_code_unit(self) noexcept
    cdef bint pass_character(self) noexcept
    cdef int next_byte(self) noexcept
    cdef bint pass_comment(self) noexcept
