from pyspk._native.column cimport Column

cdef object END  # what next_record returns after the last record


cdef class Stream:
    cdef public bint columnar  # the records exist as batches, so reading ahead runs no user code out of turn
    cdef public object original  # what mapPartitions gets in place of the stream, as PySpark passes a list or range on
    cdef Column current  # the batch that next_record is working through
    cdef Py_ssize_t position

    cdef object next_record(self)
    cpdef Column next_batch(self)
    cdef Column produce(self)


cdef class Pairs(Stream):
    cdef Stream source

    cdef bint next_pair(self, list pair) except -1
