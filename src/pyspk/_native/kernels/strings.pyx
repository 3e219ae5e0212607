"""Kernels for text. What depends on Unicode's tables or on character positions is done here only for ASCII."""

from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memchr, memset

from pyspk._native.bits cimport all_ascii, copy_bytes, load64, load_short, same_bytes, trailing_zeros
from pyspk._native.column cimport (
    BOOL, BYTES, INT, LIST, NONE, STR, Column, Run, Text, ints, list_column, new_column, runs, texts, tuple_column,
)
from pyspk._native.kernels.state cimport FAST, EvalState, defer, require_room, slice_bounds

cdef enum:
    SPACE = 1
    DIGIT = 2
    LOWER = 4
    UPPER = 8

CHARACTER_TESTS = {
    "isspace": SPACE, "isdigit": DIGIT, "isdecimal": DIGIT, "isnumeric": DIGIT, "isalpha": LOWER | UPPER,
    "isalnum": DIGIT | LOWER | UPPER,
}

cdef uint64_t LOW_BITS = 0x7f7f7f7f7f7f7f7fULL
cdef uint8_t classes[256]
for _code in range(128):
    _character = chr(_code)
    classes[_code] = (
        SPACE * _character.isspace() + DIGIT * _character.isdigit()
        + LOWER * _character.islower() + UPPER * _character.isupper()
    )


cdef inline bint _is_space(char character) noexcept:
    return classes[<uint8_t>character] & SPACE


cdef inline bint _is_ascii_row(EvalState frame, Column column, Py_ssize_t row) noexcept:
    """Whether to work on a row. One that is not ASCII is deferred."""
    if frame.todo[row] == FAST and not texts(column)[row].ascii:
        defer(frame, row)
    return frame.todo[row] == FAST


cdef inline Text _part(const Text* whole, Py_ssize_t start, Py_ssize_t stop) noexcept:
    return Text(whole.data + start, stop - start, whole.ascii or all_ascii(whole.data + start, stop - start))


cdef Column _views(EvalState frame, Column source):
    """A column for parts of another's text."""
    cdef Column column = frame.blank(STR)
    column.owners = source.owners
    return column


cdef inline Py_ssize_t _find(const Text* text, Py_ssize_t start, const Text* needle) noexcept:
    cdef const char* found
    cdef Py_ssize_t last = <Py_ssize_t>text.size - <Py_ssize_t>needle.size
    if needle.size == 0:
        return start
    while start <= last:
        found = <const char*>memchr(text.data + start, needle.data[0], last - start + 1)
        if found == NULL:
            break
        if same_bytes(found, needle.data, needle.size):
            return found - text.data
        start = found - text.data + 1
    return -1


def length(EvalState frame, Column values):
    cdef Column result = frame.blank(INT)
    cdef Py_ssize_t row, i, count
    cdef Text* text
    for row in range(frame.size):
        text = texts(values) + row
        count = text.size
        if not text.ascii and values.kind == STR and frame.todo[row] == FAST:
            for i in range(text.size):
                count -= text.data[i] & 0xc0 == 0x80
        ints(result)[row] = count
    return result


def encode(EvalState frame, Column values):
    """For a caller that knows the encoding to keep ASCII as it is."""
    if values.kind != STR:
        return None
    cdef Column result = _views(frame, values)
    cdef Py_ssize_t row
    result.kind = BYTES
    for row in range(frame.size):
        if _is_ascii_row(frame, values, row):
            texts(result)[row] = Text(texts(values)[row].data, texts(values)[row].size, False)
    return result


def character_at(EvalState frame, Column values, Column indices):
    cdef Column result = _views(frame, values)
    cdef Py_ssize_t row, index, size
    for row in range(frame.size):
        if _is_ascii_row(frame, values, row):
            index, size = ints(indices)[row], texts(values)[row].size
            if -size <= index < size:
                texts(result)[row] = Text(texts(values)[row].data + (index + size if index < 0 else index), 1, True)
            else:
                defer(frame, row)
    return result


def substring(EvalState frame, Column values, Column starts, Column stops):
    """The bounds are ints or None."""
    cdef Column result = _views(frame, values)
    cdef Py_ssize_t row
    cdef Run bounds
    for row in range(frame.size):
        if _is_ascii_row(frame, values, row):
            bounds = slice_bounds(starts, stops, row, texts(values)[row].size)
            texts(result)[row] = Text(texts(values)[row].data + bounds.start, bounds.size, True)
    return result


