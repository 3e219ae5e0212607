"""Expressions as users write them, through the API or in SQL, before names and types are resolved."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pyspk.errors import AnalysisException
from pyspk.errors.query_context import CallSite
from pyspk.sql.logical import syntax
from pyspk.sql.logical.expressions import Literal
from pyspk.sql.types import STRING, DataType, sql_name

SHOWN_NAMES = {"not": "!", "isnull": "isNull", "isnotnull": "isNotNull", "isnan": "isNaN"}


class Node:
    site: CallSite | None = None  # the line that built it, if that was through the API

    def note_site(self, site: CallSite) -> None:
        object.__setattr__(self, "site", site)

    def toString(self) -> str:
        """Programs get a column's name as `column._jc.toString()`."""
        return _text(self)


@dataclass(frozen=True, eq=False)
class Name(Node):
    parts: Sequence[str]


@dataclass(frozen=True, eq=False)
class Star(Node):
    of: Sequence[str] = ()  # a table or a struct
    without: Sequence[Node] = ()
    pattern: str | None = None
    columns: Sequence[Node] | None = None  # those of one frame
    replaced: Sequence[Node] = ()  # each an alias, in place of the column of its name


@dataclass(frozen=True, eq=False)
class Text(Node):
    """An expression in SQL, which is read with the settings of the session that resolves it."""

    sql: str
    parse: Callable[[str, Any], Node]  # given the text and the mode


@dataclass(frozen=True, eq=False)
class Resolved(Node):
    """An expression that is resolved already. For a frame's own column, `source` is that frame's plan."""

    expression: Any
    source: Any = None


@dataclass(frozen=True, eq=False)
class Call(Node):
    name: str
    args: Sequence[Node] = ()
    distinct: bool = False
    ignore_nulls: bool = False
    where: Node | None = None
    within: Sequence[Node] = ()  # the order of WITHIN GROUP
    respect_nulls: bool = False


@dataclass(frozen=True, eq=False)
class Cast(Node):
    child: Node
    to: DataType
    tries: bool = False


@dataclass(frozen=True, eq=False)
class Alias(Node):
    child: Node
    names: Sequence[str]
    metadata: Mapping[str, Any] | None = None


@dataclass(frozen=True, eq=False)
class Ordered(Node):
    child: Node
    ascending: bool
    nulls_first: bool


@dataclass(frozen=True, eq=False)
class WindowFrame:
    """Bounds count from the current row, and are negative before it. None is unbounded."""

    by_rows: bool
    start: Node | None
    end: Node | None


@dataclass(frozen=True, eq=False)
class Over(Node):
    child: Node
    partition: Sequence[Node]
    order: Sequence[Node]
    frame: WindowFrame | None


@dataclass(frozen=True, eq=False)
class Outer(Node):
    """It may name a column of the query around this one."""

    child: Node


@dataclass(frozen=True, eq=False)
class Lambda(Node):
    parameters: Sequence[str]
    body: Node


@dataclass(frozen=True, eq=False)
class Subquery(Node):
    kind: str  # "scalar", "exists" or "in"
    build: Callable[[Any], Any]  # makes the plan, given the resolver of the query around it
    values: Sequence[Node] = ()


@dataclass(frozen=True, eq=False)
class UserCall(Node):
    function: Any
    args: Sequence[Node]


@dataclass(frozen=True, eq=False)
class Custom(Node):
    """A call of a function that SQL has no name for. `bind` takes a binder and the resolved arguments."""

    bind: Any
    args: Sequence[Node]


@dataclass(frozen=True, eq=False)
class Keyword(Node):
    """An argument given by name."""

    name: str
    child: Node


@dataclass(frozen=True, eq=False)
class TableArgument(Node):
    build: Callable[[Any], Any]  # makes the plan, given a context
    partition: Sequence[Node] = ()
    order: Sequence[Node] = ()
    is_single: bool = False


def parsed(node: Node, conf: Any) -> Node:
    return node.parse(node.sql, conf) if isinstance(node, Text) else node


def split_keywords(arguments: Sequence[Node]) -> tuple[list[Node], list[str]]:
    """All the arguments, and the names of the last of them."""
    names = [each.name for each in arguments if isinstance(each, Keyword)]
    if not all(isinstance(each, Keyword) for each in arguments[len(arguments) - len(names) :]):
        raise AnalysisException.of("UNEXPECTED_POSITIONAL_ARGUMENT", "arguments by position come before those by name")
    if len({name.lower() for name in names}) < len(names):
        raise AnalysisException.of("DUPLICATE_ROUTINE_PARAMETER_ASSIGNMENT", f"a name occurs twice among {names}")
    return [each.child if isinstance(each, Keyword) else each for each in arguments], names


def parse_name(text: str) -> Node:
    """A column's name as the API takes it: dots go into structs, unless they are within backticks."""
    if "`" not in text:
        parts = text.split(".")
    elif re.fullmatch(r"(?:`(?:[^`]|``)*`|[^.`]+)(?:\.(?:`(?:[^`]|``)*`|[^.`]+))*", text):
        parts = [quoted.replace("``", "`") or bare for quoted, bare in re.findall(r"`((?:[^`]|``)*)`|([^.`]+)", text)]
    else:
        raise AnalysisException.of(
            "INVALID_ATTRIBUTE_NAME_SYNTAX", f"the backticks in {text!r} do not enclose whole names"
        )
    return Star(parts[:-1]) if text == "*" or text.endswith(".*") else Name(parts)


def _text(node: Node) -> str:
    match node:
        case Name(parts):
            return ".".join(parts)
        case Text(sql):
            return sql
        case Resolved(value):
            return f"'{value.text}'" if isinstance(value, Literal) and value.type == STRING else str(value.text)
        case Call(name, args):
            return _call_text(name, [*map(_text, args)])
        case UserCall(function, args):
            return f"{function.name}({', '.join(map(_text, args))})"
        case Alias(child, names):
            return f"{_text(child)} AS {', '.join(names)}"
        case Cast(child, to):
            return f"CAST({_text(child)} AS {sql_name(to)})"
        case Ordered(child, ascending, nulls_first):
            return f"{_text(child)} {'ASC' if ascending else 'DESC'} NULLS {'FIRST' if nulls_first else 'LAST'}"
        case Keyword(name, child):
            return f"{name} => {_text(child)}"
        case Over(child):
            return f"{_text(child)} OVER (...)"
    return "*" if isinstance(node, Star) else f"{type(node).__name__.lower()}()"


def _call_text(name: str, args: Sequence[str]) -> str:
    if name == "case":
        branches = [f"WHEN {test} THEN {value}" for test, value in zip(args[::2], args[1::2])]
        return " ".join(["CASE", *branches, *([f"ELSE {args[-1]}"] if len(args) % 2 else []), "END"])
    if name == "[]":
        return f"{args[0]}[{args[1]}]"
    return f"!({_call_text('=', args)})" if name == "!=" else f"{SHOWN_NAMES.get(name, name)}({', '.join(args)})"


def name_parts(name: str) -> Sequence[str]:
    return getattr(syntax.parse_name(name), "parts", [name])
