"""Calls of `re`'s functions, and of the methods of a constant pattern and of its matches."""

import functools
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pyspk._native.kernels import patterns as kernels
from pyspk._native.matcher import Pattern, Words
from pyspk.compiler import operations
from pyspk.compiler.emitter import Constant, Emitter, Tuple, Value
from pyspk.compiler.patterns.assembling import assemble
from pyspk.compiler.patterns.python_syntax import tree_of
from pyspk.compiler.program import Operation, Unsupported
from pyspk.compiler.records import name_in, new_record

FINDERS = ("match", "search", "fullmatch")
ARGUMENT_COUNTS = {**dict.fromkeys([*FINDERS, "findall", "split"], 1), "sub": 2, "compile": 0}  # after the pattern


class Match(Value):
    """`groups` is None, or a tuple of the whole match and each group."""

    description = "a match other than for its truth and its groups"

    def __init__(self, pattern: re.Pattern[Any], groups: Value) -> None:
        self.pattern, self.groups = pattern, groups


def call_function(emitter: Emitter, name: str, arguments: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
    if name not in ARGUMENT_COUNTS or not arguments or keywords.keys() - {"flags"}:
        raise Unsupported(f"calls re.{name}")
    pattern, *rest = arguments
    rest, flags = rest[: ARGUMENT_COUNTS[name]], [*rest[ARGUMENT_COUNTS[name] :], *keywords.values()]
    known = [each.value for each in (pattern, *flags) if isinstance(each, Constant)]
    if len(known) <= len(flags) or (name in ("sub", "split") and len(flags) > len(keywords)):
        raise Unsupported(f"calls re.{name} with a count, or with a pattern that is not constant")
    compiled = re.compile(*known)
    return Constant(compiled) if name == "compile" else call_pattern_method(emitter, compiled, name, rest)


@functools.lru_cache(maxsize=256)
def _program(pattern: re.Pattern[Any]) -> Pattern | None:
    return None if (tree := tree_of(pattern)) is None else assemble(tree, Words.PYTHON)


def call_pattern_method(emitter: Emitter, pattern: re.Pattern[Any], name: str, arguments: Sequence[Value]) -> Value:
    if name == "compile" or len(arguments) != ARGUMENT_COUNTS.get(name):
        raise Unsupported(f"calls a pattern's {name} in that way")
    method, program = getattr(pattern, name), _program(pattern)
    detail: tuple[Any, ...] = pattern.pattern, pattern.flags
    kernel: Callable[..., Any] | None = None
    if name in FINDERS:
        kernel = None if program is None else functools.partial(kernels.match, program, name)
        groups = Operation(name, lambda text: (found := method(text)) and (found[0], *found.groups()), kernel, detail)
        return Match(pattern, emitter.apply(groups, *arguments))
    if program is None or program.can_be_empty:
        return emitter.apply(Operation(name, method, None, detail), *arguments)
    if name != "sub":
        kernel = functools.partial(kernels.find_all if name == "findall" else kernels.split, program)
    elif (replacement := name_in(arguments[0])) is not None and (parts := _parts(pattern, replacement)) is not None:
        kernel = functools.partial(kernels.substitute, program, parts)
        method, detail, arguments = functools.partial(method, replacement), (*detail, replacement), arguments[1:]
    return emitter.apply(Operation(name, method, kernel, detail), *arguments)


def _parts(pattern: re.Pattern[Any], replacement: str) -> list[bytes | int] | None:
    """Of a replacement whose only escapes are the numbers of groups."""
    parts: list[bytes | int] = []
    for place, piece in enumerate(re.split(r"\\([1-9])(?![0-9])", replacement)):
        if "\\" in piece or (place % 2 and int(piece) > pattern.groups):
            return None
        parts.append(int(piece) if place % 2 else piece.encode(errors="surrogatepass"))
    return parts


def call_match_method(emitter: Emitter, match: Match, name: str, arguments: Sequence[Value]) -> Value:
    def group(key: Any) -> Value:
        number = match.pattern.groupindex.get(key, key)
        if type(number) is not int or not 0 <= number <= match.pattern.groups:
            return emitter.emit("fail")
        return emitter.apply(operations.field(number), match.groups)

    keys = [each.value for each in arguments if isinstance(each, Constant) and type(each.value) in (int, str)]
    if name == "group" and len(keys) == len(arguments):
        return Tuple([*map(group, keys)]) if keys[1:] else group(keys[0] if keys else 0)
    if name not in ("groups", "groupdict") or arguments:
        raise Unsupported(f"calls a match's {name} in that way")
    group(0)  # None has neither
    if name == "groups":
        return Tuple([group(number + 1) for number in range(match.pattern.groups)])
    return new_record(emitter, dict, {key: group(key) for key in match.pattern.groupindex})
