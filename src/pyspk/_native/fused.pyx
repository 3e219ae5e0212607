"""The loop that passes each record through a run of users' functions, depth first and lazily."""

cimport cython
from cpython.object cimport PyObject
from cpython.mem cimport PyMem_Free, PyMem_Malloc

from pyspk._native cimport capi
from pyspk._native.capi cimport call1
from pyspk._native.stream cimport END, Stream


cpdef enum Operation:
    MAP
    FILTER
    FLAT_MAP
    MAP_VALUES
    FLAT_MAP_VALUES
    KEY_BY
    KEYS
    VALUES

cdef struct Step:
    Operation operation
    PyObject* function  # borrowed from Fused.functions
    Py_ssize_t position  # in the list or tuple that a flat step is working through; -1 for an iterator
    Py_ssize_t outer  # the flat step that was open when this one opened, or -1


@cython.final
cdef class Fused(Stream):
    cdef Stream source
    cdef Step* steps
    cdef Py_ssize_t length
    cdef list functions
    cdef list pending  # for each open flat step, what its function returned
    cdef list keys  # for each open FLAT_MAP_VALUES step, its record's key
    cdef Py_ssize_t innermost  # the last open flat step, or -1

    def __init__(self, Stream source not None, operations, functions):
        cdef Py_ssize_t i
        self.source = source
        self.functions = list(functions)
        self.length = len(self.functions)
        self.pending = [None] * self.length
        self.keys = [None] * self.length
        self.innermost = -1
        self.steps = <Step*>PyMem_Malloc(self.length * sizeof(Step))
        if self.steps == NULL:
            raise MemoryError
        for i in range(self.length):
            self.steps[i] = Step(operations[i], capi.list_item(<PyObject*>self.functions, i), 0, -1)

    def __dealloc__(self):
        PyMem_Free(self.steps)

    cdef object next_record(self):
        cdef Py_ssize_t at
        cdef Step* step
        while True:
            at = self.innermost
            if at < 0:
                record = self.source.next_record()
                if record is END:
                    return END
            else:
                record = self._next_item(at)
                if record is END:
                    self.pending[at] = None
                    self.innermost = self.steps[at].outer
                    continue
            for at in range(at + 1, self.length):
                step = self.steps + at
                if step.operation == MAP:
                    record = call1(<object>step.function, record)
                elif step.operation == FILTER:
                    if not call1(<object>step.function, record):
                        break
                elif step.operation == FLAT_MAP:
                    self._open(at, call1(<object>step.function, record))
                    break
                elif step.operation == MAP_VALUES:
                    record = (record[0], call1(<object>step.function, record[1]))
                elif step.operation == FLAT_MAP_VALUES:
                    self._open(at, call1(<object>step.function, record[1]))
                    self.keys[at] = record[0]
                    break
                elif step.operation == KEY_BY:
                    record = (call1(<object>step.function, record), record)
                elif step.operation == KEYS:
                    record = record[0]
                else:
                    record = record[1]
            else:
                return record

    cdef int _open(self, Py_ssize_t at, object items) except -1:
        cdef bint indexed = type(items) is list or type(items) is tuple
        self.pending[at] = items if indexed else iter(items)
        self.steps[at].position = 0 if indexed else -1
        self.steps[at].outer = self.innermost
        self.innermost = at
        return 0

    cdef inline object _next_item(self, Py_ssize_t at):
        cdef Step* step = self.steps + at
        items = self.pending[at]
        if step.position < 0:
            item = next(items, END)
            if item is END:
                return END
        elif step.position >= capi.item_count(<PyObject*>items):
            return END
        else:
            item = (<list>items)[step.position] if type(items) is list else (<tuple>items)[step.position]
            if type(items) is list and capi.references(<PyObject*>items) == 2:
                (<list>items)[step.position] = None  # nobody else has the list, and this lets the item be exclusive
            step.position += 1
        return item if step.operation == FLAT_MAP else (self.keys[at], item)
