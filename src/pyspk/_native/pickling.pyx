"""cloudpickle, with its cost per object taken out, and with the file names that tracebacks need."""

import copyreg
import io
import marshal
import pickle
from types import CodeType, FunctionType

import cloudpickle

cdef enum:
    OUT_OF_BAND_BYTES = 4096  # smaller buffers are cheaper inside the pickle
    STEADY_MARSHAL = 2  # later versions' bytes depend on reference counts, which would upset checksums


def _reduce_code(code):
    """cloudpickle's own way drops the file name."""
    try:
        return marshal.loads, (marshal.dumps(code, STEADY_MARSHAL),)
    except ValueError:  # from Python 3.14 a slice can be a constant, and only later versions hold one
        return _with_constants, (code.replace(co_consts=()), code.co_consts)


def _with_constants(code, constants):
    return code.replace(co_consts=constants)


cdef object reduce_definition = cloudpickle.Pickler.reducer_override
cdef dict reducers = {**cloudpickle.Pickler.dispatch_table, CodeType: _reduce_code}


cdef class _Overrides:
    cdef object pickler

    def __call__(self, value):
        if isinstance(value, (type, FunctionType)):
            return reduce_definition(self.pickler, value)
        return NotImplemented


class _Pickler(cloudpickle.Pickler):
    def __init__(self, file, buffer_callback):
        self.dispatch_table = {**copyreg.dispatch_table, **reducers}  # cloudpickle's is a slow ChainMap
        super().__init__(file, protocol=5, buffer_callback=buffer_callback)


cdef object _pickled(object value, object buffer_callback):
    cdef _Overrides overrides = _Overrides()
    file = io.BytesIO()
    pickler = overrides.pickler = _Pickler(file, buffer_callback)
    pickler.reducer_override = overrides
    try:
        pickler.dump(value)
    finally:
        overrides.pickler = None
    return file


def dump_whole(value):
    return _pickled(value, None).getvalue()


def dump_objects(value):
    """Return a pickle, and the large buffers that it refers to."""
    buffers = []

    def is_in_band(buffer):
        raw = buffer.raw()
        if raw.nbytes < OUT_OF_BAND_BYTES:
            return True
        buffers.append(raw)
        return False

    return _pickled(value, is_in_band).getbuffer(), buffers


def load_objects(data, buffers):
    return pickle.loads(data, buffers=buffers)
