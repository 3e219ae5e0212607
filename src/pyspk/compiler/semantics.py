"""Python's operators, subscripts and attributes on the compiler's values."""

import inspect
import math
import operator
import re
from collections import Counter, OrderedDict, defaultdict
from types import FunctionType, ModuleType
from typing import Any

from pyspk._native.classes import is_named_tuple
from pyspk._native.column import is_immutable
from pyspk._native.kernels.lookup import Lookup
from pyspk._native.kernels.sequences import field_position
from pyspk._native.kernels.state import is_self_contained
from pyspk.compiler import operations, records, standard_library
from pyspk.compiler.emitter import Constant, Emitter, Lazy, NewList, NewSet, Tuple, Value
from pyspk.compiler.patterns.calls import Match, call_match_method
from pyspk.compiler.program import Operation, Unsupported

MAPPINGS = (dict, OrderedDict, Counter, defaultdict)
CONTAINERS = (*MAPPINGS, set, frozenset, list, tuple, range)


class Slice(Value):
    def __init__(self, *bounds: Value) -> None:
        self.bounds = bounds


class Method(Value):
    description = "a method without calling it"

    def __init__(self, receiver: Value, name: str) -> None:
        self.receiver, self.name = receiver, name


def known_truth(value: Value) -> bool | None:
    if isinstance(value, Constant) and (is_immutable(value.value) or type(value.value) is FunctionType):
        return bool(value.value)
    return bool(value.items) if isinstance(value, Tuple) else None


def for_truth(emitter: Emitter, value: Value) -> Value:
    """Something with the same truth that fits a column."""
    if (container := captured(emitter, value)) is not None:
        return Constant(bool(container))
    if isinstance(value, Match):
        return value.groups
    return value.distinct if isinstance(value, NewSet) else value


def truth(emitter: Emitter, value: Value, wanted: bool = True) -> Value:
    value = for_truth(emitter, value)
    known = known_truth(value)
    return emitter.emit("truth", value, detail=wanted) if known is None else Constant(known == wanted)


def binary(emitter: Emitter, symbol: str, left: Value, right: Value) -> Value:
    if symbol == "[]":
        return subscript(emitter, left, right)
    if symbol == "+=" and isinstance(left, NewList):
        emitter.append(left, emitter.iterate(right), is_list=True)
        return left
    if symbol not in operations.OPERATORS:
        raise Unsupported(f"uses the operator {symbol}")
    if symbol == "+" and isinstance(left, Tuple) and isinstance(right, Tuple):
        return Tuple([*left.items, *right.items])
    return emitter.apply(operations.OPERATORS[symbol], left, right)


def identical(emitter: Emitter, left: Value, right: Value) -> Value:
    if isinstance(left, Constant) and isinstance(right, Constant):
        return Constant(left.value is right.value)
    for value, other in ((left, right), (right, left)):
        if isinstance(other, Constant) and (other.value is None or type(other.value) is bool):
            return emitter.emit("is", value.groups if isinstance(value, Match) else value, detail=other.value)
    raise Unsupported("compares with `is` something other than None, True or False")


def captured(emitter: Emitter, value: Value) -> Any:
    """The built-in container that a value is, if it comes from outside the function. It stays a Python object."""
    if not isinstance(value, Constant) or type(value.value) not in CONTAINERS:
        return None
    emitter.depend_on(value.value)
    return value.value


def look_up(emitter: Emitter, container: Any, method: str, *arguments: Value) -> Value:
    function = getattr(container, method)
    if method == "__getitem__" and type(container) is defaultdict:
        raise Unsupported("indexes a defaultdict, which may add to it")
    keys = [argument.value for argument in arguments if isinstance(argument, Constant) and is_immutable(argument.value)]
    if len(keys) == len(arguments):
        try:
            return Constant(function(*keys))
        except (LookupError, TypeError):
            return emitter.emit("fail")
    if method != "__contains__":
        emitter.captures.looked_into.append(container)
    kernel = (
        Lookup(container, method) if isinstance(container, dict | set | frozenset) and 0 < len(arguments) < 3 else None
    )
    return emitter.apply(Operation(method, function, kernel, id(container), picks=True), *arguments)


