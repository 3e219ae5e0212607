"""Finding one text in another."""

import operator
from collections.abc import Callable, Iterator
from typing import Any

from pyspk.errors import SparkRuntimeException
from pyspk.sql import types as t
from pyspk.sql.functions.registry import Binder, function, template
from pyspk.sql.functions.text.strings import texts_or_bytes
from pyspk.sql.logical.builders import call, in_python, literal, operation
from pyspk.sql.logical.expressions import Expr, Literal, Operator


def _test(b: Binder, on_text: Operator, on_bytes: Callable[[bytes, bytes], bool], *args: Expr) -> Expr:
    whole, part = texts_or_bytes(b, *args)
    if whole.type == t.BINARY:
        return in_python(on_bytes, t.BOOLEAN, whole, part, nullable=True)
    return operation(on_text, t.BOOLEAN, whole, part)


@function("contains")
def contains(b: Binder, left: Expr, right: Expr) -> Expr:
    return _test(b, Operator.CONTAINS, operator.contains, left, right)


@function("startswith")
def startswith(b: Binder, str: Expr, prefix: Expr) -> Expr:
    return _test(b, Operator.STARTS_WITH, bytes.startswith, str, prefix)


@function("endswith")
def endswith(b: Binder, str: Expr, suffix: Expr) -> Expr:
    return _test(b, Operator.ENDS_WITH, bytes.endswith, str, suffix)


def _places(text: str, part: str, start: int) -> Iterator[int]:
    """Overlapping ones too, from a place that counts from 1, or backwards from one that counts from -1."""
    place = text.find(part, start - 1) if start > 0 else text.rfind(part, 0, max(len(text) + start + len(part), 0))
    while place >= 0:
        yield place
        place = text.find(part, place + 1) if start > 0 else text.rfind(part, 0, place + len(part) - 1)


def _nth_place(text: str, part: str, start: int, count: int) -> int:
    return next((place for number, place in enumerate(_places(text, part, start), 1) if number == count), -1)


def _occurrence(text: str, part: str, start: int, occurrence: int) -> int:
    if occurrence < 1:
        raise SparkRuntimeException.of(
            "INVALID_PARAMETER_VALUE.OCCURRENCE", f"instr counts occurrences from 1, not from {occurrence}"
        )
    if not part:
        return 1
    return _nth_place(text, part, start, occurrence) + 1 if start else 0


@function("instr")
def instr(b: Binder, str: Expr, substr_: Expr, start_: Expr | None = None, occurrence_: Expr | None = None) -> Expr:
    if start_ is None:
        return call("CAST(instr({0}, {1}) AS INTEGER)", t.INT, *b.texts(str, substr_))
    occurrence_ = occurrence_ or literal(1)
    b.shown = f"instr({str.text}, {substr_.text}, {start_.text}, {occurrence_.text})"
    return in_python(_occurrence, t.INT, *b.texts(str, substr_), b.expect(start_, t.INT), b.expect(occurrence_, t.INT))


@function("position")
def position(b: Binder, substr: Expr, str: Expr, start: Any = 1) -> Expr:
    (part, text), start = b.texts(substr, str), b.expect(start, t.INT)
    if isinstance(start, Literal) and start.value == 1:
        return instr(b, text, part)
    template = (
        "CAST(CASE WHEN {2} IS NULL THEN 0 WHEN {0} IS NULL OR {1} IS NULL THEN NULL WHEN {2} < 1 THEN 0 "
        "WHEN {0} = '' THEN 1 ELSE coalesce(nullif(instr(substring({1}, {2}), {0}), 0) + {2} - 1, 0) END AS INTEGER)"
    )
    return call(template, t.INT, part, text, start, nullable=part.nullable or text.nullable)


@function("locate")
def locate(b: Binder, substr_: Expr, str: Expr, pos: Any = 1) -> Expr:
    return position(b, substr_, str, pos)


def _up_to_delimiter(text: str, delimiter: str, count: int) -> str:
    if not delimiter or not count:
        return ""
    place = _nth_place(text, delimiter, 1 if count > 0 else -1, abs(count))
    return text if place < 0 else text[:place] if count > 0 else text[place + len(delimiter) :]


@function("substring_index")
def substring_index(b: Binder, str: Expr, delim_: Expr, count: Expr) -> Expr:
    (text, delimiter), count = b.texts(str, delim_), b.expect(count, t.INT)
    known = delimiter.value if isinstance(delimiter, Literal) and isinstance(count, Literal) and count.value else None
    if not known or any(known.endswith(known[:size]) for size in range(1, len(known))):  # it may overlap itself
        return in_python(_up_to_delimiter, t.STRING, text, delimiter, count)
    kept = "[: {2}]" if b.constant(count) > 0 else "[{2} :]"
    return call(f"array_to_string(string_split({{0}}, {{1}}){kept}, {{1}})", t.STRING, text, delimiter, count)


template(
    "find_in_set(str, str_array)",
    [t.STRING] * 2,
    t.INT,
    "CASE WHEN {0} IS NOT NULL AND {1} IS NOT NULL THEN coalesce(list_position(string_split({1}, ','), {0}), 0) END",
)
