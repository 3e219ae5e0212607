"""Spark's functions of a constant regular expression on whole arrays. A row that they cannot decide is null."""

import functools
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from pyspk._native.matcher import Pattern, Words
from pyspk._native.sql import regex
from pyspk.compiler.patterns.assembling import assemble
from pyspk.compiler.patterns.tree import Choice, Group, Node, Repeat, Special
from pyspk.sql.codecs.regex.parsing import parse

LINE_ENDS = {  # in terms of what the matcher knows
    Special("Z"): r"\z|(?=(?:\r\n|(?<!\r)\n|[\r\x85\u2028\u2029])\z)",
    Special("^"): r"(?:\A|(?<=[\n\x85\u2028\u2029])|(?<=\r)(?!\n))(?!\z)",
    Special("$"): r"\z|(?=[\r\x85\u2028\u2029]|(?<!\r)\n)",
    Special("Z", unix_lines=True): r"(?=\n?\z)",
    Special("^", unix_lines=True): r"(?<![^\n])(?!\z)",
    Special("$", unix_lines=True): r"(?![^\n])",
}


def _spelled_out(node: Node) -> Any:
    match node:
        case Choice(options):
            return Choice(tuple(tuple(map(_spelled_out, option)) for option in options))
        case Group(kind, body):
            return Group(kind, _spelled_out(body))
        case Repeat(body, least, most, manner):
            return Repeat(_spelled_out(body), least, most, manner)
        case Special() if node in LINE_ENDS:
            return Group("?:", parse(LINE_ENDS[node]).tree)
    return node


@functools.lru_cache(maxsize=256)
def program_of(pattern: str) -> Pattern | None:
    parsed = parse(pattern)
    return assemble(parsed._replace(tree=_spelled_out(parsed.tree)), Words.JAVA)


def _program(pattern: str) -> Pattern:
    program = program_of(pattern)
    assert program is not None
    return program


def positions(pattern: str, texts: Any) -> Any:
    return regex.positions(_program(pattern), texts)


def first_groups(pattern: str, texts: Any) -> Any:
    """A struct with the whole match and each group, so that several calls with one pattern search once."""
    groups = regex.first_groups(_program(pattern), texts)
    return pa.StructArray.from_arrays(groups, [f"g{number}" for number in range(len(groups))])


def all_groups(pattern: str, group: int, texts: Any) -> Any:
    return regex.all_groups(_program(pattern), group, texts)


def split(pattern: str, limit: int, texts: Any) -> Any:
    return regex.split(_program(pattern), limit, texts)


def replace(pattern: str, parts: Sequence[str | int], texts: Any) -> Any:
    return regex.replace(_program(pattern), parts, texts)
