"""Kernels for the methods of a compiled regular expression. Only `match` takes one that can match nothing."""

from libc.stdint cimport int32_t

from pyspk._native cimport capi
from pyspk._native.bits cimport all_ascii, copy_bytes
from pyspk._native.column cimport LIST, STR, Column, Run, Text, new_column, runs, texts, tuple_column
from pyspk._native.kernels.state cimport FAST, EvalState, defer, require_room
from pyspk._native.matcher cimport ANYWHERE, AT_START, GAVE_UP, MATCH, NO_MATCH, WHOLE, Anchoring, Matcher, Pattern

cdef dict ANCHORINGS = {"search": ANYWHERE, "match": AT_START, "fullmatch": WHOLE}


cdef inline int _first(Matcher matcher, const Text* text, Anchoring anchoring) noexcept:
    matcher.reset(text.data, text.size)
    return matcher.find(0, anchoring)


cdef inline Text _between(const Text* whole, int32_t start, int32_t stop) noexcept:
    return Text(whole.data + start, stop - start, whole.ascii or all_ascii(whole.data + start, stop - start))


cdef inline Text _group(Matcher matcher, const Text* whole, int group) noexcept:
    """Empty if it took no part."""
    return _between(whole, max(matcher.slots[2 * group], 0), max(matcher.slots[2 * group + 1], 0))


cdef Column _views(Column source):
    cdef Column column = new_column(STR, 0)
    column.owners = source.owners
    return column


cdef inline int _push(Column column, Text text) except -1:
    if column.size == column.capacity:
        require_room(column.size)
        column.reserve(1)
    texts(column)[column.size] = text
    column.size += 1
    return 0


def match(Pattern pattern, str method, EvalState frame, Column values):
    """For each row None, or a tuple of the whole match and its groups."""
    if values.kind != STR:
        return None
    cdef Matcher matcher = Matcher(pattern)
    cdef Anchoring anchoring = ANCHORINGS[method]
    cdef Column part, result = tuple_column([frame.blank(STR) for _ in range(pattern.groups + 1)], frame.size)
    cdef Py_ssize_t row
    cdef int group, outcome
    for part in result.children:
        part.owners = values.owners
    for row in range(frame.size):
        if frame.todo[row] != FAST:
            continue
        outcome = _first(matcher, texts(values) + row, anchoring)
        if outcome == GAVE_UP:
            defer(frame, row)
        elif outcome == NO_MATCH:
            result.set_odd(row, capi.Py_None)
        for group in range(pattern.groups + 1 if outcome == MATCH else 0):
            part = result.children[group]
            texts(part)[row] = _group(matcher, texts(values) + row, group)
            if matcher.slots[2 * group] < 0:
                part.set_odd(row, capi.Py_None)
    return result


def find_all(Pattern pattern, EvalState frame, Column values):
    if values.kind != STR:
        return None
    cdef Matcher matcher = Matcher(pattern)
    cdef list parts = [_views(values) for _ in range(max(pattern.groups, 1))]
    cdef Column first = parts[0], result = frame.blank(LIST)
    cdef Py_ssize_t row, start
    cdef int at, outcome
    for row in range(frame.size):
        if frame.todo[row] != FAST:
            continue
        outcome, start = _first(matcher, texts(values) + row, ANYWHERE), first.size
        while outcome == MATCH:
            for at in range(len(parts)):
                _push(parts[at], _group(matcher, texts(values) + row, at + (pattern.groups > 0)))
            outcome = matcher.find(matcher.slots[1], ANYWHERE)
        runs(result)[row] = Run(start, first.size - start)
        if outcome == GAVE_UP:
            defer(frame, row)
    result.cls, result.children = list, [first if len(parts) == 1 else tuple_column(parts, first.size)]
    return result


def split(Pattern pattern, EvalState frame, Column values):
    if values.kind != STR or pattern.groups:
        return None
    cdef Matcher matcher = Matcher(pattern)
    cdef Column items = _views(values), result = frame.blank(LIST)
    cdef Py_ssize_t row, start
    cdef int32_t done
    cdef int outcome
    for row in range(frame.size):
        if frame.todo[row] != FAST:
            continue
        outcome, start, done = _first(matcher, texts(values) + row, ANYWHERE), items.size, 0
        while outcome == MATCH:
            _push(items, _between(texts(values) + row, done, matcher.slots[0]))
            done = matcher.slots[1]
            outcome = matcher.find(done, ANYWHERE)
        _push(items, _between(texts(values) + row, done, matcher.size))
        runs(result)[row] = Run(start, items.size - start)
        if outcome == GAVE_UP:
            defer(frame, row)
    result.cls, result.children = list, [items]
    return result


def substitute(Pattern pattern, list parts, EvalState frame, Column values):
    """The replacement's parts are UTF-8, and numbers of groups."""
    if values.kind != STR:
        return None
    cdef Matcher matcher = Matcher(pattern)
    cdef Column pieces = _views(values), result = frame.blank(STR)
    cdef Py_ssize_t row, at, size
    cdef int32_t done
    cdef int outcome
    cdef char* out
    for row in range(frame.size):
        if frame.todo[row] != FAST:
            continue
        outcome, done, pieces.size = _first(matcher, texts(values) + row, ANYWHERE), 0, 0
        while outcome == MATCH:
            _push(pieces, _between(texts(values) + row, done, matcher.slots[0]))
            for part in parts:
                if type(part) is bytes:
                    _push(pieces, Text(<bytes>part, len(<bytes>part), False))
                elif 0 <= <int>part <= pattern.groups:
                    _push(pieces, _group(matcher, texts(values) + row, part))
            done = matcher.slots[1]
            outcome = matcher.find(done, ANYWHERE)
        if outcome == GAVE_UP:
            defer(frame, row)
            continue
        _push(pieces, _between(texts(values) + row, done, matcher.size))
        size = 0
        for at in range(pieces.size):
            size += texts(pieces)[at].size
        out = frame.text(result, size)
        for at in range(pieces.size):
            copy_bytes(out, texts(pieces)[at].data, texts(pieces)[at].size)
            out += texts(pieces)[at].size
        texts(result)[row] = Text(out - size, size, all_ascii(out - size, size))
    return result
