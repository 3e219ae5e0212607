"""`format_string`, which is `java.util.Formatter`."""

import datetime as dt
import decimal
import functools
import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from pyspk._native.float_text import java_text
from pyspk.errors import IllegalArgumentException, NotSupportedError
from pyspk.sql import types as t
from pyspk.sql.functions.java import utf16_length
from pyspk.sql.functions.native_first import native_first
from pyspk.sql.functions.registry import Binder, function
from pyspk.sql.functions.text import digit_layouts
from pyspk.sql.functions.text.strings import ascii_or
from pyspk.sql.logical.builders import call, in_arrow, joined, literal, operation
from pyspk.sql.logical.expressions import Expr, Literal, Operator
from pyspk.sql.types import values
from pyspk.sql.types.coercion import MAX_PRECISION

SPECIFIER = re.compile(r"%(?:([0-9]+)\$)?([-#+ 0,(<]*)([0-9]+)?(?:\.([0-9]+))?(.?)", re.DOTALL)
FLAGS = {"s": "-", "b": "-", "c": "-", "%": "-", "n": "", "d": "-+ 0,(", "o": "-#0", "x": "-#0"}
FLAGS |= {"e": "-#+ 0(", "f": "-#+ 0,(", "g": "-+ 0,("}
DEFAULT_PRECISION = 6


class Field(NamedTuple):
    argument: int
    flags: str
    width: int
    precision: int | None
    letter: str


def _error(problem: str) -> IllegalArgumentException:
    return IllegalArgumentException.of("INVALID_PARAMETER_VALUE.FORMAT", f"format_string: {problem}")


def _check(field: Field, written: str) -> None:
    kind, flags = field.letter.lower(), field.flags
    if kind in ("t", "h", "a"):
        raise NotSupportedError(f"%{field.letter} in format_string")
    if kind not in FLAGS or field.letter in "DOFN":
        raise _error(f"{written} is no conversion")
    if (
        not set(flags) <= set(FLAGS[kind])
        or len(set(flags)) < len(flags)
        or any(set(pair) <= set(flags) for pair in ("+ ", "-0"))
        or (not field.width and ("-" in flags or "0" in flags))
        or (field.precision is not None and kind not in "sbefg")
        or (field.width and kind == "n")
    ):
        raise _error(f"the flags, width and precision of {written} do not go together")


@functools.lru_cache(maxsize=256)
def _parts(format: str, count: int) -> list[str | Field]:
    parts: list[str | Field] = []
    done, following, index = 0, 0, -1
    for match in SPECIFIER.finditer(format):
        number, flags, width, precision, letter = match.groups()
        field = Field(0, flags.replace("<", ""), int(width or 0), int(precision) if precision else None, letter)
        _check(field, match[0])
        parts.append(format[done : match.start()])
        done = match.end()
        if letter in "%n":
            parts.append(_justified(field, "%" if letter == "%" else "\n"))
            continue
        if "<" not in flags:
            index, following = (int(number) - 1, following) if number else (following, following + 1)
        if not 0 <= index < count:
            raise _error(f"there is no argument for {match[0]}")
        parts.append(field._replace(argument=index))
    return [*parts, format[done:]]


def _justified(field: Field, text: str) -> str:
    blanks = " " * (field.width - utf16_length(text))
    return text + blanks if "-" in field.flags else blanks + text


def _signed(field: Field, is_negative: bool, digits: str, prefix: str = "") -> str:
    flags = field.flags
    if is_negative:
        prefix, suffix = ("(", ")") if "(" in flags else ("-", "")
    else:
        prefix, suffix = ("+" if "+" in flags else "") + (" " if " " in flags else "") + prefix, ""
    is_filled = "0" in flags and digits != "Infinity"
    return prefix + digits.rjust((field.width - len(prefix) - len(suffix)) * is_filled, "0") + suffix


def _whole(field: Field, number: int, bits: int) -> str:
    kind = field.letter.lower()
    if kind == "c":
        if bits == 64 or not 0 <= number <= 0x10FFFF:
            raise _error(f"%c cannot take {number}")
        return chr(number).encode(errors="replace").decode()
    if kind == "d":
        return _signed(field, number < 0, format(abs(number), "," if "," in field.flags else ""))
    return _signed(field, False, format(number % 2**bits, kind), {"o": "0", "x": "0x"}[kind] * ("#" in field.flags))


def _real(field: Field, number: float) -> str:
    """Java rounds the digits that a double prints with, halves up."""
    if number != number:
        return "NaN"
    is_negative = math.copysign(1, number) < 0
    if math.isinf(number):
        return _signed(field, is_negative, "Infinity")
    exact = decimal.Decimal(java_text(number)).copy_abs()
    kind, places = field.letter.lower(), DEFAULT_PRECISION if field.precision is None else field.precision
    if kind != "f":
        significant = places + 1 if kind == "e" else places or 1
        exact = decimal.Context(significant, decimal.ROUND_HALF_UP).plus(exact)
        exponent = exact.adjusted() if exact else 0
        if kind == "e" or not -4 <= exponent < significant:
            mantissa = _fixed(field, exact.scaleb(-exponent, values.EXACT), significant - 1)
            return _signed(field, is_negative, f"{mantissa}e{exponent:+03}")
        places = significant - 1 - exponent
    return _signed(field, is_negative, _fixed(field, exact, places))


