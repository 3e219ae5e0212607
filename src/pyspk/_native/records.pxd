cdef tuple fields_of(object value, bint exclusive)
cdef tuple parts_of(object value, tuple fields, bint exclusive)
cdef object record_of(object cls, tuple fields, list parts)
cdef bint is_row_class(object cls) noexcept
