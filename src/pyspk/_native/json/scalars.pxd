from libc.stdint cimport int64_t

from pyspk._native.json.buffers cimport Bytes, Span

cdef extern from *:
    ctypedef long long int128 "__int128"


cdef struct Digits:  # a number in decimal notation
    bint is_negative
    const char* first  # the first digit that is not a zero
    Py_ssize_t count  # of digits from there on, among which there may be a point
    int64_t scale  # how many of them are after the point, given the exponent


cdef bint read_whole(Span text, int64_t* number) noexcept
cdef bint read_digits(Span text, Digits* digits) noexcept
cdef bint read_decimal(Span text, int precision, int scale, int128* unscaled) noexcept
cdef Py_ssize_t read_base64(Span text, Bytes out) except -1
cdef int write_base64(Span data, Bytes out) except -1
cdef int write_real(double number, bint is_single, Bytes out) except -1
cdef int write_string(Span text, Bytes out, bint escapes_pairs=*) except -1
