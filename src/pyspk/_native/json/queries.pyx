"""Picks parts out of JSON texts with no schema. A malformed text gives null."""

import pyarrow as pa

cimport cython
from libc.stdint cimport int64_t
from libc.string cimport memcmp, memmove, memset

from pyspk._native.json.buffers cimport (
    Bytes, Span, Texts, Values, count_value, end_string, extend, put, put_byte, put_int64,
)
from pyspk._native.json.copying cimport copy_as_text, copy_value
from pyspk._native.json.tokens cimport (
    BAD, CLOSE_ARRAY, NAME, NOTHING, NULL_VALUE, OPEN_ARRAY, OPEN_OBJECT, STRING, Token, Tokens,
)

cdef enum Style:
    RAW  # a string is given without quotes
    QUOTED
    FLAT  # an array gives its items

cdef enum Found:
    MISSING
    MATCHED
    MALFORMED


cdef Tokens lenient_tokens():
    return Tokens(single_quotes=True, control_characters=True)


cdef inline bint same(Span first, Span second) noexcept:
    return first.size == second.size and memcmp(first.data, second.data, first.size) == 0


cdef inline Token next_item(Tokens tokens) noexcept:
    """Passes what is left of the current one."""
    return tokens.next() if tokens.skip_children() else BAD


cdef inline bint copy_member(Tokens tokens, Bytes out) except -1:
    """Jackson refuses to write half a surrogate pair as it is."""
    return copy_as_text(tokens, out) and not (tokens.token == STRING and tokens.has_half_pair)


@cython.final
cdef class Follower:
    """Follows a path of steps: a name as bytes, an index, or `...` for every item."""

    cdef Tokens tokens
    cdef Bytes out
    cdef Py_ssize_t start  # of this text's result
    cdef tuple steps
    cdef bint escapes_pairs

    cdef int follow(self, Py_ssize_t at, Style style) except -1:
        cdef Token token = self.tokens.token
        if at == len(self.steps):
            return self.each_item(at, FLAT) if style == FLAT and token == OPEN_ARRAY else self.copy(style)
        step = self.steps[at]
        if token == OPEN_OBJECT and type(step) is bytes:
            return self.member(Span(<bytes>step, len(<bytes>step)), at + 1, style)
        if token != OPEN_ARRAY or type(step) is bytes:
            return MISSING if self.tokens.skip_children() else MALFORMED
        cdef bint then_all = at + 1 < len(self.steps) and self.steps[at + 1] is ...
        if step is not ...:
            return self.item(step, at + 1, QUOTED if then_all else style)
        if then_all or style == QUOTED:
            return self.all_items(at + 1 + then_all, FLAT if then_all else QUOTED)
        return self.matching_items(at + 1, QUOTED if style == RAW else FLAT)

    cdef int separate(self) except -1:
        return put(self.out, b",", self.out.size > self.start and self.out.data[self.out.size - 1] != c"[")

    cdef int copy(self, Style style) except -1:
        if style == RAW and self.tokens.token == STRING:
            return MATCHED if copy_member(self.tokens, self.out) else MALFORMED
        self.separate()
        return MATCHED if copy_value(self.tokens, self.out, self.escapes_pairs) else MALFORMED

    cdef int member(self, Span name, Py_ssize_t rest, Style style) except -1:
        cdef int found = MISSING
        cdef bint is_wanted
        cdef Token token = self.tokens.next()
        while token == NAME:
            is_wanted = found == MISSING and same(self.tokens.current_name(), name)
            token = self.tokens.next()
            if is_wanted and token != BAD and token != NULL_VALUE:
                found = self.follow(rest, style)
            token = BAD if token == BAD or found == MALFORMED else next_item(self.tokens)
        return MALFORMED if token == BAD else found

    cdef int item(self, int64_t index, Py_ssize_t rest, Style style) except -1:
        cdef int found = MISSING
        cdef Token token = self.tokens.next()
        while token != CLOSE_ARRAY and token != BAD:
            if index == 0:
                found = self.follow(rest, style)
            index -= 1
            token = BAD if found == MALFORMED else next_item(self.tokens)
        return MALFORMED if token == BAD else found

    cdef Py_ssize_t count_matches(self, Py_ssize_t rest, Style style) except -2:
        """Follows the path into each item. -1 if one is malformed."""
        cdef Py_ssize_t count = 0
        cdef int found
        cdef Token token = self.tokens.next()
        while token != CLOSE_ARRAY:
            found = MALFORMED if token == BAD else self.follow(rest, style)
            if found == MALFORMED:
                return -1
            count += found == MATCHED
            token = self.tokens.next()
        return count

    cdef int each_item(self, Py_ssize_t rest, Style style) except -1:
        cdef Py_ssize_t count = self.count_matches(rest, style)
        return MALFORMED if count < 0 else MATCHED if count else MISSING

    cdef int all_items(self, Py_ssize_t rest, Style style) except -1:
        self.separate()
        put_byte(self.out, c"[")
        cdef int found = self.each_item(rest, style)
        put_byte(self.out, c"]")
        return found

    cdef int matching_items(self, Py_ssize_t rest, Style style) except -1:
        """A single match stands without brackets."""
        cdef Py_ssize_t before = self.out.size, opened, count
        cdef bint escapes_pairs = self.escapes_pairs
        self.separate()
        put_byte(self.out, c"[")
        opened, self.escapes_pairs = self.out.size, False
        count = self.count_matches(rest, style)
        self.escapes_pairs = escapes_pairs
        if count <= 0:
            self.out.size = before
            return MALFORMED if count else MISSING
        if count == 1:
            memmove(self.out.data + opened - 1, self.out.data + opened, self.out.size - opened)
            self.out.size -= 1
        else:
            put_byte(self.out, c"]")
        return MATCHED


