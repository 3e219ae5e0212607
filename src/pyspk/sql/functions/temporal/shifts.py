"""The functions that move, truncate and compare dates and timestamps by units of the calendar."""

import datetime as dt
from collections.abc import Callable, Mapping
from typing import Any

from pyspk.errors import AnalysisException, IllegalArgumentException
from pyspk.sql import types as t
from pyspk.sql.codecs.datetime.patterns import WEEKDAYS
from pyspk.sql.functions.casts import cast, unless_null
from pyspk.sql.functions.registry import Binder, function, template
from pyspk.sql.functions.temporal import clocks
from pyspk.sql.functions.temporal.fields import any_timestamp
from pyspk.sql.logical.builders import call, convert, failure, joined, literal, null, typed_literal
from pyspk.sql.logical.expressions import Expr, Literal
from pyspk.sql.types import values

MONTHS_IN = {"year": 12, "quarter": 3, "month": 1}
MICROS_IN = {unit: values.UNIT_SIZES[unit] for unit in ("day", "hour", "minute", "second")}
MICROS_IN |= {"week": 7 * clocks.DAY, "millisecond": 1000, "microsecond": 1}
DATE_LEVELS = {"year": "year yyyy yy", "quarter": "quarter", "month": "month mon mm", "week": "week"}
TIME_LEVELS = {"day": "day dd"} | {unit: unit for unit in ("hour", "minute", "second", "millisecond", "microsecond")}


def _by_word(b: Binder, word: Expr, choices: Mapping[str, str], make: Callable[[str], Expr], default: Expr) -> Expr:
    """What `make` gives for the choice that has the word among its spellings."""
    word = b.expect(word, t.STRING)
    if isinstance(word, Literal):
        found = (make(name) for name, words in choices.items() if (word.value or "").lower() in words.split())
        return next(found, null(default.type) if word.value is None else default)
    branches = [
        call(
            "WHEN lower({0}) IN ({1}) THEN {2}", t.NULL, word, joined(", ", [*map(literal, words.split())]), make(name)
        )
        for name, words in choices.items()
    ]
    return call("CASE {0} WHEN {1} IS NOT NULL THEN {2} END", default.type, joined(" ", branches), word, default)


def _start_of(unit: str, clock: Expr) -> Expr:
    return call(f"CAST(date_trunc('{unit}', {{0}}) AS TIMESTAMP)", t.TIMESTAMP_NTZ, clock)


@function("date_trunc")
def date_trunc(b: Binder, format_: Expr, timestamp: Expr) -> Expr:
    moment, zone = b.expect(timestamp, t.TIMESTAMP), b.conf.zone

    def truncated(unit: str) -> Expr:
        if unit.endswith("second"):
            return _start_of(unit, moment).replace(type=t.TIMESTAMP)
        start = _start_of(unit, clocks.to_local(moment, zone))
        return clocks.from_local(start, zone, moment if unit in TIME_LEVELS else None)

    return _by_word(b, format_, DATE_LEVELS | TIME_LEVELS, truncated, null(t.TIMESTAMP)).replace(nullable=True)


@function("trunc")
def trunc(b: Binder, date: Expr, format_: Expr) -> Expr:
    day = b.expect(date, t.DATE)
    start = _by_word(b, format_, DATE_LEVELS, lambda unit: convert(_start_of(unit, day), t.DATE), null(t.DATE))
    return start.replace(nullable=True)


@function("next_day")
def next_day(b: Binder, date: Expr, dayOfWeek_: Expr) -> Expr:
    day, spellings = b.expect(date, t.DATE), {name: f"{name} {name[:3]} {name[:2]}".lower() for name in WEEKDAYS}

    def following(name: str) -> Expr:
        return call(f"({{0}} + CAST(({WEEKDAYS.index(name) + 7} - isodow({{0}})) % 7 + 1 AS INTEGER))", t.DATE, day)

    error = b.or_fail(
        failure(IllegalArgumentException, "ILLEGAL_DAY_OF_WEEK", t.DATE, "'", dayOfWeek_, "' is not a day of the week.")
    )
    default = call("CASE WHEN {0} IS NOT NULL THEN {1} END", t.DATE, day, error)
    return _by_word(b, dayOfWeek_, spellings, following, default).replace(nullable=True)


