from libc.stdint cimport int32_t

cimport cython

cdef struct Cell:
    const char* data  # in the records, or in the text that was unescaped from them
    int32_t size  # -1 for null


@cython.final
cdef class Cells:
    cdef Cell* cells  # column after column
    cdef readonly Py_ssize_t rows
    cdef Py_ssize_t columns
    cdef readonly bytearray widths  # int32: how many fields each record has
    cdef list owners  # of what the cells point into

    cdef Cell* column(self, Py_ssize_t index) except NULL
