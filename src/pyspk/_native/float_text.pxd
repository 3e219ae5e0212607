from libc.stdint cimport uint64_t

cdef enum:
    MAX_TEXT = 26


cdef char* put_number(char* out, double number, bint is_single) noexcept nogil
cdef char* put_whole(char* out, uint64_t number, int least_digits) noexcept nogil