@function("months_between")
def months_between(b: Binder, date1: Expr, date2: Expr, roundOff: Any = True) -> Expr:
    """The same day of the month, or two last days, are whole months apart. Otherwise a month has 31 days."""
    moments = [b.expect(each, t.TIMESTAMP) for each in (date1, date2)]
    days = [b.cast(moment, t.DATE) for moment in moments]
    times = [clocks.elapsed(b.cast(day, t.TIMESTAMP), moment) for day, moment in zip(days, moments)]
    months = "(year({0}) - year({1})) * 12 + month({0}) - month({1})"
    same_day = "day({0}) = day({1}) OR ({0} = last_day({0}) AND {1} = last_day({1}))"
    seconds = "(day({0}) - day({1})) * 86400 + {2} // 1000000 - {3} // 1000000"
    sql = f"CAST({months} + CASE WHEN {same_day} THEN 0 ELSE ({seconds}) / 2678400e0 END AS DOUBLE)"
    exact, rounds = call(sql, t.DOUBLE, *days, *times), b.expect(roundOff, t.BOOLEAN)
    return call(
        "CASE {1} WHEN true THEN floor({0} * 1e8 + 5e-1) / 1e8 WHEN false THEN {0} END", t.DOUBLE, exact, rounds
    )


def _whole_months(start: Expr, end: Expr) -> Expr:
    """Between two wall clocks. A month is whole once its day and time come round again."""
    count = call("((year({1}) - year({0})) * 12 + month({1}) - month({0}))", t.LONG, start, end)
    early, late = (clocks.elapsed(_start_of("month", clock), clock) for clock in (start, end))
    sql = "({0} - CAST({0} > 0 AND {2} < {1} AS INTEGER) + CAST({0} < 0 AND {2} > {1} AS INTEGER))"
    return call(sql, t.LONG, count, early, late)


def _unit(b: Binder, unit: Expr, *more: str) -> str:
    name = str(b.constant(unit, t.STRING)).lower()
    if name not in (*MONTHS_IN, *MICROS_IN, *more):
        raise AnalysisException.of(
            "INVALID_PARAMETER_VALUE.DATETIME_UNIT", f"{unit.text} is not a unit of time, in {b.where}"
        )
    return name


@function("timestamp_diff", shown="timestampdiff")
def timestamp_diff(b: Binder, unit_: Expr, start: Expr, end: Expr) -> Expr:
    unit, ends = _unit(b, unit_), [clocks.to_local(b.expect(each, t.TIMESTAMP), b.conf.zone) for each in (start, end)]
    count = _whole_months(*ends) if unit in MONTHS_IN else clocks.elapsed(*ends)
    return call(f"({{0}} // {(MONTHS_IN | MICROS_IN)[unit]})", t.LONG, count)


@function("timestamp_add", shown="timestampadd")
def timestamp_add(b: Binder, unit_: Expr, quantity: Expr, ts: Expr) -> Expr:
    unit, moment = _unit(b, unit_, "dayofyear").removesuffix("ofyear"), any_timestamp(b, ts)
    count = call(f"({{0}} * {(MONTHS_IN | MICROS_IN)[unit]})", t.LONG, b.expect(quantity, t.LONG))
    if unit in MONTHS_IN:
        return clocks.on_calendar(moment, b.conf.zone, months=count)
    return clocks.after_duration(moment, b.conf.zone, count)


def _last_boundary(moment: Expr, guess: Expr, boundary: Callable[[Expr], Expr]) -> Expr:
    """The last that is not after the moment, given its number to within one."""
    earlier, guessed, later = (boundary(call(f"({{0}} + {step})", t.LONG, guess)) for step in (-1, 0, 1))
    sql = "CASE WHEN {3} <= {0} THEN {3} WHEN {2} <= {0} THEN {2} ELSE {1} END"
    return call(sql, moment.type, moment, earlier, guessed, later)


