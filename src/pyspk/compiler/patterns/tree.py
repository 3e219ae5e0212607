"""A regular expression in no engine's syntax, with no flags left in it."""

from dataclasses import dataclass
from typing import NamedTuple

Ranges = tuple[tuple[int, int], ...]  # of code points, sorted, with both ends included


@dataclass(frozen=True)
class OneOf:
    ranges: Ranges
    is_only_for_ascii: bool = False  # which other characters belong to it is not known


@dataclass(frozen=True)
class Choice:
    """Each option is a sequence."""

    options: tuple[tuple["Node", ...], ...]


@dataclass(frozen=True)
class Group:
    kind: str  # what follows the bracket: nothing if it captures, or `?:`, `?>`, `?=`, `?!`, `?<=` or `?<!`
    body: Choice


@dataclass(frozen=True)
class Repeat:
    body: "Node"
    least: int
    most: int | None
    manner: str  # nothing if greedy, `?` if lazy and `+` if possessive


@dataclass(frozen=True)
class Special:
    """The letter of an escape such as `\\b`, or `^` or `$` for the ends of any line."""

    kind: str
    unix_lines: bool = False


@dataclass(frozen=True)
class BackReference:
    group: int
    ignores_case: bool


Node = OneOf | Choice | Group | Repeat | Special | BackReference


class Parsed(NamedTuple):
    tree: Choice
    groups: int
    names: dict[str, int]


def parts(node: Node) -> list[Node]:
    """The node and all within it."""
    match node:
        case Choice(options):
            return [node, *(part for option in options for item in option for part in parts(item))]
        case Group(body=body) | Repeat(body=body):
            return [node, *parts(body)]
    return [node]


def can_be_empty(node: Node) -> bool:
    match node:
        case Choice(options):
            return any(all(map(can_be_empty, option)) for option in options)
        case Group(kind, body):
            return kind[-1:] in ("=", "!") or can_be_empty(body)
        case Repeat(body, least):
            return least == 0 or can_be_empty(body)
        case Special(kind):
            return kind not in "RX"
    return isinstance(node, BackReference)