def _fixed(field: Field, number: decimal.Decimal, places: int) -> str:
    with decimal.localcontext(values.EXACT):
        return format(number, f"{',' if ',' in field.flags else ''}.{places}f") + (
            "." if not places and "#" in field.flags else ""
        )


def _written(field: Field, value: Any, data_type: t.DataType) -> str:
    kind = field.letter.lower()
    if kind == "b":
        text = "false" if value is None or value is False else "true"
    elif value is None:
        text = "null"
    elif kind == "s":
        text = str(value) if isinstance(value, decimal.Decimal) else values.as_text(value, data_type, dt.UTC)
    elif kind in "cdox" and isinstance(data_type, t.IntegralType):
        return _whole(field, value, data_type._bits)
    elif kind in "efg" and data_type in (t.FLOAT, t.DOUBLE):
        return _real(field, value)
    else:
        raise _error(f"%{field.letter} cannot take a value of the type {t.sql_name(data_type)}")
    return text[: field.precision]


def _formatted(format: str, row: Sequence[Any], types: Sequence[t.DataType]) -> str:
    pieces = []
    for part in _parts(format, len(row)):
        if isinstance(part, Field):
            text = _written(part, row[part.argument], types[part.argument])
            part = _justified(part, text.upper() if part.letter.isupper() else text)
        pieces.append(part)
    return "".join(pieces)


def _formatted_rows(types: Sequence[t.DataType], *arrays: Any) -> Any:
    rows = zip(*(array.to_pylist() for array in arrays))
    return pa.array([None if format is None else _formatted(format, row, types) for format, *row in rows], pa.string())


def _as_java_has_it(value: Expr) -> Expr:
    """Spark hands over its inner form of a date or a time."""
    match value.type:
        case t.DateType():
            return call("CAST({0} - DATE '1970-01-01' AS INTEGER)", t.INT, value)
        case t.TimestampType() | t.TimestampNTZType():
            return call("epoch_us({0})", t.LONG, value)
        case t.AnsiIntervalType():
            return operation(
                Operator.IDENTITY, t.LONG if isinstance(value.type, t.DayTimeIntervalType) else t.INT, value
            )
        case t.StringType() | t.NumericType() | t.BooleanType() | t.NullType():
            return value
    raise NotSupportedError(f"format_string of {value.type.simpleString()}", "Cast it to a string first.")


def _fixed_places(field: Field, of: t.DataType) -> int | None:
    if field.letter == "d" and isinstance(of, t.IntegralType):
        return 0
    places = DEFAULT_PRECISION if field.precision is None else field.precision
    return places if field.letter == "f" and of == t.DOUBLE and places <= digit_layouts.MAX_PLACES else None


def _number_text(field: Field, number: Any) -> str:
    """Under %d or %f."""
    if isinstance(number, float):
        return _justified(field, _real(field, number))
    exact = decimal.Decimal(number)
    places = max(0, -int(exact.as_tuple().exponent))
    return _justified(field, _signed(field, exact.is_signed(), _fixed(field, exact.copy_abs(), places)))


def _in_sql(b: Binder, part: str | Field, args: Sequence[Expr]) -> Expr | None:
    if isinstance(part, str):
        return literal(part)
    value = args[part.argument]
    if part.letter == "d" and isinstance(value.type, t.IntegralType) and part.flags in ("", "0"):
        text = call("printf({0}, {1})", t.STRING, literal(f"%{part.flags}{part.width or ''}d"), value)
    elif part[1:] == ("", 0, None, "s") and not isinstance(value.type, t.DecimalType):
        text = b.cast(value, t.STRING)
    elif (places := _fixed_places(part, value.type)) is not None:
        write = functools.partial(_number_text, part)
        layouts = digit_layouts.DigitLayouts(write, places, MAX_PRECISION, decimal.ROUND_HALF_UP)
        text = native_first(layouts, write, t.STRING, value)
    elif part.letter == "s" and value.type == t.STRING and part.precision is None:
        padded = call(
            f"{'rpad' if part.flags else 'lpad'}({{0}}, greatest(CAST(length({{0}}) AS INTEGER), {{1}}), ' ')",
            t.STRING,
            value,
            literal(part.width),
        )
        text = ascii_or(padded, functools.partial(_justified, part), value)
    else:
        return None
    return call("coalesce({0}, {1})", t.STRING, text, literal(_justified(part, "null"[: part.precision])))


@function("printf")
def printf(b: Binder, format: Expr, *cols: Expr) -> Expr:
    [format], args = b.texts(format), [_as_java_has_it(col) for col in cols]
    if isinstance(format, Literal) and format.value is not None:
        try:
            pieces = [_in_sql(b, part, args) for part in _parts(format.value, len(args))]
        except IllegalArgumentException:  # Spark raises only when a row meets it
            pieces = [None]
        if None not in pieces:
            return call("concat({0})", t.STRING, joined(", ", list(filter(None, pieces))), nullable=False)
    write = functools.partial(_formatted_rows, tuple(arg.type for arg in args))
    return in_arrow(write, t.STRING, format, *args, nullable=format.nullable)


@function("format_string")
def format_string(b: Binder, format_: Expr, *cols: Expr) -> Expr:
    return printf(b, format_, *cols)
