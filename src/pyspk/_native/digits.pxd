from libc.stdint cimport int64_t

cdef extern from *:
    ctypedef long long int128 "__int128"


cdef struct Span:
    const char* data
    Py_ssize_t size

cdef struct Digits:
    bint is_negative
    const char* first  # the first digit that is not a zero
    Py_ssize_t count  # of digits from there on, among which there may be a point
    int64_t scale  # how many of them are after the point, given the exponent


cdef bint read_digits(Span text, Digits* digits) noexcept
cdef bint read_decimal(Span text, int precision, int scale, int128* unscaled) noexcept
