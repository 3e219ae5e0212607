cpdef Py_ssize_t estimate_size(object value) except -1
