"""A backtracking matcher of regular expressions over UTF-8, for the programs of `compiler/patterns`.

It gives up on a text where it cannot be sure of the answer, or takes too many steps. Its caller asks another engine.
"""

cimport cython
from cpython.bytearray cimport PyByteArray_AS_STRING
from libc.stdlib cimport free, realloc
from libc.string cimport memcmp

cdef extern from "Python.h" nogil:
    bint Py_UNICODE_ISALPHA(int point)
    bint Py_UNICODE_ISDECIMAL(int point)
    bint Py_UNICODE_ISALNUM(int point)

cdef enum:
    STEPS_FOR_A_TEXT = 10_000
    STEPS_FOR_A_BYTE = 200
    MAX_RETRIES = 1 << 22


@cython.final
cdef class Pattern:
    def __init__(self, bytes code not None, classes, bytes first_bytes not None, int groups, bint can_be_empty):
        """A class is its ASCII members, and its other bounds as packed int32 or None. The program is trusted."""
        cdef bytearray table = bytearray(len(classes) * sizeof(CharacterClass) + 1)
        cdef bytes members, bounds
        cdef Py_ssize_t number
        cdef uint8_t byte
        self.kept, self.groups, self.can_be_empty = (code, classes, table), groups, can_be_empty
        self.code, self.classes = <const Instruction*><const char*>code, <CharacterClass*>PyByteArray_AS_STRING(table)
        for number, (members, bounds) in enumerate(classes):
            for byte in members:
                self.classes[number].has[byte & 0x7f] = True
            self.classes[number].bound_count = -1 if bounds is None else len(bounds) // 4
            if bounds is not None:
                self.classes[number].bounds = <const int32_t*><const char*>bounds
        for byte in first_bytes:
            self.can_start[byte] = True


cdef inline int _point_at(const char* text, int32_t place, int32_t size, int32_t* after) noexcept nogil:
    cdef int point = <uint8_t>text[place]
    place += 1
    if point >= 0x80:
        point &= 0x1f if point < 0xe0 else 0x0f if point < 0xf0 else 0x07
        while place < size and text[place] & 0xc0 == 0x80:
            point, place = (point << 6 | text[place] & 0x3f) & 0xffffff, place + 1
    after[0] = place
    return point


cdef inline int32_t _before(const char* text, int32_t place) noexcept nogil:
    place -= 1
    while place and text[place] & 0xc0 == 0x80:
        place -= 1
    return place


cdef inline int _take(const CharacterClass* members, const char* text, int32_t size, int32_t* place) noexcept nogil:
    """Moves past the next character if it is a member."""
    cdef int32_t after, middle, low = 0, high = members.bound_count
    if place[0] == size:
        return NO_MATCH
    cdef int point = <uint8_t>text[place[0]]
    if point < 0x80:
        place[0] += members.has[point]
        return members.has[point]
    if high < 0:
        return GAVE_UP
    point = _point_at(text, place[0], size, &after)
    while low < high:
        middle = (low + high) // 2
        if members.bounds[middle] <= point:
            low = middle + 1
        else:
            high = middle
    if low % 2:
        place[0] = after
    return low % 2


cdef inline int _is_word(const char* text, int32_t place, int32_t size, int words) noexcept nogil:
    cdef int point = _point_at(text, place, size, &place)
    if point < 0x80:
        return c"a" <= point | 0x20 <= c"z" or c"0" <= point <= c"9" or point == c"_"
    if words == PYTHON:
        return Py_UNICODE_ISALNUM(point)
    if Py_UNICODE_ISALPHA(point) or Py_UNICODE_ISDECIMAL(point):
        return True
    # Java joins a combining mark to the word before it. These blocks have none.
    if point < 0x300 or 0x2000 <= point < 0x20d0 or 0x2100 <= point < 0x2c00 or 0x1f000 <= point < 0x1fb00:
        return False
    return GAVE_UP


