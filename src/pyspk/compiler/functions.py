"""Compiles a user's function for each of the ways that a step uses one."""

from collections.abc import Callable
from typing import Any, NamedTuple

from pyspk._native.fused import Operation
from pyspk.compiler import semantics
from pyspk.compiler.emitter import Constant, Emitter, Tuple, Value
from pyspk.compiler.interpreter import NeedsRounds, call
from pyspk.compiler.program import Captures, Instruction, Program, Unsupported


class Compiled(NamedTuple):
    program: Program
    captures: Captures

    @property
    def may_change_arguments(self) -> bool:
        """Whether the real function, where it is called, may do something like `+=` to a list."""
        return _has_in_place(self.program)


def _has_in_place(program: Program) -> bool:
    def is_in_place(instruction: Instruction) -> bool:
        if instruction.kind == "loop":
            return _has_in_place(instruction.detail)
        return (
            instruction.kind == "apply"
            and not instruction.detail.name[-1].isalpha()
            and bool(instruction.detail.detail)
        )

    return any(map(is_in_place, program.instructions))


def _compile(arity: int, body: Callable[..., Value]) -> Compiled:
    try:
        return _attempt(Emitter(), arity, body)
    except NeedsRounds:
        return _attempt(Emitter(writes_loops_out=True), arity, body)


def _attempt(emitter: Emitter, arity: int, body: Callable[..., Value]) -> Compiled:
    try:
        result = emitter.register(body(emitter, *(emitter.emit("input", detail=index) for index in range(arity))))
    except Unsupported:
        raise
    except Exception as error:  # calling is always right, so no surprise in reading a function may fail a job
        raise Unsupported(f"is not understood ({error!r})") from error
    return Compiled(emitter.scope.program(result), emitter.captures)


def compile_function(function: Any, arity: int) -> Compiled:
    return _compile(arity, lambda emitter, *inputs: call(emitter, Constant(function), inputs))


def compile_spread(function: Any, arity: int) -> Compiled:
    """For records that are tuples of its arguments."""
    return _compile(1, lambda emitter, row: call(emitter, Constant(function), semantics.unpack(emitter, row, arity)))


def compile_record_step(operation: int, function: Any) -> Compiled:
    """The result is the new record, a filter's guard, or a flat step's list of new records."""

    def body(emitter: Emitter, record: Value) -> Value:
        def field(index: int) -> Value:
            return semantics.subscript(emitter, record, Constant(index))

        def called(argument: Value) -> Value:
            return call(emitter, Constant(function), [argument])

        match operation:
            case Operation.MAP:
                return called(record)
            case Operation.FILTER:
                return emitter.emit("truth", semantics.for_truth(emitter, called(record)), detail=True)
            case Operation.FLAT_MAP:
                return emitter.iterate(called(record))
            case Operation.MAP_VALUES:
                return Tuple([field(0), called(field(1))])
            case Operation.FLAT_MAP_VALUES:
                key = field(0)
                return emitter.mapped(emitter.iterate(called(field(1))), lambda item: Tuple([key, item]))
            case Operation.KEY_BY:
                return Tuple([called(record), record])
        return field(0 if operation == Operation.KEYS else 1)

    return _compile(1, body)