def concatenate(EvalState frame, *pieces):
    cdef Column piece, result = frame.blank(STR), sizes = frame.blank(INT)
    cdef Py_ssize_t row, total = 0
    cdef Text* text
    cdef Text* addition
    cdef char* out
    if not all([piece.kind == STR for piece in pieces]):
        return None
    for piece in pieces:
        for row in range(frame.size):
            ints(sizes)[row] += texts(piece)[row].size if frame.todo[row] == FAST else 0
    for row in range(frame.size):
        total += ints(sizes)[row]
    out = frame.text(result, total)
    for row in range(frame.size):
        texts(result)[row] = Text(out, 0, True)
        out += ints(sizes)[row]
    for piece in pieces:
        for row in range(frame.size):
            if frame.todo[row] == FAST:
                text, addition = texts(result) + row, texts(piece) + row
                copy_bytes(<char*>text.data + text.size, addition.data, addition.size)
                text.size += addition.size
                text.ascii &= addition.ascii
    return result


def to_str(EvalState frame, Column values):
    cdef char digits[20]
    cdef Py_ssize_t row, at
    cdef uint64_t rest
    cdef char* out
    if values.kind != INT:
        return values if values.kind == STR else None
    cdef Column result = frame.blank(STR)
    for row in range(frame.size):
        if frame.todo[row] == FAST:
            rest, at = ints(values)[row], 20
            if ints(values)[row] < 0:
                rest = -rest
            while rest or at == 20:
                at -= 1
                digits[at] = 48 + rest % 10
                rest //= 10
            if ints(values)[row] < 0:
                at -= 1
                digits[at] = b"-"
            out = frame.text(result, 20 - at)
            copy_bytes(out, digits + at, 20 - at)
            texts(result)[row] = Text(out, 20 - at, True)
    return result


def change_case(bint to_upper, EvalState frame, Column values):
    cdef Py_ssize_t row, i
    cdef uint8_t first = b"a" if to_upper else b"A", character
    cdef const char* data
    cdef Py_ssize_t size
    cdef char* out
    if values.kind != STR:
        return None
    cdef Column result = frame.blank(STR)
    for row in range(frame.size):
        if _is_ascii_row(frame, values, row):
            data, size = texts(values)[row].data, texts(values)[row].size
            out = frame.text(result, size)
            for i in range(size):
                character = data[i]
                out[i] = character ^ (<uint8_t>(character - first) < 26) << 5
            texts(result)[row] = Text(out, size, True)
    return result


def capitalize(bint each_word, EvalState frame, Column values):
    cdef Py_ssize_t row, i
    cdef bint starts_word, is_letter
    cdef const Text* text
    cdef char* out
    if values.kind != STR:
        return None
    cdef Column result = frame.blank(STR)
    for row in range(frame.size):
        if _is_ascii_row(frame, values, row):
            text, starts_word = texts(values) + row, True
            out = frame.text(result, text.size)
            for i in range(text.size):
                is_letter = classes[<uint8_t>text.data[i]] & (LOWER | UPPER) != 0
                out[i] = text.data[i] if not is_letter else text.data[i] & ~0x20 if starts_word else text.data[i] | 0x20
                starts_word = each_word and not is_letter
            texts(result)[row] = Text(out, text.size, True)
    return result


def consists_of(int wanted, EvalState frame, Column values):
    cdef Py_ssize_t row, i
    cdef Text* text
    if values.kind != STR:
        return None
    cdef Column result = frame.blank(BOOL)
    for row in range(frame.size):
        if _is_ascii_row(frame, values, row):
            text, i = texts(values) + row, 0
            while i < text.size and classes[<uint8_t>text.data[i]] & wanted:
                i += 1
            ints(result)[row] = 0 < i == text.size
    return result


