"""Expressions that go between instants and wall clocks, and that move along the calendar."""

import datetime as dt
import functools

from pyspk.errors import NotSupportedError
from pyspk.sql import types as t
from pyspk.sql.codecs.datetime import zones
from pyspk.sql.logical.builders import call, convert, in_arrow, in_python, literal, operation, type_token, typed_literal
from pyspk.sql.logical.expressions import Expr, Literal, Operator
from pyspk.sql.types import values

DAY = values.UNIT_SIZES["day"]
MOST_INTERVAL_MICROS = 2**63 // 1000  # Arrow counts an interval's time in nanoseconds


def fixed_offset(zone: str) -> dt.timedelta | None:
    return values.time_zone(zone).utcoffset(None)


def _offset_by(moment: Expr, offset: dt.timedelta, to: t.DataType) -> Expr:
    seconds = literal(int(offset.total_seconds()))
    return call("({0} + to_seconds({1}))", to, moment, seconds) if offset else operation(Operator.IDENTITY, to, moment)


def to_local(moment: Expr, zone: str) -> Expr:
    """The wall clock of a zone at a timestamp."""
    if (offset := fixed_offset(zone)) is not None:
        return _offset_by(moment, offset, t.TIMESTAMP_NTZ)
    return in_arrow(functools.partial(zones.to_clocks, zone), t.TIMESTAMP_NTZ, moment)


def from_local(clock: Expr, zone: str, original: Expr | None = None) -> Expr:
    """Of an hour that comes twice this takes the first, or the one that has the offset of an `original`."""
    if (offset := fixed_offset(zone)) is not None:
        return _offset_by(clock, -offset, t.TIMESTAMP)
    others = [original] if original else []
    return in_arrow(functools.partial(zones.from_clocks, zone), t.TIMESTAMP, clock, *others)


def clock_of(moment: Expr, zone: str) -> Expr:
    return to_local(moment, zone) if moment.type == t.TIMESTAMP else convert(moment, t.TIMESTAMP_NTZ)


def elapsed(start: Expr, end: Expr) -> Expr:
    return call("(epoch_us({1}) - epoch_us({0}))", t.LONG, start, end)


def floor_quotient(number: Expr, divisor: int) -> Expr:
    return call(f"({{0}} // {divisor:d} - CAST({{0}} % {divisor:d} < 0 AS INTEGER))", t.LONG, number)


def _is_zero(count: Expr) -> bool:
    return isinstance(count, Literal) and count.value == 0


def on_calendar(moment: Expr, zone: str, months: Expr | None = None, days: Expr | None = None) -> Expr:
    """Some months and then some days later, at the same time on the clock."""
    counts = [(unit, count) for unit, count in (("months", months), ("days", days)) if count and not _is_zero(count)]
    if not counts:
        return operation(Operator.IDENTITY, moment.type, moment)
    clock = clock_of(moment, zone)
    for unit, count in counts:
        clock = call(f"({{0}} + to_{unit}(CAST({{1}} AS INTEGER)))", t.TIMESTAMP_NTZ, clock, count)
    if moment.type == t.TIMESTAMP:
        return from_local(clock, zone, moment)
    return call("CAST({0} AS {1})", moment.type, clock, type_token(moment.type))


def after(moment: Expr, micros: Expr) -> Expr:
    return call("({0} + to_microseconds({1}))", moment.type, moment, micros)


def days_and_rest(micros: Expr) -> tuple[Expr, Expr]:
    """Both have the sign of the whole."""
    if isinstance(micros, Literal) and micros.value is not None:
        days = abs(micros.value) // DAY * (-1 if micros.value < 0 else 1)
        return typed_literal(days, t.LONG), typed_literal(micros.value - days * DAY, t.LONG)
    return call(f"({{0}} // {DAY})", t.LONG, micros), call(f"({{0}} % {DAY})", t.LONG, micros)


def after_duration(moment: Expr, zone: str, micros: Expr) -> Expr:
    """Whole days move the calendar, and the rest is time that passes."""
    if moment.type != t.TIMESTAMP or fixed_offset(zone) is not None:
        return after(moment, micros)
    days, rest = days_and_rest(micros)
    return after(on_calendar(moment, zone, days=days), rest)


def calendar_parts(interval: Expr) -> tuple[Expr, Expr, Expr]:
    """The months, days and microseconds of a calendar interval."""
    return (
        call("CAST(year({0}) * 12 + month({0}) AS INTEGER)", t.INT, interval),
        call("CAST(day({0}) AS INTEGER)", t.INT, interval),
        call("(hour({0}) * 3600000000 + minute({0}) * 60000000 + microsecond({0}))", t.LONG, interval),
    )


def _refuse_time_part(micros: int) -> int:
    raise NotSupportedError("a calendar interval whose hours, minutes and seconds come to over 292 years")


def calendar_interval(months: Expr, days: Expr, micros: Expr) -> Expr:
    held = f"CASE WHEN {{0}} NOT BETWEEN -{MOST_INTERVAL_MICROS} AND {MOST_INTERVAL_MICROS} THEN {{1}} ELSE {{0}} END"
    micros = call(held, t.LONG, micros, in_python(_refuse_time_part, t.LONG, convert(micros, t.LONG)))
    template = (
        "(to_months(CAST({0} AS INTEGER)) + to_days(CAST({1} AS INTEGER)) + to_microseconds(CAST({2} AS BIGINT)))"
    )
    return call(template, t.CALENDAR, months, days, micros)


def digits_of(number: Expr) -> tuple[Expr, int]:
    """A whole number or a decimal as a wide whole number, and the power of ten to divide that by."""
    if isinstance(number.type, t.DecimalType):
        return call("CAST(replace(CAST({0} AS VARCHAR), '.', '') AS HUGEINT)", t.NULL, number), 10**number.type.scale
    return call("CAST({0} AS HUGEINT)", t.NULL, number), 1


def times(wide: Expr, factor: int) -> Expr:
    return call(f"({{0}} * CAST('{factor:d}' AS HUGEINT))", t.NULL, wide)


def rounded_quotient(dividend: Expr, divisor: Expr) -> Expr:
    """Of wide whole numbers. Halves round outwards."""
    template = "(sign({0}) * sign({1}) * ((2 * abs({0}) + abs({1})) // nullif(2 * abs({1}), 0)))"
    return call(template, t.NULL, dividend, divisor)


def rounded_product(whole: Expr, number: Expr) -> Expr:
    """Of a whole number and another, or a decimal."""
    digits, scale = digits_of(number)
    product = call("(CAST({0} AS HUGEINT) * {1})", t.NULL, whole, digits)
    return product if scale == 1 else rounded_quotient(product, times(literal(1), scale))