def contains(emitter: Emitter, container: Value, item: Value) -> Value:
    if (held := captured(emitter, container)) is not None:
        if type(held) in (list, tuple) and len(held) <= 8 and is_immutable(tuple(held)):
            return emitter.apply(operations.CONTAINS, emitter.iterate(container), item)
        return look_up(emitter, held, "__contains__", item)
    if isinstance(container, NewSet):
        emitter.apply(Operation("hash", hash), item)  # an item that cannot be hashed raises
        container = container.distinct
    return emitter.apply(
        operations.CONTAINS, emitter.iterate(container) if isinstance(container, Tuple) else container, item
    )


def subscript(emitter: Emitter, container: Value, index: Value) -> Value:
    if isinstance(container, Match):
        return call_match_method(emitter, container, "group", [index])
    if isinstance(index, Constant) and type(index.value) is slice:
        index = Slice(*map(Constant, (index.value.start, index.value.stop, index.value.step)))
    if isinstance(index, Slice):
        start, stop, step = (*index.bounds, Constant(None))[:3]
        if isinstance(step, Constant) and step.value is None:
            return emitter.apply(operations.SLICE, container, start, stop)
        return emitter.apply(operations.STEPPED_SLICE, container, start, stop, step)
    if (held := captured(emitter, container)) is not None and hasattr(held, "__getitem__"):
        return look_up(emitter, held, "__getitem__", index)
    if (name := records.name_in(index)) is not None:
        return emitter.apply(records.field(name), container)
    if not isinstance(index, Constant) or type(index.value) is not int:
        return emitter.apply(operations.ITEM, container, index)
    if isinstance(container, Tuple) and -len(container.items) <= index.value < len(container.items):
        return container.items[index.value]
    return emitter.apply(operations.field(index.value), container)


def unpack(emitter: Emitter, value: Value, count: int) -> list[Value]:
    if isinstance(value, Tuple) and len(value.items) == count:
        return list(value.items)
    if isinstance(value, Constant) and type(value.value) is tuple and len(value.value) == count:
        return [*map(Constant, value.value)]
    fields = emitter.apply(operations.unpack(count), whole(emitter, value))
    return [subscript(emitter, fields, Constant(index)) for index in range(count)]


def unpack_starred(emitter: Emitter, value: Value, before: int, after: int) -> list[Value]:
    items = emitter.apply(operations.LIST, whole(emitter, value))
    if before + after:
        subscript(emitter, items, Constant(before + after - 1))  # too few items raise
    rest = emitter.apply(operations.SLICE, items, Constant(before), Constant(-after or None))
    ends = [subscript(emitter, items, Constant(index)) for index in (*range(before), *range(-after, 0))]
    return [*ends[:before], emitter.apply(operations.LIST, rest), *ends[before:]]


def whole(emitter: Emitter, value: Value) -> Value:
    """An iterable in a form that fits a column. Unlike `iterate`, it leaves a tuple's fields apart."""
    return emitter.iterate(value) if isinstance(value, Lazy | Constant) else value


def attribute(emitter: Emitter, value: Value, name: str, to_call: bool) -> Value:
    if not isinstance(value, Constant):
        return Method(value, name) if to_call else emitter.apply(operations.attribute(name), value)
    owner = value.value
    if (
        is_immutable(owner)
        or type(owner) in (*CONTAINERS, re.Pattern)
        or (to_call and type(owner).__name__ == "ndarray")
    ):
        return Method(value, name)
    if is_self_contained(owner):
        return Method(value, name) if to_call else Constant(getattr(owner, name))
    if type(owner) is type and owner in standard_library.VALUE_CLASSES:
        return Constant(getattr(owner, name))
    if is_named_tuple(type(owner)) and field_position(type(owner), name) is not None:
        return Constant(getattr(owner, name))
    if not (isinstance(owner, ModuleType) and owner in (operator, math)):
        emitter.captures.names.add(name)
    if not _is_plainly_stored(owner, name):
        raise Unsupported(f"reads the attribute {name} of a {type(owner).__name__}")
    found = getattr(owner, name)
    return Constant(int(found) if owner is re and type(found) is re.RegexFlag else found)


def _is_plainly_stored(owner: Any, name: str) -> bool:
    """Whether reading an attribute runs none of the user's code."""
    if name in getattr(type(owner), "_constant_properties", ()):
        return True
    if type(owner) is ModuleType:
        return name in vars(owner)
    found = inspect.getattr_static(owner, name, property)
    if found is property or type(type(owner).__getattribute__) is FunctionType:
        return False
    if isinstance(found, FunctionType | staticmethod | classmethod) or owner is str:
        return True
    return not hasattr(type(found), "__get__")
