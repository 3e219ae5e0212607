"""Writes a parsed pattern for RE2, which DuckDB has, or for the `regex` package, which can do all that Java does."""

from collections.abc import Callable
from typing import NamedTuple

from pyspk.compiler.patterns.tree import (
    BackReference,
    Choice,
    Group,
    Node,
    OneOf,
    Parsed,
    Ranges,
    Repeat,
    Special,
    can_be_empty,
    parts,
)
from pyspk.sql.codecs.regex import characters

MAX_RE2_REPEATS = 1000
MAX_RE2_RANGES = 15_000  # with repeats written out; far more would pass its limit of memory
SURROGATES: Ranges = ((0xD800, 0xDFFF),)

_AFTER_LETTER = r"(?<=[\p{L}\p{Nd}]\p{Mn}*)"
_AFTER_WORD = rf"(?:(?<=_)|{_AFTER_LETTER})"
_BEFORE_WORD = rf"(?=[\p{{L}}\p{{Nd}}_]|{_AFTER_LETTER}\p{{Mn}})"
_BOUNDARY = f"(?:{_AFTER_WORD}(?!{_BEFORE_WORD})|{_BEFORE_WORD}(?!{_AFTER_WORD}))"
IN_REGEX = {
    "A": r"\A",
    "z": r"\Z",
    "Z": r"(?=(?:\r\n|(?<!\r)\n|[\r\x85\u2028\u2029])?\Z)",
    "^": r"(?:\A|(?<=[\n\x85\u2028\u2029])|(?<=\r)(?!\n))(?!\Z)",
    "$": r"(?=[\r\x85\u2028\u2029]|(?<!\r)\n|\Z)",
    "b": _BOUNDARY,
    "B": f"(?!{_BOUNDARY})",
    "G": r"\G",
    "R": r"(?:\r\n|[\n-\r\x85\u2028\u2029])",
    "X": r"\X",
}
WITH_UNIX_LINES = IN_REGEX | {"Z": r"(?=\n?\Z)", "^": r"(?<![^\n])(?!\Z)", "$": r"(?![^\n])"}
IN_RE2 = {  # and the texts on which that would differ from Java
    "A": (r"\A", None),
    "z": (r"\z", None),
    "Z": (r"\z", r"[\n\r\x{85}\x{2028}\x{2029}]\z"),
    "^": ("(?m:^)", r"[\r\x{85}\x{2028}\x{2029}]|(?m:^)\z"),
    "$": ("(?m:$)", r"[\r\x{85}\x{2028}\x{2029}]"),
    "b": (r"\b", r"[^\x00-\x7f]"),
    "B": (r"\B", r"[^\x00-\x7f]"),
    "R": (r"(?:\r\n|[\n-\r\x{85}\x{2028}\x{2029}])", None),
}


class ForRE2(NamedTuple):
    pattern: str
    unless: str  # matches the texts that must not be left to RE2; empty if there are none
    can_be_empty: bool
    looks_back: bool  # so it cannot be tried on the rest of a text alone
    matches_once: bool


def _written(node: Node, leaf: Callable[[Node], str]) -> str:
    match node:
        case Choice(options):
            return "|".join("".join(_written(item, leaf) for item in option) for option in options)
        case Group(kind, body):
            return f"({kind}{_written(body, leaf)})"
        case Repeat(body, least, most, manner):
            inner = _written(body, leaf) if isinstance(body, OneOf | Group) else f"(?:{_written(body, leaf)})"
            return f"{inner}{{{least},{'' if most is None else most}}}{manner}"
    return leaf(node)


def _class(ranges: Ranges, escape: str) -> str:
    def spelled(point: int) -> str:
        return chr(point) if point < 128 and chr(point).isalnum() else escape % point

    if len(ranges) == 1 and ranges[0][0] == ranges[0][1]:
        return spelled(ranges[0][0])
    members = "".join(spelled(low) + (f"-{spelled(high)}" if high > low else "") for low, high in ranges)
    return f"[{members}]" if members else r"[^\s\S]"


def for_regex(parsed: Parsed) -> str:
    def leaf(node: Node) -> str:
        match node:
            case OneOf(ranges) if ranges:
                return _class(ranges, r"\U%08x")
            case Special(kind, unix_lines):
                return (WITH_UNIX_LINES if unix_lines else IN_REGEX)[kind]
            case BackReference(group, ignores_case) if group <= parsed.groups:
                return f"(?{'i' if ignores_case else ''}:\\g<{group}>)"
        return "(?:(?!))"

    return _written(parsed.tree, leaf)


def _re2_leaf(node: Node) -> str:
    if isinstance(node, Special):
        return IN_RE2[node.kind][0]
    assert isinstance(node, OneOf)
    return _class(characters.intersection(node.ranges, characters.complement(SURROGATES)), r"\x{%x}")


def _suits_re2(node: Node) -> bool:
    match node:
        case Group(kind):
            return kind in ("", "?:")
        case Repeat(body, _, most, manner):
            return manner != "+" and (most == 1 or not can_be_empty(body))  # they stop at different empty rounds
        case Special(kind):
            return kind in IN_RE2
    return not isinstance(node, BackReference)


def _size(node: Node, repeats: int = 1) -> int:
    match node:
        case _ if repeats > MAX_RE2_REPEATS:
            return MAX_RE2_RANGES + 1
        case Choice(options):
            return sum(_size(item, repeats) for option in options for item in option)
        case Group(body=body):
            return _size(body, repeats)
        case Repeat(body, least, most):
            return _size(body, repeats * (most or least or 1))
    return repeats * (len(node.ranges) if isinstance(node, OneOf) else 1)


def for_re2(parsed: Parsed) -> ForRE2 | None:
    tree, nodes = parsed.tree, parts(parsed.tree)
    if not all(map(_suits_re2, nodes)) or _size(tree) > MAX_RE2_RANGES:
        return None
    kinds = {node.kind for node in nodes if isinstance(node, Special)}
    return ForRE2(
        _written(tree, _re2_leaf),
        "|".join(sorted({unless for kind in kinds if (unless := IN_RE2[kind][1])})),
        can_be_empty(tree),
        not kinds.isdisjoint("A^bB"),
        all(option[:1] == (Special("A"),) for option in tree.options),
    )
