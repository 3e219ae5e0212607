cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t

cpdef enum Op:  # an instruction is one of these and three operands
    ONE  # a character of a class
    GREEDY  # class, least, most
    LAZY
    POSSESSIVE
    SPLIT  # go to the first operand, and on failure to the second
    JUMP
    SAVE  # note the place in a slot: group g has slots 2g and 2g + 1
    BACK_REFERENCE
    START
    END
    BOUNDARY  # whether one is wanted, and the `Words`
    AHEAD  # a body follows. Operands: where it ends, and whether it has to match
    BEHIND  # likewise, and the most characters that it can match
    ATOMIC
    ACCEPT

cpdef enum Words:  # what is a character of a word, beyond ASCII
    JAVA
    PYTHON

cdef enum:
    NO_MATCH = 0
    MATCH = 1
    GAVE_UP = -1

cdef enum Anchoring:
    ANYWHERE
    AT_START
    WHOLE

cdef struct Instruction:
    int32_t op, a, b, c

cdef struct CharacterClass:
    uint8_t has[128]
    const int32_t* bounds  # they ascend, and in pairs give where a range beyond ASCII starts and stops
    int32_t bound_count  # negative if its members beyond ASCII are not known

cdef struct Retry:
    int32_t at  # the instruction to go back to, or for a slot to restore, minus one minus its number
    int32_t place
    int32_t limit  # for a repeat: the first place to give back to, or how many more a lazy one may take


@cython.final
cdef class Pattern:
    cdef object kept  # what the pointers point into
    cdef const Instruction* code
    cdef CharacterClass* classes
    cdef uint8_t can_start[256]  # for each first byte of a match
    cdef readonly int groups
    cdef readonly bint can_be_empty


@cython.final
cdef class Matcher:
    cdef Pattern pattern
    cdef bytearray slot_store
    cdef int32_t* slots  # after a match, where each group starts and stops; -1 if it took no part
    cdef Retry* retries
    cdef Py_ssize_t depth, capacity
    cdef const char* text
    cdef int32_t size
    cdef int64_t steps_left

    cdef void reset(self, const char* text, Py_ssize_t size) noexcept nogil
    cdef int find(self, int32_t start, Anchoring anchoring) noexcept nogil
    cdef int _run(self, int32_t at, int32_t place, int32_t wanted_end, int32_t* end) noexcept nogil
    cdef int _is_behind(self, int32_t at, int32_t place, int32_t most) noexcept nogil
    cdef bint _grow(self) noexcept nogil
