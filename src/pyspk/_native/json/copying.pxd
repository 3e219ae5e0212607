from pyspk._native.json.buffers cimport Bytes
from pyspk._native.json.tokens cimport Tokens


cdef bint copy_value(Tokens tokens, Bytes out, bint escapes_pairs) except -1
cdef bint copy_as_text(Tokens tokens, Bytes out) except -1
