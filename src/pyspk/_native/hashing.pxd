from libc.stdint cimport int64_t

from pyspk._native.column cimport Column

cpdef int64_t portable_hash(object key) except? -1
cpdef Column portable_hashes(Column keys)
