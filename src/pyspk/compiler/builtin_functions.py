"""Calls of the built-in functions, methods and classes that are known to be pure."""

import itertools
import operator
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from types import BuiltinFunctionType
from typing import Any

from pyspk._native.classes import is_named_tuple
from pyspk._native.records import is_row
from pyspk.compiler import operations, records, semantics, standard_library
from pyspk.compiler.emitter import Constant, Emitter, Lazy, NewList, NewSet, Register, Tuple, Value
from pyspk.compiler.patterns import calls as patterns
from pyspk.compiler.program import Operation, Unsupported, arrays_module

Call = Callable[[Value, Sequence[Value]], Value]
Keywords = Mapping[str, Value]
NONE = Constant(None)


class View(Value):
    """The keys, values or items of a captured dict."""

    description = "a view of a dict other than in a for statement"

    def __init__(self, items: Any) -> None:
        self.items = items


class Library:
    """`call` compiles a call of any function, a user's too."""

    def __init__(self, emitter: Emitter, call: Call) -> None:
        self._emitter, self._call = emitter, call

    def call_function(self, function: Any, arguments: Sequence[Value], keywords: Keywords) -> Value:
        emitter, name = self._emitter, getattr(function, "__qualname__", type(function).__name__)
        if type(function) is operator.itemgetter and len(arguments) == 1:
            items = [semantics.subscript(emitter, arguments[0], Constant(key)) for key in _bound_to(function)]
            return items[0] if len(items) == 1 else Tuple(items)
        if type(function) is operator.attrgetter and len(arguments) == 1 and "." not in str(_bound_to(function)):
            items = [semantics.attribute(emitter, arguments[0], key, False) for key in _bound_to(function)]
            return items[0] if len(items) == 1 else Tuple(items)
        if getattr(function, "__objclass__", None) is str and arguments:
            receiver = emitter.apply(operations.TEXT_ONLY, arguments[0])
            return self.call_method(receiver, function.__name__, arguments[1:], keywords)
        if isinstance(function, BuiltinFunctionType) and type(function.__self__) in (str, *semantics.CONTAINERS):
            return self.call_method(Constant(function.__self__), function.__name__, arguments, keywords)
        if is_row(function) and keywords and not arguments:
            return records.new_record(emitter, function, keywords)
        if function is dict and not arguments:
            return records.new_record(emitter, dict, keywords)
        if isinstance(function, type) and is_named_tuple(function):
            return self._named_tuple(function, arguments, keywords)
        if isinstance(function, type) and issubclass(function, Exception) and function.__module__ == "builtins":
            return emitter.emit("fail")  # it is made only to be raised
        if type(function) in (BuiltinFunctionType, type):
            result = self._call_builtin(function, arguments, keywords)
            if result is not None:
                return result
        raise Unsupported(f"calls {name}")

    def call_library(self, function: Any, arguments: Sequence[Value], keywords: Keywords) -> Value | None:
        """None for a function of no library that the compiler knows."""
        module, _, name = standard_library.full_name(function).rpartition(".")
        if module == "re":
            return patterns.call_function(self._emitter, name, arguments, keywords)
        if type(function) is BuiltinFunctionType and type(function.__self__) is re.Pattern:
            return self.call_method(Constant(function.__self__), function.__name__, arguments, keywords)
        if "numpy" in (module, type(function).__module__):
            return arrays_module().call_function(self._emitter, function, arguments, keywords)  # type: ignore[no-any-return]
        return standard_library.call_function(self._emitter, function, arguments, keywords)

    def _call_library_method(self, receiver: Value, name: str, arguments: Sequence[Value]) -> Value | None:
        emitter = self._emitter
        if isinstance(receiver, patterns.Match):
            return patterns.call_match_method(emitter, receiver, name, arguments)
        if isinstance(receiver, standard_library.Digest) and not arguments:
            return standard_library.call_digest_method(emitter, receiver, name)
        if isinstance(receiver, Constant) and type(receiver.value) is re.Pattern:
            return patterns.call_pattern_method(emitter, receiver.value, name, arguments)
        if name in ("items", "keys", "values") and not arguments:
            table = semantics.captured(emitter, receiver)
            return View(getattr(table, name)()) if type(table) in semantics.MAPPINGS else None
        key = records.name_in(arguments[0]) if name == "get" and 1 <= len(arguments) <= 2 else None
        if key is not None and not isinstance(receiver, Constant):
            return emitter.apply(records.field_or_default(key), receiver, [*arguments, NONE][1])
        if name == "encode" and len(arguments) == 1 and str(records.name_in(arguments[0])).lower() in ("utf-8", "utf8"):
            return self.call_method(receiver, name, [], {})
        return emitter.apply(records.AS_DICT, receiver) if name == "asDict" and not arguments else None

    def _call_builtin(self, function: Any, arguments: Sequence[Value], keywords: Keywords) -> Value | None:
        emitter = self._emitter
        if function in (min, max) and arguments and keywords.keys() <= {"key"}:
            return self._extreme(function, arguments, keywords.get("key", NONE))
        if function is sorted and len(arguments) == 1 and keywords.keys() <= {"key", "reverse"}:
            return self._sorted(arguments[0], keywords.get("key", NONE), keywords.get("reverse", Constant(False)))
        if not keywords and (result := self._special_form(function, *arguments)) is not None:
            return result
        if function in operations.CONSUMERS and arguments:
            arguments = [
                semantics.whole(emitter, arguments[0]) if function is tuple else emitter.iterate(arguments[0]),
                *arguments[1:],
            ]
            return self._apply(function.__name__, function, operations.CONSUMERS[function], arguments, keywords)
        if function in operations.FUNCTIONS:
            name = f"{function.__module__}.{function.__name__}"
            return self._apply(name, function, operations.FUNCTIONS[function], arguments, keywords)
        return None

    def _special_form(self, function: Any, *arguments: Value) -> Value | None:
        emitter = self._emitter
        match function.__name__ if function.__module__ in ("builtins", "_operator") else "", arguments:
            case _, [left, right] if function in operations.OPERATOR_FUNCTIONS:
                return semantics.binary(emitter, operations.OPERATOR_FUNCTIONS[function], left, right)
            case "getitem", [container, index]:
                return semantics.subscript(emitter, container, index)
            case "bool" | "truth" | "not_", [value]:
                return semantics.truth(emitter, value, function is not operator.not_)
            case "len", [NewSet(distinct=distinct)]:
                return emitter.apply(operations.LENGTH, distinct)
            case "len", [value] if (held := semantics.captured(emitter, value)) is not None:
                return Constant(len(held))
            case "list", []:
                return emitter.new_list()
            case "set", [value]:
                return self.new_set(value)
            case "isinstance", [value, classes] if (known := _classes_in(classes)) is not None:
                return emitter.apply(Operation("isinstance", lambda row: isinstance(row, known), detail=known), value)
            case "any" | "all", [value]:
                items = emitter.iterate_partly(value)
                return self._apply(function.__name__, function, operations.CONSUMERS[function], [items], {})
        with emitter.tracking() as work:
            made = self._iterator(function, arguments)
        return None if made is None else Lazy(made, emitter.scope, work)

    def _iterator(self, function: Any, arguments: Sequence[Value]) -> Value | None:
        emitter, count = self._emitter, len(arguments)
        if function is range and 1 <= count <= 3:
            bounds = [Constant(0), *arguments] if count == 1 else arguments
            return emitter.apply(operations.STEPPED_RANGE if count == 3 else operations.RANGE, *bounds)
        if function is zip and count:
            return emitter.apply(operations.ZIP, *map(emitter.iterate_partly, arguments))
        if function is itertools.pairwise and count == 1:
            items = emitter.iterate(arguments[0])
            return emitter.apply(operations.ZIP, items, emitter.apply(operations.SLICE, items, Constant(1), NONE))
        if function is reversed and count == 1:
            return emitter.apply(operations.REVERSED, arguments[0])
        if function is enumerate and 1 <= count <= 2:
            items, start = emitter.iterate(arguments[0]), arguments[1] if count == 2 else Constant(0)
            stop = semantics.binary(emitter, "+", start, emitter.apply(operations.LENGTH, items))
            return emitter.apply(operations.ZIP, emitter.apply(operations.RANGE, start, stop), items)
        if function is map and count == 2:
            return emitter.mapped(emitter.iterate(arguments[1]), lambda item: self._call(arguments[0], [item]))
        if function is filter and count == 2:
            kept = emitter.new_list()
            emitter.loop(emitter.iterate(arguments[1]), lambda item: self._keep_if(arguments[0], item, kept))
            return kept
        return None

    def _keep_if(self, test: Value, item: Value, kept: NewList) -> None:
        emitter = self._emitter
        verdict = item if _is_none(test) else self._call(test, [item])
        with emitter.at(emitter.scope, emitter.register(emitter.emit("truth", verdict, detail=True))):
            emitter.append(kept, item)

    def new_set(self, items: Value) -> Value:
        if isinstance(items, NewSet):
            raise Unsupported("copies a set")
        distinct = self._emitter.apply(operations.DISTINCT, semantics.whole(self._emitter, items))
        return NewSet(self._emitter.scope, distinct)

    def _extreme(self, function: Any, arguments: Sequence[Value], key: Value) -> Value:
        emitter = self._emitter
        if len(arguments) == 1:
            items = emitter.iterate(arguments[0])
            return emitter.apply(operations.EXTREMES[function], items, self._keys(items, key))
        keys = arguments if _is_none(key) else [self._call(key, [argument]) for argument in arguments]
        best, best_key = arguments[0], keys[0]
        for argument, its_key in zip(arguments[1:], keys[1:]):
            guards = emitter.branch(semantics.binary(emitter, ">" if function is max else "<", its_key, best_key))
            best, best_key = emitter.choose(guards, argument, best), emitter.choose(guards, its_key, best_key)
        return best

    def _sorted(self, iterable: Value, key: Value, reverse: Value) -> Value | None:
        if not isinstance(reverse, Constant) or type(reverse.value) is not bool:
            return None
        emitter = self._emitter
        if isinstance(iterable, NewSet) and _is_none(key):  # distinct items have no ties for the set's order to break
            items = emitter.apply(operations.TOTALLY_ORDERED, iterable.distinct)
        else:
            items = emitter.iterate(iterable)
        return emitter.apply(operations.SORTS[reverse.value], items, self._keys(items, key))

    def _keys(self, items: Value, key: Value) -> Value:
        return items if _is_none(key) else self._emitter.mapped(items, lambda item: self._call(key, [item]))

    def _named_tuple(self, cls: Any, arguments: Sequence[Value], keywords: Keywords) -> Register:
        given = dict(zip(cls._fields, arguments))
        fields = {**{name: Constant(value) for name, value in cls._field_defaults.items()}, **given, **keywords}
        is_generated = cls.__new__.__code__.co_filename == "<string>" and cls.__init__ is object.__init__
        if (
            not is_generated
            or len(given) < len(arguments)
            or given.keys() & keywords
            or fields.keys() != {*cls._fields}
        ):
            raise Unsupported(f"calls {cls.__name__} in an unusual way")
        return self._emitter.emit("tuple", *(fields[name] for name in cls._fields), detail=cls)

    def call_method(self, receiver: Value, name: str, arguments: Sequence[Value], keywords: Keywords) -> Value:
        emitter = self._emitter
        if isinstance(receiver, NewList) and name in ("append", "extend") and len(arguments) == 1 and not keywords:
            emitter.append(
                receiver, arguments[0] if name == "append" else emitter.iterate(arguments[0]), name == "extend"
            )
            return NONE
        if (
            name == "get"
            and not keywords
            and type(table := semantics.captured(emitter, receiver)) in semantics.MAPPINGS
        ):
            return semantics.look_up(emitter, table, name, *arguments)
        if not keywords and (result := self._call_library_method(receiver, name, arguments)) is not None:
            return result
        if "numpy" in sys.modules and name in arrays_module().REDUCTIONS:
            return arrays_module().call_reduction(emitter, name, [receiver, *arguments], keywords)  # type: ignore[no-any-return]
        if name not in operations.METHODS and name not in standard_library.VALUE_METHODS:
            raise Unsupported(f"calls the method {name}")
        if name == "join" and len(arguments) == 1:
            arguments = [emitter.iterate(arguments[0])]

        def method(value: Any, *others: Any, **named: Any) -> Any:
            if not isinstance(found := getattr(value, name), BuiltinFunctionType):  # a named tuple's own, or its field
                raise TypeError("not a built-in method")
            return found(*others, **named)

        return self._apply(f".{name}", method, operations.METHODS.get(name, {}), [receiver, *arguments], keywords)

    def _apply(
        self, name: str, function: Any, kernels: Mapping[int, Any], arguments: Sequence[Value], keywords: Keywords
    ) -> Value:
        operation = Operation(name, function, kernels.get(len(arguments)), picks=name in (".get", "sum"))
        return self._emitter.apply(
            operation.with_keywords(len(arguments), tuple(keywords)), *arguments, *keywords.values()
        )


def _bound_to(getter: Any) -> Sequence[Any]:
    return list(getter.__reduce__()[1])


def _is_none(value: Value) -> bool:
    return isinstance(value, Constant) and value.value is None


def _classes_in(value: Value) -> tuple[type, ...] | None:
    """The classes of an `isinstance` test, unless one has its own idea of an instance."""
    options = value.items if isinstance(value, Tuple) else [value]
    classes = [option.value if isinstance(option, Constant) else None for option in options]
    return tuple(cls for cls in classes if cls) if all(type(cls) is type for cls in classes) else None