def follow_paths(texts, list paths not None, const int[::1] path_of_text):
    """What a path leads to in each text. A path that is None leads nowhere."""
    cdef Texts source = Texts(texts)
    cdef Values found = Values()
    cdef Follower follower = Follower()
    cdef Py_ssize_t index
    cdef bint is_found
    follower.tokens, follower.out, follower.escapes_pairs = lenient_tokens(), found.data, True
    for index in range(source.length):
        with cython.boundscheck(True):
            follower.steps, follower.start = paths[path_of_text[index]], found.data.size
        follower.tokens.begin(source.at(index))
        is_found = follower.steps is not None and follower.tokens.next() > NOTHING
        is_found = is_found and follower.follow(0, RAW) == MATCHED
        if not is_found:
            found.data.size = follower.start
        end_string(found, is_found)
    return found.as_strings(pa.string())


cdef bint find_members(Tokens tokens, list names, Py_ssize_t row, Bytes out, int64_t* bounds) except -1:
    """Notes where in `out` each name's last value that is not null starts and ends. False if it is malformed."""
    cdef Py_ssize_t start, place
    cdef bint is_copied
    cdef Texts wanted
    cdef Span name
    cdef Token token = tokens.next() if tokens.next() == OPEN_OBJECT else BAD
    while token == NAME:
        name, start, is_copied = tokens.current_name(), out.size, False
        token = tokens.next()
        for place in range(len(names) if token != BAD and token != NULL_VALUE else 0):
            wanted = <Texts>names[place]
            if wanted.valid[row] and same(wanted.at(row), name):
                if not is_copied and not copy_member(tokens, out):
                    return False
                bounds[2 * place], bounds[2 * place + 1], is_copied = start, out.size, True
        token = BAD if token == BAD else next_item(tokens)
    return token != BAD


def members(texts, *names):
    """For each array of names, each object's member of the name beside it."""
    cdef Texts source = Texts(texts)
    cdef list wanted = [Texts(each) for each in names], columns = [Values() for _ in names]
    cdef Tokens tokens = lenient_tokens()
    cdef Bytes copies = Bytes(), room = Bytes()
    cdef int64_t* bounds = <int64_t*>extend(room, 16 * len(wanted))
    cdef Py_ssize_t row, place
    cdef bint is_object
    cdef Values column
    if {len(each) for each in names} - {source.length}:
        raise ValueError("the names do not match the texts")
    for row in range(source.length):
        tokens.begin(source.at(row))
        memset(bounds, 0xff, room.size)
        copies.size = 0
        is_object = find_members(tokens, wanted, row, copies, bounds)
        for place in range(len(columns)):
            column = <Values>columns[place]
            if is_object and bounds[2 * place] >= 0:
                put(column.data, copies.data + bounds[2 * place], bounds[2 * place + 1] - bounds[2 * place])
            end_string(column, is_object and bounds[2 * place] >= 0)
    return [(<Values>each).as_strings(pa.string()) for each in columns]


def array_lengths(texts):
    cdef Texts source = Texts(texts)
    cdef Tokens tokens = lenient_tokens()
    cdef Values lengths = Values()
    cdef Py_ssize_t index, count
    cdef Token token
    for index in range(source.length):
        tokens.begin(source.at(index))
        count, token = 0, tokens.next() if tokens.next() == OPEN_ARRAY else BAD
        while token != CLOSE_ARRAY and token != BAD:
            count, token = count + 1, next_item(tokens)
        put_int64(lengths.data, count)
        count_value(lengths, token != BAD)
    return lengths.as_fixed(pa.int64()).cast(pa.int32())


def object_keys(texts):
    cdef Texts source = Texts(texts)
    cdef Tokens tokens = lenient_tokens()
    cdef Values lists = Values(), keys = Values()
    cdef Py_ssize_t index
    cdef Token token
    cdef Span name
    for index in range(source.length):
        tokens.begin(source.at(index))
        token = tokens.next() if tokens.next() == OPEN_OBJECT else BAD
        while token == NAME:
            name = tokens.current_name()
            put(keys.data, name.data, name.size)
            end_string(keys, True)
            token = BAD if tokens.next() == BAD else next_item(tokens)
        put_int64(lists.ends, keys.length)
        count_value(lists, token != BAD)
    buffers, children = [lists.validity(), lists.offsets()], [keys.as_strings(pa.string())]
    return pa.Array.from_buffers(pa.list_(pa.string()), lists.length, buffers, children=children)