def _bucket(zone: str, size: int, in_months: bool, moment: Expr, origin: Expr) -> Expr:
    def boundary(number: Expr) -> Expr:
        count = call(f"({{0}} * {size:d})", t.LONG, number)
        return (
            clocks.on_calendar(origin, zone, months=count) if in_months else clocks.after_duration(origin, zone, count)
        )

    if in_months:
        months = _whole_months(clocks.clock_of(origin, zone), clocks.clock_of(moment, zone))
        return _last_boundary(moment, clocks.floor_quotient(months, size), boundary)
    number = clocks.floor_quotient(clocks.elapsed(origin, moment), size)
    if size < clocks.DAY or moment.type != t.TIMESTAMP or clocks.fixed_offset(zone) is not None:
        return clocks.after(origin, call(f"({{0}} * {size:d})", t.LONG, number))
    return _last_boundary(moment, number, boundary)


@function("time_bucket")
def time_bucket(b: Binder, bucket_size: Expr, ts: Expr, origin: Expr | None = None) -> Expr:
    if not isinstance(bucket_size.type, t.AnsiIntervalType | t.NullType):
        raise b.wrong_type(bucket_size, "an interval")
    if ts.type not in (t.TIMESTAMP, t.TIMESTAMP_NTZ, t.NULL):
        raise b.wrong_type(ts, "a timestamp")
    to = t.TIMESTAMP_NTZ if t.TIMESTAMP_NTZ in (ts.type, origin and origin.type) else t.TIMESTAMP
    if origin is None:
        epoch = cast(typed_literal(dt.datetime(1970, 1, 1), t.TIMESTAMP_NTZ), to, b.conf)
        origin = epoch.replace(text=f"{t.sql_name(to)} '1970-01-01 00:00:00'")
    if {ts.type, origin.type} - {to, t.NULL}:
        raise b.wrong_type(origin, t.sql_name(ts.type))
    size, start = b.constant(bucket_size), b.constant(origin)
    if size is not None and size <= 0:
        raise b.mismatch("the size of a bucket must be above zero", "VALUE_OUT_OF_RANGE")
    in_months = isinstance(bucket_size.type, t.YearMonthIntervalType)
    result = _bucket(b.conf.zone, size, in_months, b.cast(ts, to), typed_literal(start, to)) if size else null(to)
    return result.replace(text=f"time_bucket({bucket_size.text}, {ts.text}, {origin.text})")


def _constant_days(b: Binder, text: Expr) -> Expr:
    """Outside ANSI mode, text counts days only if it is a constant, which is then read strictly."""
    if text.references:
        raise b.wrong_type(text, "its days as INT")
    days = b.constant(cast(text, t.INT, b.conf._replace(tries=True)))
    if days is None and b.constant(text) is not None:
        raise AnalysisException.of("SECOND_FUNCTION_ARGUMENT_NOT_INTEGER", f"{b.where} needs a whole number of days")
    return typed_literal(days, t.INT, text.text)


def _register_day_shift(names: tuple[str, ...], sign: str) -> None:
    @function(*names, shown=names[0])
    def shifted(b: Binder, start: Expr, days: Expr) -> Expr:
        if days.type == t.STRING and not b.ansi:
            days = _constant_days(b, days)
        if days.type not in (t.BYTE, t.SHORT, t.INT, t.NULL, t.STRING):
            raise b.wrong_type(days, "its days as INT")
        moved = call(f"({{0}} {sign} {{1}})", t.DATE, b.expect(start, t.DATE), b.expect(days, t.INT))
        return unless_null(start, moved) if days.type == t.STRING else moved


_register_day_shift(("date_add", "dateadd"), "+")
_register_day_shift(("date_sub",), "-")
template("datediff date_diff(end, start)", [t.DATE] * 2, t.INT, "CAST({0} - {1} AS INTEGER)")
template("add_months(start, months)", [t.DATE, t.INT], t.DATE, "CAST({0} + to_months({1}) AS DATE)")
template("last_day(date)", [t.DATE], t.DATE, "last_day({0})")
