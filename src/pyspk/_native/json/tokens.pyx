"""Splits JSON into tokens.

Spark goes on reading a record after a fault in one of its fields, so where a fault leaves the reader shows in the
results. This one is left where Jackson's is.
"""

cimport cython
from libc.stdint cimport uint64_t
from libc.string cimport memcmp, strlen

from pyspk._native.bits cimport load64, trailing_zeros
from pyspk._native.json.buffers cimport Bytes, Span, span

cdef uint64_t ONES = 0x0101010101010101, HIGH_BITS = 0x8080808080808080
cdef enum:
    END = -1
    FAULT = -2


cdef inline Level new_level(Token opened_by) noexcept:
    cdef Level level
    level.opened_by, level.has_items, level.name = opened_by, False, span(NULL, 0)
    return level


cdef inline bint is_digit(int byte) noexcept:
    return c"0" <= byte <= c"9"


cdef inline bint is_in_word(unsigned char byte) noexcept:
    return c"a" <= (byte | 0x20) <= c"z" or is_digit(byte) or byte == c"_" or byte == c"$" or byte >= 0x80


cdef inline const char* after_digits(const char* at, const char* end) noexcept:
    while at < end and is_digit(at[0]):
        at += 1
    return at


cdef inline const char* after_plain(const char* at, const char* end, char quote) noexcept:
    """The first byte that is the quote, a backslash, a control character or not ASCII."""
    cdef uint64_t word, found
    while end - at >= 8:
        word = load64(at)
        found = ((word ^ (ONES * quote)) - ONES) | ((word ^ (ONES * 0x5c)) - ONES) | (word - ONES * 0x20) | word
        if found & HIGH_BITS:
            return at + (trailing_zeros(found & HIGH_BITS) >> 3)
        at += 8
    while at < end and <signed char>at[0] >= 0x20 and at[0] != quote and at[0] != c"\\":
        at += 1
    return at


cdef inline void keep(Bytes out, const char* start, const char* stop) noexcept:
    while start < stop:
        out.data[out.size] = start[0]
        out.size += 1
        start += 1


cdef void keep_code_point(Bytes out, int code) noexcept:
    cdef int following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000), place
    out.data[out.size] = (0xff80 >> following) | (code >> 6 * following) if following else code
    for place in range(following):
        out.data[out.size + following - place] = 0x80 | ((code >> 6 * place) & 0x3f)
    out.size += following + 1