def strip(bint left, bint right, EvalState frame, Column values, Column characters=None):
    cdef Py_ssize_t row, start, stop
    cdef Text* text
    cdef Text* unwanted = NULL
    if values.kind != STR or (characters is not None and characters.kind != STR):
        return None
    cdef Column result = _views(frame, values)
    for row in range(frame.size):
        if frame.todo[row] == FAST:
            text = texts(values) + row
            start, stop = 0, text.size
            if characters is not None:
                unwanted = texts(characters) + row
            while left and start < stop and _strips(unwanted, text.data[start]):
                start += 1
            while right and start < stop and _strips(unwanted, text.data[stop - 1]):
                stop -= 1
            texts(result)[row] = _part(text, start, stop)
            if unwanted != NULL:
                if not unwanted.ascii:
                    defer(frame, row)
            elif start < stop and (text.data[start] | text.data[stop - 1]) & 0x80:  # it may be a wide space
                defer(frame, row)
    return result


cdef inline bint _strips(const Text* unwanted, char character) noexcept:
    if unwanted == NULL:
        return _is_space(character)
    return unwanted.size and memchr(unwanted.data, character, unwanted.size) != NULL


def has_affix(bint at_end, EvalState frame, Column values, Column affixes):
    cdef Py_ssize_t row
    cdef Text* text
    cdef Text* affix
    if values.kind != STR or affixes.kind != STR:
        return None
    cdef Column result = frame.blank(BOOL)
    for row in range(frame.size):
        text, affix = texts(values) + row, texts(affixes) + row
        if frame.todo[row] == FAST and affix.size <= text.size:
            ints(result)[row] = same_bytes(text.data + at_end * (text.size - affix.size), affix.data, affix.size)
    return result


def search(str answer, EvalState frame, Column values, Column needles):
    """`answer` is contains, find or count."""
    cdef bint wants_count = answer == "count", wants_position = answer == "find"
    cdef Py_ssize_t row, at
    cdef Text* needle
    if values.kind != STR or needles.kind != STR:
        return None
    cdef Column result = frame.blank(INT if wants_count or wants_position else BOOL)
    for row in range(frame.size):
        if _is_ascii_row(frame, values, row) if wants_position else frame.todo[row] == FAST:
            needle = texts(needles) + row
            at = _find(texts(values) + row, 0, needle)
            if not wants_count:
                ints(result)[row] = at if wants_position else at >= 0
            elif needle.size == 0:
                defer(frame, row)
            else:
                while at >= 0:
                    ints(result)[row] += 1
                    at = _find(texts(values) + row, at + needle.size, needle)
    return result


def replace(EvalState frame, Column values, Column olds, Column news):
    cdef Py_ssize_t row, at, done, size
    cdef Text* text
    cdef Text* old
    cdef Text* new
    cdef char* out
    if values.kind != STR or olds.kind != STR or news.kind != STR:
        return None
    cdef Column counts = search("count", frame, values, olds), result = frame.blank(STR)
    result.owners.append(values.owners)
    for row in range(frame.size):
        if frame.todo[row] == FAST:
            text, old, new = texts(values) + row, texts(olds) + row, texts(news) + row
            texts(result)[row] = text[0]
            if ints(counts)[row]:
                size = text.size + ints(counts)[row] * (<Py_ssize_t>new.size - <Py_ssize_t>old.size)
                out, done = frame.text(result, size), 0
                while (at := _find(text, done, old)) >= 0:
                    copy_bytes(out, text.data + done, at - done)
                    copy_bytes(out + at - done, new.data, new.size)
                    out, done = out + at - done + new.size, at + old.size
                copy_bytes(out, text.data + done, text.size - done)
                out += text.size - done - size
                texts(result)[row] = Text(out, size, all_ascii(out, size))
    return result


def partition(EvalState frame, Column values, Column separators):
    cdef Py_ssize_t row, at, end
    cdef Text* text
    if values.kind != STR or separators.kind != STR:
        return None
    cdef Column before = _views(frame, values), middle = _views(frame, values), after = _views(frame, values)
    for row in range(frame.size):
        if frame.todo[row] == FAST:
            text = texts(values) + row
            at = _find(text, 0, texts(separators) + row)
            end = at + texts(separators)[row].size
            if at < 0:
                at = end = text.size
            texts(before)[row], texts(middle)[row] = _part(text, 0, at), _part(text, at, end)
            texts(after)[row] = _part(text, end, text.size)
            if texts(separators)[row].size == 0:
                defer(frame, row)
    return tuple_column([before, middle, after], frame.size)


