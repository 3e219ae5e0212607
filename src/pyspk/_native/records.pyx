"""The values that a RECORD column holds, taken apart and put together again.

| Class | Its fields | Its parts |
|---|---|---|
| a registered dataclass | the names of its attributes | their values |
| `dict` | its keys, which are strings | their values |
| SQL's `Row` | its names | its items |
| NumPy's `ndarray` | one pair, of a dtype and a shape | its bytes |

A value has to be *exclusive*, with no other reference to it, unless it cannot change. An array of no dimensions
stands for one of NumPy's scalars. Only compiled functions make those, and arrays of other than float64.
"""

from cpython.buffer cimport PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.dict cimport PyDict_Next
from cpython.object cimport PyObject
from libc.string cimport memcpy

from pyspk._native.classes import record_fields

cdef enum:
    MAX_FIELDS = 512
    MAX_KEYS = 64  # a dict with more is a table, whose keys differ from one to the next
    MAX_ARRAY_BYTES = 4096

cdef object row_class = None, new_array = None


def register_row_class(cls):
    """A tuple whose instances keep a list of names in `__fields__`."""
    global row_class
    row_class = cls


def is_row(cls):
    return is_row_class(cls)


cdef bint is_row_class(object cls) noexcept:
    return cls is row_class and cls is not None


cdef inline bint _is_array_class(object cls):
    return cls.__name__ == "ndarray" and cls.__module__ == "numpy"


cdef tuple fields_of(object value, bint exclusive):
    """None if it is no record."""
    cls = type(value)
    if cls is row_class:
        names = vars(value).get("__fields__")
        return tuple(names) if type(names) is list and 0 < len(names) == len(value) <= MAX_FIELDS else None
    if not exclusive:
        return None
    if cls is dict:
        return tuple(value) if 0 < len(value) <= MAX_KEYS and all([type(key) is str for key in value]) else None
    if _is_array_class(cls):
        return (("float64", value.shape),) if value.ndim and 0 < value.nbytes <= MAX_ARRAY_BYTES else None
    return record_fields(cls)


cdef tuple parts_of(object value, tuple fields, bint exclusive):
    """Of a value of a record's class. None if it does not have these fields, or may not be taken apart."""
    cls = type(value)
    if cls is row_class:
        names = vars(value).get("__fields__")
        is_alike = type(names) is list and len(value) == len(fields) and tuple(names) == fields
        return tuple.__getitem__(value, slice(None)) if is_alike else None
    if not exclusive:
        return None
    if type(fields[0] if fields else None) is tuple:
        dtype, shape = fields[0]
        flags = value.flags
        is_own = flags.owndata and flags.c_contiguous and flags.writeable
        is_alike = shape and value.shape == shape and value.dtype.isbuiltin == 1 and value.dtype == dtype
        return (value.tobytes(),) if is_own and is_alike else None
    state = value if cls is dict else value.__dict__
    return tuple((<dict>state).values()) if _has_keys(state, fields) else None


cdef bint _has_keys(dict state, tuple names) except -1:
    cdef Py_ssize_t position = 0
    cdef PyObject* key
    if len(state) != len(names):
        return False
    for name in names:
        PyDict_Next(state, &position, &key, NULL)
        if key != <PyObject*>name and (type(<object>key) is not str or <object>key != name):
            return False
    return True


cdef object record_of(object cls, tuple fields, list parts):
    cdef Py_ssize_t at
    cdef dict state
    if cls is row_class:
        value = tuple.__new__(cls, parts)
        value.__dict__["__fields__"] = list(fields)
        return value
    if cls is not dict and type(fields[0] if fields else None) is tuple:
        return _array_of(fields[0], parts[0])
    value = {} if cls is dict else object.__new__(cls)
    state = value if cls is dict else value.__dict__
    for at in range(len(fields)):
        state[fields[at]] = parts[at]
    return value


cdef object _array_of(tuple layout, bytes data):
    global new_array
    cdef Py_buffer view
    if new_array is None:
        from numpy import zeros as new_array
    dtype, shape = layout
    array = new_array(shape, dtype)
    PyObject_GetBuffer(array, &view, PyBUF_WRITABLE)
    memcpy(view.buf, <const char*>data, min(view.len, len(data)))  # a filler has no bytes
    PyBuffer_Release(&view)
    return array if shape else array[()]


def rows_of(names, columns):
    """A `Row` for each position of some lists. They share the list of names."""
    cdef list rows = []
    for values in zip(*columns):
        row = tuple.__new__(row_class, values)
        row.__dict__["__fields__"] = names
        rows.append(row)
    return rows
