"""Arithmetic on NumPy's small arrays of float64, for all rows at once.

It has only what gives the same bits whichever way the arrays lie: IEEE's own operations, and reductions along the last
axis. Products of matrices and functions such as `exp` are not among those.
"""

import functools
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np

from pyspk._native.column import Column
from pyspk._native.kernels import stacks
from pyspk._native.kernels.state import EvalState, TooLarge
from pyspk.compiler import operations
from pyspk.compiler.emitter import Constant, Emitter, Value
from pyspk.compiler.program import Operation, Unsupported

MAX_CONSTANT_ITEMS = 1 << 16
MAX_STACK_ITEMS = 1 << 22
MAX_REDUCED_ITEMS = 4096  # NumPy adds up a longer run piece by piece
REDUCTIONS = ("sum", "mean", "min", "max", "argmin", "argmax")
UNIVERSAL = {
    np.sqrt: 1,
    np.square: 1,
    np.abs: 1,
    np.negative: 1,
    np.add: 2,
    np.subtract: 2,
    np.multiply: 2,
    np.divide: 2,
}
OPERATORS: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "builtins.abs": operator.abs,
    "_operator.neg": operator.neg,
}
OF_NUMBERS = ("builtins.int", "builtins.float", "math.sqrt", "math.exp", "math.log")

Kernel = Callable[..., Column | None]


def fits(constant: Any) -> bool:
    is_plain = type(constant) is np.ndarray and constant.dtype == np.float64 and constant.flags.c_contiguous
    return (is_plain and constant.ndim > 0 and 0 < constant.size <= MAX_CONSTANT_ITEMS) or type(constant) is np.float64


def constant(frame: EvalState, array: Any) -> Column:
    return stacks.unstacked(frame.size, np.array(array)[np.newaxis])


def as_numbers(frame: EvalState, guard: Column | None, column: Column) -> Column:
    """NumPy's scalars as Python's, for a test of their truth."""
    layout = stacks.layout_of(column)
    return frame.apply(guard, stacks.numbers_of, _refuse, [column]) if layout and not layout[1] else column


def kernel_for(operation: Operation) -> Kernel | None:
    """Of one of Python's own operations, where an argument is of arrays."""
    if operation.name.startswith("numpy."):
        return operation.kernel
    if operation.name in OPERATORS and not operation.detail:  # in place, it would change its argument
        return functools.partial(_elementwise, OPERATORS[operation.name])
    if operation.name in OF_NUMBERS and operation.kernel is not None:
        return functools.partial(_of_numbers, operation.kernel)
    if operation.name == "field":
        return functools.partial(_item, operation.detail)
    return _squared if operation.name == "**" and not operation.detail else None


def _refuse(*arguments: Any) -> NoReturn:
    raise TypeError("only the real function knows")


def _shape(column: Column) -> tuple[int, ...] | None:
    """None unless its rows are float64, or Python's numbers."""
    if layout := stacks.layout_of(column):
        return layout[1] if layout[0] == "float64" else None
    return () if column.layout in (int, float) else None


def _computed(frame: EvalState, function: Callable[..., Any], *stacked: Any) -> Column | None:
    """What NumPy would warn of is left to the real function."""
    try:
        with np.errstate(all="raise"):
            return stacks.unstacked(frame.size, function(*stacked))
    except FloatingPointError:
        return None


def _elementwise(function: Callable[..., Any], frame: EvalState, *columns: Column) -> Column | None:
    shapes = [shape for column in columns if (shape := _shape(column)) is not None]
    if len(shapes) < len(columns) or all(column.layout is int for column in columns):
        return None
    try:
        common = np.broadcast_shapes(*shapes)
    except ValueError:
        return None
    if frame.size * np.prod(common) > MAX_STACK_ITEMS:
        raise TooLarge
    aligned = [
        stacks.stacked(frame, column).reshape(-1, *[1] * (len(common) - len(shape)), *shape)
        for column, shape in zip(columns, shapes)
    ]
    return _computed(frame, function, *aligned)


def _squared(frame: EvalState, bases: Column, exponents: Column) -> Column | None:
    """NumPy multiplies an array by itself for this, and calls `pow` for a scalar."""
    if not _shape(bases) or exponents.layout is not int or {*exponents.tolist()} != {2}:
        return None
    return _elementwise(np.square, frame, bases)


def _item(index: int, frame: EvalState, column: Column) -> Column | None:
    shape = _shape(column) or ()
    is_scalar = len(shape) == 1 and -shape[0] <= index < shape[0]  # more axes would give a view
    return stacks.unstacked(frame.size, stacks.stacked(frame, column)[:, index]) if is_scalar else None


def _of_numbers(kernel: Kernel, frame: EvalState, column: Column) -> Column | None:
    layout = stacks.layout_of(column)
    return kernel(frame, stacks.numbers_of(frame, column)) if layout and not layout[1] else None


def _reduced(name: str, axis: int | None, frame: EvalState, column: Column) -> Column | None:
    if not (shape := _shape(column)) or axis not in (None, -1, len(shape) - 1):
        return None
    stack = stacks.stacked(frame, column)
    stack = stack.reshape(len(stack), -1) if axis is None else stack
    # Which of two zeros is the least depends on how the processor's lanes fall.
    if stack.shape[-1] > MAX_REDUCED_ITEMS or (name in ("min", "max") and np.signbit(stack[stack == 0]).any()):
        return None
    return _computed(frame, lambda: getattr(stack, name)(axis=-1))


def call_reduction(emitter: Emitter, name: str, arguments: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
    array, *axes = *arguments, *keywords.values()
    axis = axes[0] if axes else Constant(None)
    if (
        axes[1:]
        or keywords.keys() - {"axis"}
        or not isinstance(axis, Constant)
        or type(axis.value) not in (int, type(None))
    ):
        raise Unsupported(f"calls {name} with more than a constant axis")
    kernel = functools.partial(_reduced, name, axis.value)
    return emitter.apply(Operation(f"numpy.{name}", _refuse, kernel, axis.value, is_fresh=True), array)


def call_function(
    emitter: Emitter, function: Any, arguments: Sequence[Value], keywords: Mapping[str, Value]
) -> Value | None:
    if name := next((name for name in REDUCTIONS if function is getattr(np, name)), None):
        return call_reduction(emitter, name, arguments, keywords) if arguments else None
    if type(function) is np.ufunc and UNIVERSAL.get(function) == len(arguments) and not keywords:
        kernel = functools.partial(_elementwise, function)
        return emitter.apply(Operation(f"numpy.{function.__name__}", _refuse, kernel, is_fresh=True), *arguments)
    if function is not np.array or not arguments or keywords.keys() - {"dtype"}:
        return None
    items, *dtypes = *arguments, *keywords.values()
    if dtypes:
        if dtypes[1:] or not isinstance(dtypes[0], Constant) or dtypes[0].value not in (float, np.float64):
            return None
        to_float = Operation("builtins.float", float, operations.FUNCTIONS[float][1])
        items = emitter.mapped(emitter.apply(ONLY_LISTS, items), lambda item: emitter.apply(to_float, item))
    return emitter.apply(Operation("numpy.array", _refuse, stacks.of_lists, is_fresh=True), items)


ONLY_LISTS = Operation("only lists", _refuse, lambda frame, lists: lists if lists.shape[0] == "[" else None, picks=True)
