cdef class ResultIterable:
    cdef object values  # a list, or a sized iterable that reads a large group from columns or disk
