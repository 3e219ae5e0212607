"""A quick estimate of the memory that an arbitrary Python value holds."""

from cpython.buffer cimport PyObject_CheckBuffer
from cpython.object cimport PyObject

from pyspk._native.capi cimport unicode_length, unicode_width

from gc import get_referents
from itertools import islice
from sys import getsizeof
from types import BuiltinFunctionType, FunctionType, ModuleType

cdef enum:
    SAMPLED_ITEMS = 8  # of a container; the rest are taken to be like them
    DEPTH = 5
    VISITS = 200  # bounds the time spent on one value, whatever its shape

cdef tuple SHARED = (type, ModuleType, FunctionType, BuiltinFunctionType)


cpdef Py_ssize_t estimate_size(object value) except -1:
    cdef int visits = VISITS
    return <Py_ssize_t>min(_size(value, DEPTH, &visits), 1e15)


cdef double _size(object value, int depth, int* visits) except -1:
    cls = type(value)
    if value is None or cls is bool:
        return 0
    if cls is str:
        return 56 + unicode_length(<PyObject*>value) * unicode_width(<PyObject*>value)
    if cls is float:
        return 24
    if cls is int:
        return 32 if -(1 << 60) < value < (1 << 60) else getsizeof(value)
    if cls is bytes or cls is bytearray:
        return 48 + len(value)
    if depth == 0 or visits[0] <= 0:
        return 64
    visits[0] -= 1
    if cls is tuple or cls is list:
        return 56 + 8 * len(value) + _items(value, len(value), depth, visits)
    if cls is set or cls is frozenset:
        return 216 + 40 * len(value) + _items(list(islice(value, SAMPLED_ITEMS)), len(value), depth, visits)
    if isinstance(value, dict):
        return (
            160
            + 40 * dict.__len__(value)
            + _items(list(islice(dict.keys(value), SAMPLED_ITEMS)), dict.__len__(value), depth, visits)
            + _items(list(islice(dict.values(value), SAMPLED_ITEMS)), dict.__len__(value), depth, visits)
        )
    if isinstance(value, SHARED):
        return 0
    if PyObject_CheckBuffer(value) and hasattr(value, "nbytes"):
        return 128 + value.nbytes  # getsizeof leaves out what an array view keeps alive
    parts = get_referents(value)
    return getsizeof(value, 64) + _items(parts, len(parts), depth, visits)


cdef double _items(object sample, Py_ssize_t count, int depth, int* visits) except -1:
    """The size of `count` items that are like those of the sequence `sample`."""
    cdef Py_ssize_t available = len(sample), taken = min(available, SAMPLED_ITEMS), i
    cdef double total = 0
    if taken == 0:
        return 0
    for i in range(taken):
        total += _size(sample[i * available // taken], depth - 1, visits)
    return total * count / taken
