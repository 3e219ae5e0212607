from libc.stdint cimport int64_t

from pyspk._native.json.buffers cimport Bytes, Span

cdef bint read_whole(Span text, int64_t* number) noexcept
cdef Py_ssize_t read_base64(Span text, Bytes out) except -1
cdef int write_base64(Span data, Bytes out) except -1
cdef int write_real(double number, bint is_single, Bytes out) except -1
cdef int write_string(Span text, Bytes out, bint escapes_pairs=*) except -1
