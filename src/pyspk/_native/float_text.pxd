cdef enum:
    MAX_TEXT = 26


cdef char* put_number(char* out, double number, bint is_single) noexcept nogil