@cython.final
cdef class Matcher:
    """For one thread."""

    def __cinit__(self, Pattern pattern not None):
        self.pattern, self.slot_store = pattern, bytearray(8 * pattern.groups + 8)
        self.slots = <int32_t*>PyByteArray_AS_STRING(self.slot_store)

    def __dealloc__(self):
        free(self.retries)

    cdef void reset(self, const char* text, Py_ssize_t size) noexcept nogil:
        self.text, self.size, self.steps_left = text, size, STEPS_FOR_A_TEXT + STEPS_FOR_A_BYTE * size

    cdef int find(self, int32_t start, Anchoring anchoring) noexcept nogil:
        """The first match that starts at a place or later."""
        cdef int slot, outcome
        cdef bint can_be_empty = self.pattern.can_be_empty
        cdef const uint8_t* can_start = self.pattern.can_start
        cdef const uint8_t* text = <const uint8_t*>self.text
        cdef int32_t size = self.size
        cdef int32_t last = start if anchoring != ANYWHERE or self.pattern.code[0].op == START else size
        for slot in range(2 * self.pattern.groups + 2):
            self.slots[slot] = -1
        while start <= last:
            while start < min(last, size) and not can_start[text[start]]:
                start += 1
            if <bint>can_start[text[start]] if start < size else can_be_empty:
                self.depth = 0
                outcome = self._run(0, start, size if anchoring == WHOLE else -1, &self.slots[1])
                if outcome != NO_MATCH:
                    self.slots[0] = start
                    return outcome
            start += 1
        return NO_MATCH

    cdef bint _grow(self) noexcept nogil:
        cdef void* larger = NULL
        if self.capacity < MAX_RETRIES:
            larger = realloc(self.retries, (2 * self.capacity + 64) * sizeof(Retry))
        if larger != NULL:
            self.retries, self.capacity = <Retry*>larger, 2 * self.capacity + 64
        return larger != NULL

    cdef int _is_behind(self, int32_t at, int32_t place, int32_t most) noexcept nogil:
        cdef int32_t start = place, end
        cdef int outcome = self._run(at, start, place, &end)
        while outcome == NO_MATCH and start and most:
            start, most = _before(self.text, start), most - 1
            outcome = self._run(at, start, place, &end)
        return outcome

    cdef int _run(self, int32_t at, int32_t place, int32_t wanted_end, int32_t* end) noexcept nogil:
        """Up to the next ACCEPT. It leaves no retries behind."""
        cdef const Instruction* code = self.pattern.code
        cdef const CharacterClass* classes = self.pattern.classes
        cdef const char* text = self.text
        cdef const Instruction* step
        cdef const CharacterClass* members
        cdef Retry* retry
        cdef Py_ssize_t base = self.depth
        cdef int32_t size = self.size, count, least_place, most, start
        cdef int outcome, other
        while True:
            step, at, outcome = code + at, at + 1, MATCH
            if self.depth == self.capacity and not self._grow():
                return GAVE_UP
            if step.op == ONE:
                outcome = _take(classes + step.a, text, size, &place)
            elif step.op == GREEDY or step.op == LAZY or step.op == POSSESSIVE:
                members, count, most = classes + step.a, 0, step.c
                while count < step.b and (outcome := _take(members, text, size, &place)) == MATCH:
                    count += 1
                least_place = place
                if outcome == MATCH and step.op == LAZY:
                    self.retries[self.depth] = Retry(at - 1, place, most - count)
                    self.depth += 1
                elif outcome == MATCH:
                    while count < most:
                        if place < size and <uint8_t>text[place] < 0x80:
                            if not members.has[<uint8_t>text[place]]:
                                break
                            place += 1
                        elif (other := _take(members, text, size, &place)) != MATCH:
                            outcome = GAVE_UP if other == GAVE_UP else MATCH
                            break
                        count += 1
                    if step.op == GREEDY and place > least_place:
                        self.retries[self.depth] = Retry(at - 1, place, least_place)
                        self.depth += 1
                self.steps_left -= count
            elif step.op == SAVE:
                self.retries[self.depth] = Retry(-1 - step.a, self.slots[step.a], 0)
                self.depth += 1
                self.slots[step.a] = place
            elif step.op == SPLIT:
                self.retries[self.depth] = Retry(at - 1, place, 0)
                self.depth += 1
                at = step.a
            elif step.op == JUMP:
                at = step.a
            elif step.op == ACCEPT:
                if wanted_end < 0 or place == wanted_end:
                    self.depth, end[0] = base, place
                    return MATCH
                outcome = NO_MATCH
            elif step.op == START or step.op == END:
                outcome = place == (0 if step.op == START else size)
            elif step.op == BOUNDARY:
                outcome = place and _is_word(text, _before(text, place), size, step.b)
                other = place < size and _is_word(text, place, size, step.b)
                outcome = GAVE_UP if GAVE_UP in (outcome, other) else (outcome != other) == step.a
            elif step.op == BACK_REFERENCE:
                start, count = self.slots[2 * step.a], self.slots[2 * step.a + 1] - self.slots[2 * step.a]
                outcome = start >= 0 and count <= size - place and memcmp(text + start, text + place, count) == 0
                place += count * outcome
                self.steps_left -= count
            elif step.op == ATOMIC:
                outcome, at = self._run(at, place, -1, &place), step.a
            else:
                outcome = self._run(at, place, -1, &start) if step.op == AHEAD else self._is_behind(at, place, step.c)
                outcome, at = GAVE_UP if outcome == GAVE_UP else outcome == step.b, step.a
            self.steps_left -= 1
            if outcome == GAVE_UP or self.steps_left < 0:
                return GAVE_UP
            while outcome == NO_MATCH:
                if self.depth == base:
                    return NO_MATCH
                retry = self.retries + self.depth - 1
                if retry.at < 0:
                    self.slots[-1 - retry.at] = retry.place
                    self.depth -= 1
                    continue
                step, at, place, outcome = code + retry.at, retry.at + 1, retry.place, MATCH
                if step.op == SPLIT:
                    at = step.b
                    self.depth -= 1
                elif step.op == GREEDY:
                    place = retry.place = _before(text, place)
                    self.depth -= place <= retry.limit
                else:
                    outcome = retry.limit and _take(classes + step.a, text, size, &place)
                    retry.place, retry.limit = place, retry.limit - 1
                    self.depth -= outcome != MATCH
            if outcome == GAVE_UP:
                return GAVE_UP
