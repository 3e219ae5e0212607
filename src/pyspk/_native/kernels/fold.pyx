"""Runs a combining function record by record on machine values, since each result feeds the next."""

cimport cython
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.math cimport fabs
from libc.stdint cimport int64_t
from libc.string cimport memmove

from pyspk._native.bits cimport prefetch
from pyspk._native.column cimport Column, Text, slot_width
from pyspk._native.kernels.scalars cimport (
    ADD, add_overflows, float_operation, float_order, int_operation, int_order, is_exact_as_double, text_order,
)

cdef enum:
    LOOKAHEAD = 12


cpdef enum Code:
    INT_ARITHMETIC
    FLOAT_ARITHMETIC
    INT_COMPARE
    FLOAT_COMPARE
    TEXT_COMPARE
    TO_FLOAT
    FLOAT_ABS
    SELECT
    FAIL


@cython.final
cdef class Machine:
    """Register 0 holds 1, and register 1 holds 0.

    Loads and stores are `(register, column)`. No row of those columns may be odd when it is used,
    and they must not grow while the machine is in use.
    """

    def __cinit__(self, int register_count, list program, list state_loads, list value_loads, list stores):
        cdef Py_ssize_t i
        cdef Column column
        ports = state_loads + value_loads + stores
        self.length, self.port_count, self.state_loads = len(program), len(ports), len(state_loads)
        self.loads = len(state_loads) + len(value_loads)
        self.columns = [port[1] for port in ports]
        self.registers = <Register*>PyMem_Calloc(register_count, sizeof(Register))
        self.program = <Instruction*>PyMem_Calloc(self.length + 1, sizeof(Instruction))
        self.ports = <Port*>PyMem_Calloc(self.port_count + 1, sizeof(Port))
        if self.registers == NULL or self.program == NULL or self.ports == NULL:
            raise MemoryError
        self.registers[0].whole = 1
        for i, (code, operation, target, a, b, guard) in enumerate(program):
            self.program[i] = Instruction(code, operation, target, a, b, guard)
        for i, (register, column) in enumerate(ports):
            self.ports[i] = Port(register, slot_width(column.kind), column.slots)
        if len(program) == len(state_loads) == len(value_loads) == len(stores) == 1:
            code, operation, target, a, b, guard = program[0]
            self.only_adds = (
                (code == INT_ARITHMETIC or code == FLOAT_ARITHMETIC) and operation == ADD and guard == 0
                and {a, b} == {state_loads[0][0], value_loads[0][0]} and stores[0] == (target, state_loads[0][1])
            )

    def __dealloc__(self):
        PyMem_Free(self.registers)
        PyMem_Free(self.program)
        PyMem_Free(self.ports)

    cdef Py_ssize_t run(self, const int64_t* keys, Py_ssize_t row, Py_ssize_t stop, Py_ssize_t total) except -1:
        """Merge rows' values into the states of their keys. Return the first row that Python has to, or `stop`."""
        cdef Port* state = self.ports
        cdef int code = self.program.code
        cdef int64_t whole
        cdef double real
        while row < stop:
            if self.state_loads and row + LOOKAHEAD < total:
                prefetch(state.slots + state.width * keys[row + LOOKAHEAD])
            if not self.only_adds:
                if not self._step(keys[row], row):
                    break
            elif code == INT_ARITHMETIC:
                if add_overflows((<int64_t*>state.slots)[keys[row]], (<int64_t*>state[1].slots)[row], &whole):
                    break
                (<int64_t*>state.slots)[keys[row]] = whole
            else:
                if not float_operation(ADD, (<double*>state.slots)[keys[row]], (<double*>state[1].slots)[row], &real):
                    break
                (<double*>state.slots)[keys[row]] = real
            row += 1
        return row

    cdef inline int _step(self, Py_ssize_t key, Py_ssize_t row) except -1:
        """Return 0, with the state unchanged, on a fault."""
        cdef Register* r = self.registers
        cdef Port* port
        cdef Instruction* now
        cdef Text* kept
        cdef Py_ssize_t at
        cdef int i, order
        cdef bint fine
        for i in range(self.loads):
            port, at = self.ports + i, key if i < self.state_loads else row
            if port.width == 8:
                r[port.register].whole = (<int64_t*>port.slots)[at]
            else:
                r[port.register].text = (<Text*>port.slots)[at]
        for i in range(self.length):
            now, fine = self.program + i, True
            if now.code == INT_ARITHMETIC:
                fine = int_operation(now.operation, r[now.a].whole, r[now.b].whole, &r[now.target].whole)
            elif now.code == FLOAT_ARITHMETIC:
                fine = float_operation(now.operation, r[now.a].real, r[now.b].real, &r[now.target].real)
            elif now.code == SELECT:
                r[now.target] = r[now.a if r[now.guard].whole else now.b]
            elif now.code == TO_FLOAT:
                r[now.target].real, fine = r[now.a].whole, is_exact_as_double(r[now.a].whole)
            elif now.code == FLOAT_ABS:
                r[now.target].real = fabs(r[now.a].real)
            elif now.code == FAIL:
                fine = False
            else:
                if now.code == INT_COMPARE:
                    order = int_order(r[now.a].whole, r[now.b].whole)
                elif now.code == FLOAT_COMPARE:
                    order = float_order(r[now.a].real, r[now.b].real)
                else:
                    order = text_order(&r[now.a].text, &r[now.b].text)
                r[now.target].whole, fine = order & now.operation != 0, order != 0
            if not fine and r[now.guard].whole:
                return 0
        for i in range(self.loads, self.port_count):
            port = self.ports + i
            if port.width == 8:
                (<int64_t*>port.slots)[key] = r[port.register].whole
                continue
            kept = <Text*>port.slots + key
            if r[port.register].text.size > kept.size:  # a shorter one takes the old one's place
                kept.data = (<Column>self.columns[i]).allocate_text(r[port.register].text.size)
            kept.size, kept.ascii = r[port.register].text.size, r[port.register].text.ascii
            if kept.size:
                memmove(<char*>kept.data, r[port.register].text.data, kept.size)
        return 1
