"""Spark's functions of a constant regular expression. A row that the matcher gives up on is null."""

import pyarrow as pa

from libc.stdint cimport int32_t, uint8_t

from pyspk._native.digits cimport Span
from pyspk._native.matcher cimport ANYWHERE, GAVE_UP, MATCH, NO_MATCH, Matcher, Pattern
from pyspk._native.sql.arrays cimport Fixed, Strings, View, end_row, is_valid, put, set_bit, text_at, view_of


cdef inline int _first(Matcher matcher, const View* texts, Py_ssize_t row) noexcept nogil:
    if not is_valid(texts, row):
        return GAVE_UP
    cdef Span text = text_at(texts, row)
    matcher.reset(text.data, text.size)
    return matcher.find(0, ANYWHERE)


cdef inline int _first_of_many(Matcher matcher, const View* texts, Py_ssize_t row) noexcept nogil:
    """Java finds an empty match between the two halves of a character beyond 16 bits."""
    cdef Span text = text_at(texts, row)
    cdef Py_ssize_t at
    for at in range(text.size if matcher.pattern.can_be_empty else 0):
        if <uint8_t>text.data[at] >= 0xf0:
            return GAVE_UP
    return _first(matcher, texts, row)


cdef inline int _next(Matcher matcher) noexcept nogil:
    return matcher.find(matcher.slots[1] + (matcher.slots[0] == matcher.slots[1]), ANYWHERE)


cdef inline int _put_group(Strings out, Matcher matcher, int group) except -1 nogil:
    cdef int32_t start = matcher.slots[2 * group]
    return put(out, matcher.text + start, matcher.slots[2 * group + 1] - start) if start >= 0 else 0


cdef int _check_group(Pattern pattern, int group) except -1:
    if not 0 <= group <= pattern.groups:
        raise IndexError(group)
    return 0


def positions(Pattern pattern, array):
    """Of each first match, in characters from 1, or 0."""
    cdef View texts = view_of(array)
    cdef Matcher matcher = Matcher(pattern)
    cdef Fixed out = Fixed(pa.int32(), texts.length)
    cdef int32_t* places = <int32_t*>out.values
    cdef Py_ssize_t row, at
    with nogil:
        for row in range(texts.length):
            places[row] = _first(matcher, &texts, row)
            if places[row] != GAVE_UP:
                set_bit(out.validity, row)
                for at in range(matcher.slots[0] if places[row] == MATCH else 0):
                    places[row] += matcher.text[at] & 0xc0 != 0x80
    return out.finish()


def first_groups(Pattern pattern, array):
    """An array for the whole of each first match, and one for each group. With no match they are empty."""
    cdef View texts = view_of(array)
    cdef Matcher matcher = Matcher(pattern)
    cdef Py_ssize_t row, width = 2 * pattern.groups + 2
    cdef int32_t[::1] found = memoryview(bytearray(4 * width * texts.length + 4)).cast("i")
    cdef int outcome, slot
    cdef Strings out
    with nogil:
        for row in range(texts.length):
            outcome = _first(matcher, &texts, row)
            for slot in range(width):
                found[row * width + slot] = max(matcher.slots[slot], 0) if outcome == MATCH else outcome
    arrays = []
    for slot in range(0, width, 2):
        out = Strings(texts.length, 16 * texts.length)
        with nogil:
            for row in range(texts.length):
                outcome = found[row * width + slot]
                if outcome != GAVE_UP:
                    put(out, text_at(&texts, row).data + outcome, found[row * width + slot + 1] - outcome)
                end_row(out, outcome != GAVE_UP)
        arrays.append(out.finish())
    return arrays


cdef object _lists(Fixed ends, Strings items):
    """`ends` has an offset more than there are rows, and the rows' validity."""
    buffers = [pa.py_buffer(ends.validity_store), pa.py_buffer(ends.store)]
    to = pa.list_(pa.field("element", pa.string()))
    return pa.Array.from_buffers(to, ends.length - 1, buffers, children=[items.finish()])


cdef inline void _end_list(Fixed ends, Strings items, Py_ssize_t row, int outcome) noexcept nogil:
    cdef int32_t* offsets = <int32_t*>ends.values
    if outcome == GAVE_UP:
        items.length = offsets[row]
        items.size = items.ends[items.length]
    else:
        set_bit(ends.validity, row)
    offsets[row + 1] = items.length


def all_groups(Pattern pattern, int group, array):
    """For each text, one group of each match."""
    cdef View texts = view_of(array)
    cdef Matcher matcher = Matcher(pattern)
    cdef Fixed ends = Fixed(pa.int32(), texts.length + 1)
    cdef Strings items = Strings(texts.length)
    cdef Py_ssize_t row
    cdef int outcome
    _check_group(pattern, group)
    with nogil:
        for row in range(texts.length):
            outcome = _first_of_many(matcher, &texts, row)
            while outcome == MATCH:
                _put_group(items, matcher, group)
                end_row(items, True)
                outcome = _next(matcher)
            _end_list(ends, items, row, outcome)
    return _lists(ends, items)


def split(Pattern pattern, int limit, array):
    cdef View texts = view_of(array)
    cdef Matcher matcher = Matcher(pattern)
    cdef Fixed ends = Fixed(pa.int32(), texts.length + 1)
    cdef Strings items = Strings(texts.length)
    cdef Py_ssize_t row, start, count
    cdef int outcome
    with nogil:
        for row in range(texts.length):
            outcome, start, count = _first_of_many(matcher, &texts, row), 0, 1
            while outcome == MATCH and count != limit:
                if matcher.slots[1]:
                    put(items, matcher.text + start, matcher.slots[0] - start)
                    end_row(items, True)
                    start, count = matcher.slots[1], count + 1
                outcome = _next(matcher)
            if outcome != GAVE_UP:
                put(items, matcher.text + start, matcher.size - start)
                end_row(items, True)
            _end_list(ends, items, row, outcome)
    return _lists(ends, items)


def replace(Pattern pattern, parts, array):
    """The replacement's parts are texts, and numbers of groups."""
    cdef View texts = view_of(array)
    cdef Matcher matcher = Matcher(pattern)
    cdef Strings out = Strings(texts.length, array.nbytes)
    cdef Py_ssize_t row, done, at, count = len(parts)
    cdef int outcome
    plain = pa.array([part if isinstance(part, str) else None for part in parts], pa.string())
    numbers = pa.array([0 if isinstance(part, str) else part for part in parts], pa.int32())
    cdef View pieces = view_of(plain)
    cdef const int32_t* groups = <const int32_t*>view_of(numbers).values
    for at in range(count):
        _check_group(pattern, groups[at])
    with nogil:
        for row in range(texts.length):
            outcome, done = _first_of_many(matcher, &texts, row), 0
            while outcome == MATCH:
                put(out, matcher.text + done, matcher.slots[0] - done)
                for at in range(count):
                    if is_valid(&pieces, at):
                        put(out, text_at(&pieces, at).data, text_at(&pieces, at).size)
                    else:
                        _put_group(out, matcher, groups[at])
                done = matcher.slots[1]
                outcome = _next(matcher)
            if outcome == NO_MATCH:
                put(out, matcher.text + done, matcher.size - done)
            end_row(out, outcome == NO_MATCH)
    return out.finish()