def split(EvalState frame, Column values, Column separators=None, Column limits=None):
    cdef bint on_spaces = separators is None or separators.kind == NONE
    if values.kind != STR or not (on_spaces or separators.kind == STR) or (limits is not None and limits.kind != INT):
        return None
    cdef Column items = new_column(STR, 0), result = list_column(list, items, frame.size)
    cdef Py_ssize_t row, count
    cdef int64_t limit
    cdef Text* text
    items.owners = values.owners
    items.reserve(8 * frame.size)
    memset(result.slots, 0, frame.size * sizeof(Run))
    for row in range(frame.size):
        if _is_ascii_row(frame, values, row) if on_spaces else frame.todo[row] == FAST:
            text, limit = texts(values) + row, -1 if limits is None else ints(limits)[row]
            if items.size + text.size + 1 > items.capacity:
                require_room(items.size + text.size // 2)
                items.reserve(text.size + 1)
            if on_spaces:
                count = _split_on_spaces(text, limit, texts(items) + items.size)
            elif texts(separators)[row].size == 1 and limit < 0:
                count = _split_on_byte(text, texts(separators)[row].data[0], texts(items) + items.size)
            elif texts(separators)[row].size:
                count = _split_on_text(text, texts(separators) + row, limit, texts(items) + items.size)
            else:
                defer(frame, row)
                continue
            runs(result)[row] = Run(items.size, count)
            items.size += count
    return result


cdef inline Py_ssize_t _split_on_byte(const Text* text, char separator, Text* out) noexcept:
    """Looks at eight bytes at a time."""
    cdef uint64_t word, matches, pattern = 0x0101010101010101ULL * <uint8_t>separator
    cdef Py_ssize_t at, found, start = 0, count = 0, size = text.size
    cdef Text whole = text[0]
    for at in range(0, size, 8):
        if at + 8 <= size:
            word = load64(whole.data + at) ^ pattern
        else:
            word = (load_short(whole.data + at, size - at) ^ pattern) | ~(<uint64_t>0) << 8 * (size - at)
        matches = ~(((word & LOW_BITS) + LOW_BITS) | word | LOW_BITS)
        while matches:
            found = at + (trailing_zeros(matches) >> 3)
            out[count] = _part(&whole, start, found)
            start, count, matches = found + 1, count + 1, matches & (matches - 1)
    out[count] = _part(&whole, start, size)
    return count + 1


cdef Py_ssize_t _split_on_text(const Text* text, const Text* separator, int64_t limit, Text* out) noexcept:
    cdef Py_ssize_t found, start = 0, count = 0
    while count != limit and (found := _find(text, start, separator)) >= 0:
        out[count] = _part(text, start, found)
        start, count = found + separator.size, count + 1
    out[count] = _part(text, start, text.size)
    return count + 1


cdef inline Py_ssize_t _split_on_spaces(const Text* text, int64_t limit, Text* out) noexcept:
    cdef const char* at = text.data
    cdef const char* end = at + text.size
    cdef const char* start
    cdef Py_ssize_t count = 0
    while True:
        while at != end and _is_space(at[0]):
            at += 1
        if at == end:
            return count
        start = at
        while at != end and (count == limit or not _is_space(at[0])):
            at += 1
        out[count] = Text(start, at - start, True)
        count += 1


def join(EvalState frame, Column separators, Column lists):
    if separators.kind != STR or lists.kind != LIST or (<Column>lists.children[0]).kind != STR:
        return None
    cdef Column result = frame.blank(STR)
    cdef Py_ssize_t row, i, size, count
    cdef Text* items
    cdef Text* separator
    cdef char* out
    frame.defer_odd_items(lists)
    for row in range(frame.size):
        if frame.todo[row] == FAST and (count := runs(lists)[row].size):
            items, separator = texts(lists.children[0]) + runs(lists)[row].start, texts(separators) + row
            size = (count - 1) * separator.size
            for i in range(count):
                size += items[i].size
            out = frame.text(result, size)
            for i in range(count):
                if i:
                    copy_bytes(out, separator.data, separator.size)
                    out += separator.size
                copy_bytes(out, items[i].data, items[i].size)
                out += items[i].size
            texts(result)[row] = Text(out - size, size, all_ascii(out - size, size))
    return result
