"""Bounds the work that a program does and Python might not.

A program computes all of an iterator's items at once, where `any`, `all` and `zip` may stop at the first. Rows for
which that could take long are left to the real function.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, NoReturn

from pyspk._native.column import Column
from pyspk._native.kernels.state import EvalState
from pyspk.compiler import operations
from pyspk.compiler.program import Instruction, Operation

MAX_ITEMS = 256
SHRINKING = 8  # a loop in a loop gets so many times fewer
# On small arguments these can still take any time and memory, unless a kernel computes them.
GROWING = {
    *("*", "**", "<<", "%", "format", "builtins.format", "builtins.pow", "builtins.round", "prod"),
    *("math.comb", "math.factorial", "math.perm"),
    *(".center", ".expandtabs", ".format", ".ljust", ".rjust", ".zfill"),
}


def bounded(instruction: Instruction, limit: int = MAX_ITEMS) -> Instruction:
    detail = instruction.detail
    if instruction.kind == "loop":
        body = detail._replace(instructions=[bounded(each, limit // SHRINKING) for each in detail.instructions])
        return instruction._replace(detail=body, screen=partial(_fail_long_lists, limit))
    if instruction.kind != "apply":
        return instruction
    if detail.name in (operations.RANGE.name, operations.STEPPED_RANGE.name):
        return instruction._replace(screen=partial(_fail_long_ranges, limit))
    if detail.name in GROWING:
        return instruction._replace(detail=detail._replace(function=_give_up))
    return instruction


def _give_up(*arguments: Any) -> NoReturn:
    raise OverflowError("only the real function knows whether this is needed")


def _fail_long_lists(limit: int, frame: EvalState, guard: Column | None, arguments: Sequence[Column]) -> None:
    _fail_above(limit, frame, guard, _apply(frame, guard, operations.LENGTH, arguments[0]))


def _fail_long_ranges(limit: int, frame: EvalState, guard: Column | None, bounds: Sequence[Column]) -> None:
    sizes = _apply(frame, guard, operations.OPERATORS["-"], bounds[1], bounds[0])
    for step in bounds[2:]:
        sizes = _apply(frame, guard, operations.OPERATORS["//"], sizes, step)
    _fail_above(limit, frame, guard, sizes)


def _fail_above(limit: int, frame: EvalState, guard: Column | None, sizes: Column) -> None:
    frame.fail(frame.truth(guard, _apply(frame, guard, operations.OPERATORS[">"], sizes, frame.constant(limit)), True))


def _apply(frame: EvalState, guard: Column | None, operation: Operation, *arguments: Column) -> Column:
    return frame.apply(guard, operation.kernel, operation.function, list(arguments))
