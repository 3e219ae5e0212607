cimport cython
from libc.stdint cimport int64_t, uint64_t

from pyspk._native.column cimport Column


@cython.final
cdef class KeyTable:
    cdef readonly Column keys  # the first of each set of equal keys, in the order seen; a key's id is its row
    cdef uint64_t* slots  # 0, or the top half of a key's hash above its id + 1
    cdef int shift  # a hash shifted right by this is its first slot
    cdef dict ids  # replaces the slots once a key turns up that only Python can compare
    cdef Column probe  # holds one key while it is looked up

    cdef Column ids_of(self, Column keys)
    cdef Column known_ids(self, Column keys)
    cdef Py_ssize_t id_of(self, object key) except -1
    cdef Py_ssize_t held_bytes(self) noexcept

    cdef Py_ssize_t _find(self, Column keys, int64_t row, uint64_t hashed, bint add) except -2
    cdef Column _likely_ids(self, Column keys, const uint64_t* hashes)
    cdef Py_ssize_t _id_in_dict(self, object key) except -1
    cdef int _use_dict(self) except -1
    cdef int _grow(self) except -1


cdef Column first_rows(Column ids, Py_ssize_t known)