@cython.final
cdef class Tokens:
    """The arguments say what is allowed beyond JSON."""

    def __cinit__(
        self, *, bint single_quotes=False, bint comments=False, bint bare_names=False, bint leading_zeros=False,
        bint not_finite=False, bint any_escape=False, bint control_characters=False, bint from_bytes=False,
    ):
        self.single_quotes, self.comments, self.bare_names = single_quotes, comments, bare_names
        self.leading_zeros, self.not_finite, self.any_escape = leading_zeros, not_finite, any_escape
        self.control_characters, self.from_bytes = control_characters, from_bytes
        self.unescaped = Bytes()

    cdef int begin(self, Span text) except -1:
        self.at, self.end = text.data, text.data + text.size
        if self.from_bytes and text.size >= 4 and memcmp(text.data, b"\xef\xbb\xbf", 3) == 0:
            self.at += 3
        self.start, self.token, self.after_name, self.in_string, self.depth = self.at, NOTHING, NOTHING, False, 0
        self.levels[0] = new_level(NOTHING)
        self.unescaped.size = 0
        if text.size > self.unescaped.capacity:
            self.unescaped.grow(text.size)
        return 0

    cdef Token next(self) noexcept:
        cdef Level* level = &self.levels[self.depth]
        cdef Token token = self.after_name
        cdef int byte
        if self.token == NAME:
            self.after_name = NOTHING
            return self.enter(token)
        if self.in_string and not self.finish_string():
            return BAD
        byte = self.next_byte()
        if byte < 0:
            return self.enter(NOTHING) if byte == END and self.depth == 0 else BAD
        if byte == c"]" or byte == c"}":
            if level.opened_by != (OPEN_ARRAY if byte == c"]" else OPEN_OBJECT):
                return BAD
            self.depth -= 1
            return self.enter(CLOSE_ARRAY if byte == c"]" else CLOSE_OBJECT)
        if level.has_items:
            if byte != c",":
                return BAD
            byte = self.next_byte()
        level.has_items = self.depth > 0
        return self.read_member(byte) if level.opened_by == OPEN_OBJECT else self.enter(self.read_value(byte))

    cdef inline Token enter(self, Token token) noexcept:
        if token == OPEN_OBJECT or token == OPEN_ARRAY:
            if self.depth >= MAX_DEPTH:
                self.at, self.token = self.end, NOTHING
                return BAD
            self.depth += 1
            self.levels[self.depth] = new_level(token)
        if token != BAD:
            self.token = token
        return token

    cdef inline Token read_member(self, int first) noexcept:
        cdef Token value
        if first == c'"' or (first == c"'" and self.single_quotes):
            if not self.read_string(first):
                return BAD
        elif first < 0 or not self.bare_names or not self.read_bare_name():
            return BAD
        self.levels[self.depth].name, self.token = self.text, NAME
        if self.next_byte() != c":":
            return BAD
        value = self.read_value(self.next_byte())
        if value == BAD:
            return BAD
        self.after_name = value
        return NAME

    cdef inline Token read_value(self, int first) noexcept:
        if first < 0:
            return BAD
        self.start = self.at - 1
        if first == c'"':
            self.in_string = True
            return STRING
        if is_digit(first) or first == c"-" or first == c"+":
            return self.read_number()
        if first == c"{" or first == c"[":
            return OPEN_OBJECT if first == c"{" else OPEN_ARRAY
        if first == c"t":
            return self.read_word("true", TRUE)
        if first == c"f":
            return self.read_word("false", FALSE)
        if first == c"n":
            return self.read_word("null", NULL_VALUE)
        if first == c"N" or first == c"I":
            return self.read_word(<char*>"NaN" if first == c"N" else <char*>"Infinity", NOT_FINITE)
        if first == c"'" and self.single_quotes:
            return STRING if self.read_string(first) else BAD
        return self.pass_bad_word() if is_in_word(first) else BAD

    cdef Token read_number(self) noexcept:
        cdef const char* end = self.end
        cdef const char* digits = self.start + (not is_digit(self.start[0]))
        cdef const char* at = after_digits(digits, end)
        cdef Py_ssize_t count = at - digits
        cdef Token token = WHOLE
        if count == 0 and end - at >= 2 and at[0] == c"I":
            self.at = at + 1
            return self.read_word(<char*>"INF" if at[1] == c"N" else <char*>"Infinity", NOT_FINITE)
        if count == 0 or self.start[0] == c"+" or (count > 1 and digits[0] == c"0" and not self.leading_zeros):
            self.at = digits + (digits < end)
            return BAD
        if at < end and at[0] == c".":
            digits, token = at + 1, REAL
            at = after_digits(digits, end)
            count += at - digits
        if at > digits and at < end and (at[0] | 0x20) == c"e":
            digits, token = at + 1 + (end - at > 1 and (at[1] == c"+" or at[1] == c"-")), REAL
            at = after_digits(digits, end)
            count += at - digits
        self.at, self.text = at, span(self.start, at - self.start)
        if at == digits:
            self.at += self.from_bytes and at < end
            return BAD
        if count > MAX_NUMBER_DIGITS or (self.depth == 0 and at < end and at[0] not in b" \t\r\n"):
            return BAD
        return token

    cdef Token read_word(self, const char* word, Token token) noexcept:
        """Its first letter has been read."""
        cdef Py_ssize_t rest = strlen(word) - 1
        if self.end - self.at < rest or memcmp(self.at, word + 1, rest) != 0:
            return self.pass_bad_word()
        self.at += rest
        if self.at < self.end and is_in_word(self.at[0]) and self.at[0] != c"$":
            return self.pass_bad_word()
        self.text = span(self.start, self.at - self.start)
        return BAD if token == NOT_FINITE and not self.not_finite else token

    cdef Token pass_bad_word(self) noexcept:
        while self.at < self.end and is_in_word(self.at[0]):
            self.at += 1
        self.at += self.from_bytes and self.at < self.end
        return BAD

    cdef bint read_bare_name(self) noexcept:
        cdef const char* start = self.at - 1
        self.at = start
        while self.at < self.end and (is_in_word(self.at[0]) or self.at[0] in b"@#*+-"):
            if not self.pass_character():
                return False
        self.text = span(start, self.at - start)
        self.at += self.text.size == 0
        return self.text.size > 0

    cdef bint finish_string(self) noexcept:
        """Makes `text` the current string. False if it is malformed."""
        if not self.in_string:
            return True
        self.in_string = False
        return self.read_string(c'"')

    cdef bint read_string(self, char quote) noexcept:
        cdef const char* piece = self.at
        cdef const char* copy = NULL
        cdef unsigned char byte
        self.text, self.has_half_pair = span(piece, 0), False
        while True:
            self.at = after_plain(self.at, self.end, quote)
            if self.at == self.end:
                return False
            byte = self.at[0]
            if byte == quote:
                break
            if byte == c"\\":
                if copy == NULL:
                    copy = self.unescaped.data + self.unescaped.size
                keep(self.unescaped, piece, self.at)
                if not self.read_escape():
                    return False
                piece = self.at
            elif not self.pass_character() or (byte < 0x20 and not self.control_characters):
                return False
        if copy == NULL:
            self.text = span(piece, self.at - piece)
        else:
            keep(self.unescaped, piece, self.at)
            self.text = span(copy, self.unescaped.data + self.unescaped.size - copy)
        self.at += 1
        return True

    cdef bint read_escape(self) noexcept:
        cdef const char* letters = b'btnfr"\\/'
        cdef const char* meanings = b'\b\t\n\f\r"\\/'
        cdef const char* letter = self.at + 1
        cdef int code, low, place
        self.at = letter + (letter < self.end)
        if letter == self.end:
            return False
        for place in range(8):
            if letter[0] == letters[place]:
                keep_code_point(self.unescaped, meanings[place])
                return True
        if letter[0] != c"u":
            self.at = letter
            if not self.pass_character():
                return False
            keep(self.unescaped, letter, self.at)
            return self.any_escape or (letter[0] == c"'" and self.single_quotes)
        code = self.read_code_unit()
        if code < 0:
            return False
        if 0xd800 <= code < 0xdc00 and self.end - self.at >= 6 and memcmp(self.at, b"\\u", 2) == 0:
            letter = self.at
            self.at += 2
            low = self.read_code_unit()
            if 0xdc00 <= low < 0xe000:
                code = 0x10000 + ((code - 0xd800) << 10) + low - 0xdc00
            else:
                self.at = letter
        if 0xd800 <= code < 0xe000:
            code, self.has_half_pair = c"?", True
        keep_code_point(self.unescaped, code)
        return True

    cdef int read_code_unit(self) noexcept:
        cdef int code = 0, byte
        for _ in range(4):
            if self.at == self.end:
                return -1
            byte = self.at[0]
            self.at += 1
            if not is_digit(byte) and not c"a" <= (byte | 0x20) <= c"f":
                return -1
            code = 16 * code + (byte - c"0" if is_digit(byte) else (byte | 0x20) - c"a" + 10)
        return code

    cdef bint pass_character(self) noexcept:
        """False if it is not UTF-8."""
        cdef unsigned char first = self.at[0], byte
        cdef unsigned char low = 0xa0 if first == 0xe0 else 0x90 if first == 0xf0 else 0x80
        cdef unsigned char high = 0x9f if first == 0xed else 0x8f if first == 0xf4 else 0xbf
        self.at += 1
        if not 0xc2 <= first <= 0xf4:
            return first < 0x80
        for _ in range(1 + (first >= 0xe0) + (first >= 0xf0)):
            if self.at == self.end:
                return False
            byte = self.at[0]
            self.at += 1
            if not low <= byte <= high:
                return False
            low, high = 0x80, 0xbf
        return True

    cdef inline int next_byte(self) noexcept:
        """Takes the next that is not blank or in a comment."""
        cdef unsigned char byte
        while self.at < self.end:
            byte = self.at[0]
            self.at += 1
            if byte > c" " and byte != c"/":
                return byte
            if byte not in b" \t\r\n" and not (byte == c"/" and self.comments and self.pass_comment()):
                return FAULT
        return END

    cdef bint pass_comment(self) noexcept:
        if self.at == self.end:
            return False
        self.at += 1
        if (self.at - 1)[0] == c"/":
            while self.at < self.end and self.at[0] not in b"\r\n":
                self.at += 1
            return True
        if (self.at - 1)[0] != c"*":
            return False
        while self.at < self.end:
            self.at += 1
            if (self.at - 1)[0] == c"*" and self.at < self.end and self.at[0] == c"/":
                self.at += 1
                return True
        return False

    cdef bint skip_children(self) noexcept:
        """Goes to the end of the object or array that the current token opens, if it opens one."""
        cdef int depth = self.depth
        if self.token == OPEN_OBJECT or self.token == OPEN_ARRAY:
            while self.depth >= depth:
                if self.next() <= NOTHING:
                    return False
        return True

    cdef Span current_name(self) noexcept:
        """The name of the member that the current token belongs to. In an array its data is NULL."""
        return self.levels[self.depth - (self.token == OPEN_OBJECT or self.token == OPEN_ARRAY)].name
