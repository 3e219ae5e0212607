cimport cython
from libc.stdint cimport int64_t

from pyspk._native.column cimport Column, Text


cdef union Register:
    int64_t whole
    double real
    Text text

cdef struct Instruction:
    int code
    int operation  # for arithmetic and comparisons
    int target
    int a
    int b
    int guard  # for SELECT the condition; otherwise a fault counts only where this register is true

cdef struct Port:
    int register
    int width  # 8, or 16 for text
    char* slots


@cython.final
cdef class Machine:
    cdef Instruction* program
    cdef Register* registers
    cdef Port* ports  # the state's loads, then the value's, then the state's stores
    cdef int length
    cdef int state_loads
    cdef int loads
    cdef int port_count
    cdef list columns  # of the ports
    cdef bint only_adds  # the value to the state, as most combining functions do

    cdef Py_ssize_t run(self, const int64_t* keys, Py_ssize_t row, Py_ssize_t stop, Py_ssize_t total) except -1
    cdef int _step(self, Py_ssize_t key, Py_ssize_t row) except -1
