"""A pattern of Python's `re` as a tree. Python's own parser reads it."""

import importlib
import re
import sys
import warnings
from typing import Any

from pyspk.compiler.patterns.assembling import captures
from pyspk.compiler.patterns.tree import BackReference, Choice, Group, Node, OneOf, Parsed, Ranges, Repeat, Special

NEWLINE = OneOf(((10, 10),))
NOT_NEWLINE = OneOf(((0, 9), (11, sys.maxunicode)))
REPEATS = {"MAX_REPEAT": "", "MIN_REPEAT": "?"}
CATEGORIES = {"DIGIT": r"\d", "SPACE": r"\s", "WORD": r"\w", "NOT_DIGIT": r"\D", "NOT_SPACE": r"\S", "NOT_WORD": r"\W"}
FOLLOWED_FLAGS = re.UNICODE | re.VERBOSE | re.IGNORECASE | re.MULTILINE | re.DOTALL

_parser: Any = importlib.import_module("re._parser")


class _Unsuited(Exception):
    pass


def tree_of(pattern: re.Pattern[Any]) -> Parsed | None:
    if type(pattern.pattern) is not str or pattern.flags & ~FOLLOWED_FLAGS.value:
        return None
    with warnings.catch_warnings(action="ignore"):  # compiling it has given them
        items = _parser.parse(pattern.pattern, pattern.flags)
    try:
        return Parsed(_sequence(items, pattern.flags), pattern.groups, dict(pattern.groupindex))
    except _Unsuited:
        return None


def _sequence(items: Any, flags: int) -> Choice:
    return Choice((tuple(_node(str(op), operand, flags) for op, operand in items),))


def _only(*nodes: Node) -> Choice:
    return Choice((nodes,))


def _node(op: str, operand: Any, flags: int) -> Node:
    match op, operand:
        case "LITERAL", _:
            return _class([(op, operand)], flags)
        case "NOT_LITERAL", _:
            return _class([("NEGATE", None), ("LITERAL", operand)], flags)
        case "IN", _:
            return _class([(str(kind), value) for kind, value in operand], flags)
        case "ANY", _:
            return OneOf(((0, sys.maxunicode),)) if flags & re.DOTALL else NOT_NEWLINE
        case "BRANCH", (_, options):
            return Group("?:", Choice(tuple(_sequence(option, flags).options[0] for option in options)))
        case "SUBPATTERN", (group, 0, 0, items):
            return Group("?:" if group is None else "", _sequence(items, flags))
        case _, (least, most, items) if op in REPEATS:
            body = _sequence(items, flags)
            if most > 1 and captures(body):  # Python keeps some groups of a round that it has given back
                raise _Unsuited
            item = body.options[0][0] if len(body.options[0]) == 1 else Group("?:", body)
            return Repeat(item, least, None if most == _parser.MAXREPEAT else most, REPEATS[op])
        case "ASSERT" | "ASSERT_NOT", (direction, items):
            return Group(f"?{'<' if direction < 0 else ''}{'=' if op == 'ASSERT' else '!'}", _sequence(items, flags))
        case "GROUPREF", _:
            return BackReference(operand, bool(flags & re.IGNORECASE))
        case "AT", _:
            return _anchor(str(operand), bool(flags & re.MULTILINE))
    raise _Unsuited


def _anchor(name: str, is_multiline: bool) -> Node:
    match name:
        case "AT_BEGINNING" | "AT_END" if is_multiline:
            return Group("?!" if name == "AT_END" else "?<!", _only(NOT_NEWLINE))
        case "AT_BEGINNING" | "AT_BEGINNING_STRING":
            return Special("A")
        case "AT_END":
            return Group("?=", _only(Repeat(NEWLINE, 0, 1, ""), Special("z")))
        case "AT_END_STRING" | "AT_BOUNDARY":
            return Special("b" if name == "AT_BOUNDARY" else "z")
    raise _Unsuited


def _class(items: list[tuple[str, Any]], flags: int) -> OneOf:
    spans = [(value, value) if kind == "LITERAL" else value for kind, value in items if kind in ("LITERAL", "RANGE")]
    categories = [CATEGORIES[str(value).removeprefix("CATEGORY_")] for kind, value in items if kind == "CATEGORY"]
    for category in categories:
        spans += [(point, point) for point in range(128) if re.match(category, chr(point))]
    if ignores_case := bool(flags & re.IGNORECASE):
        if any(high > 127 for _, high in spans):  # some, such as the Kelvin sign, match a letter of ASCII
            raise _Unsuited
        spans += [
            (ord(other := chr(point).swapcase()), ord(other)) for low, high in spans for point in range(low, high + 1)
        ]
    ranges = _merged(spans)
    return OneOf(_complement(ranges) if items[0][0] == "NEGATE" else ranges, bool(categories) or ignores_case)


def _merged(spans: list[tuple[int, int]]) -> Ranges:
    merged: list[tuple[int, int]] = []
    for low, high in sorted(spans):
        if merged and low <= merged[-1][1] + 1:
            merged[-1] = merged[-1][0], max(merged[-1][1], high)
        else:
            merged.append((low, high))
    return tuple(merged)


def _complement(ranges: Ranges) -> Ranges:
    gaps = zip([0, *(high + 1 for _, high in ranges)], [*(low - 1 for low, _ in ranges), sys.maxunicode])
    return tuple((low, high) for low, high in gaps if low <= high)
