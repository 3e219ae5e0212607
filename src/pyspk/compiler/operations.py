"""The pure operations that programs are made of: for each, Python's own way and the kernel if there is one."""

import math
import operator
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from pyspk._native.column import Column, is_immutable
from pyspk._native.kernels import numbers, sequences, strings
from pyspk._native.kernels.state import EvalState
from pyspk.compiler.program import Operation

MAX_RANGE = 1 << 21

_PYTHON_OPERATORS = {
    **dict(zip(("+", "-", "*", "/", "//", "%"), ("add", "sub", "mul", "truediv", "floordiv", "mod"))),
    **dict(zip(("**", "<<", ">>", "&", "|", "^"), ("pow", "lshift", "rshift", "and_", "or_", "xor"))),
    **dict(zip(("<", "<=", "==", "!=", ">=", ">"), ("lt", "le", "eq", "ne", "ge", "gt"))),
}


def _unless_it_mutates(function: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    if isinstance(left, list | set | dict):
        raise TypeError("only the real function may change its argument")
    return function(left, right)


def _operators() -> dict[str, Operation]:
    found = {}
    for symbol, name in _PYTHON_OPERATORS.items():
        function = getattr(operator, name)
        if symbol in numbers.COMPARISONS:
            found[symbol] = Operation(symbol, function, partial(numbers.compare, numbers.COMPARISONS[symbol]))
            continue
        for in_place in (False, True):
            kernel: Any = partial(numbers.arithmetic, numbers.ARITHMETIC.index(symbol))
            found[symbol + ("=" if in_place else "")] = Operation(
                symbol,
                partial(_unless_it_mutates, function) if in_place else function,
                partial(sequences.add, in_place) if symbol == "+" else kernel,
                in_place,
            )
    return found


OPERATORS = _operators()
OPERATOR_FUNCTIONS = {getattr(operator, name): symbol for symbol, name in _PYTHON_OPERATORS.items()} | {
    getattr(operator, f"i{name.rstrip('_')}"): f"{symbol}="
    for symbol, name in _PYTHON_OPERATORS.items()
    if symbol not in numbers.COMPARISONS
}


def _range(*bounds: int) -> list[int]:
    if len(range(*bounds)) > MAX_RANGE:
        raise MemoryError
    return list(range(*bounds))


def _extreme(choose: Callable[..., int], items: Iterable[Any], keys: Iterable[Any]) -> Any:
    items, keys = list(items), list(keys)
    return items[choose(range(len(keys)), key=keys.__getitem__)]


def _sorted(descending: bool, items: Iterable[Any], keys: Iterable[Any]) -> list[Any]:
    return [item for item, _ in sorted(zip(items, keys), key=operator.itemgetter(1), reverse=descending)]


def _totally_ordered(items: list[Any]) -> list[Any]:
    if not is_immutable(tuple(items)):  # sets, for one, are ordered only in part
        raise TypeError("the order may depend on where the sort starts")
    return items


def _if_typed_items(frame: EvalState, lists: Column) -> Column | None:
    return None if "?" in lists.shape or "object" in lists.shape else lists


LIST = Operation("list", list, sequences.to_list)
LENGTH = Operation("len", len, sequences.length)
ITEM = Operation("item", operator.getitem, sequences.item, picks=True)
SLICE = Operation("slice", lambda value, start, stop: value[start:stop], sequences.part, picks=True)
STEPPED_SLICE = Operation("stepped slice", lambda value, *bounds: value[slice(*bounds)])
CONTAINS = Operation("contains", operator.contains, sequences.contains)
FORMAT = Operation("format", format, strings.to_str)
CONCATENATE = Operation("concatenate", lambda *texts: "".join(texts), strings.concatenate)
DISTINCT = Operation("distinct", lambda items: list(dict.fromkeys(items)), sequences.distinct)
SET = Operation("set", set, is_fresh=True)
RANGE = Operation("range", _range, sequences.number_range)
STEPPED_RANGE = Operation("stepped range", _range)
ZIP = Operation("zip", lambda *lists: list(zip(*lists)), sequences.zip_lists)
TEXT_ONLY = Operation("text only", str.__str__, lambda frame, texts: texts if texts.layout is str else None)
TOTALLY_ORDERED = Operation("totally ordered", _totally_ordered, _if_typed_items, picks=True)
REVERSED = Operation("reversed", lambda items: list(reversed(items)))
EXTREMES = {
    f: Operation(f.__name__, partial(_extreme, f), partial(sequences.extreme, f is max), picks=True) for f in (min, max)
}
SORTS = {
    down: Operation("sorted", partial(_sorted, down), partial(sequences.sort, down), down) for down in (False, True)
}


def field(index: int) -> Operation:
    kernel = partial(sequences.field, index) if abs(index) < 2**62 else None
    return Operation("field", operator.itemgetter(index), kernel, index, picks=True)


def attribute(name: str) -> Operation:
    def read(value: Any) -> Any:
        if isinstance(value, tuple):
            position: Any = sequences.field_position(type(value), name)
            return value[position]
        if callable(found := getattr(value, name)):
            raise TypeError("a method has no place in a column")
        return found

    return Operation("attribute", read, partial(sequences.attribute, name), name, picks=True)


def unpack(width: int) -> Operation:
    def exactly(value: Any) -> tuple[Any, ...]:
        if len(items := tuple(value)) != width:
            raise ValueError("another length")
        return items

    return Operation("unpack", exactly, partial(sequences.to_tuple, width), width)


# The kernel of each function for each number of arguments. Other numbers are Python's to compute.
FUNCTIONS: dict[Any, dict[int, Any]] = {
    len: {1: sequences.length},
    int: {1: numbers.to_int},
    float: {1: numbers.to_float},
    str: {1: strings.to_str},
    abs: {1: partial(numbers.negate, True)},
    operator.abs: {1: partial(numbers.negate, True)},
    operator.neg: {1: partial(numbers.negate, False)},
    round: {1: partial(numbers.round_to_int, "round"), 2: numbers.round_to_digits},
    pow: {2: OPERATORS["**"].kernel},
    format: {1: strings.to_str},
    operator.contains: {2: sequences.contains},
    **{function: {} for function in (repr, ascii, ord, chr, hex, bin, oct, divmod, operator.pos, operator.invert)},
    **{function: {} for name, function in vars(math).items() if callable(function) and not name.startswith("_")},
    **{getattr(math, name): {1: partial(numbers.call_libm, index)} for index, name in enumerate(numbers.LIBM)},
    **{getattr(math, name): {1: partial(numbers.round_to_int, name)} for name in ("floor", "ceil", "trunc")},
}

# Likewise for those whose first argument is anything that can be iterated.
CONSUMERS: dict[Any, dict[int, Any]] = {
    list: {1: sequences.to_list},
    tuple: {1: partial(sequences.to_tuple, -1)},
    sum: {1: sequences.total},
    any: {1: partial(sequences.any_or_all, True)},
    all: {1: partial(sequences.any_or_all, False)},
    math.fsum: {},
    math.prod: {},
}

# The methods that change no built-in value, with the receiver counted as an argument.
METHODS: dict[str, dict[int, Any]] = {
    **{name: {} for name in dir(str) if not name.startswith("_") and name not in ("maketrans", "format_map")},
    **{name: {} for name in ("decode", "hex", "get", "is_integer", "bit_length", "bit_count")},
    **{name: {1: partial(strings.consists_of, classes)} for name, classes in strings.CHARACTER_TESTS.items()},
    **{name: {2: partial(strings.search, name)} for name in ("find", "count")},
    **{
        name: dict.fromkeys((1, 2), partial(strings.strip, name != "rstrip", name != "lstrip"))
        for name in ("strip", "lstrip", "rstrip")
    },
    "split": dict.fromkeys((1, 2, 3), strings.split),
    "encode": {1: strings.encode},
    "title": {1: partial(strings.capitalize, True)},
    "capitalize": {1: partial(strings.capitalize, False)},
    "lower": {1: partial(strings.change_case, False)},
    "upper": {1: partial(strings.change_case, True)},
    "startswith": {2: partial(strings.has_affix, False)},
    "endswith": {2: partial(strings.has_affix, True)},
    "replace": {3: strings.replace},
    "partition": {2: strings.partition},
    "join": {2: strings.join},
}
