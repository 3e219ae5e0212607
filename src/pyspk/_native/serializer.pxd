from pyspk._native.column cimport Column

cdef bytearray encode(Column batch, Py_ssize_t headroom)
cdef Column decode(object data, Py_ssize_t start)
