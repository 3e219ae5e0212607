"""Functions of dates, timestamps and intervals. Fields and calendars go by the session's time zone."""

import functools
from typing import Any

from pyspk.errors import AnalysisException, NotSupportedError
from pyspk.sql import types as t
from pyspk.sql import values
from pyspk.sql.expressions import Expr, call, convert, failure, in_python, joined, literal, null
from pyspk.sql.library import moments
from pyspk.sql.library.casts import cast, from_local, to_local
from pyspk.sql.library.registry import Binder, function, template

DAY = values.UNIT_SIZES["day"]
DEFAULT_PATTERN = "yyyy-MM-dd HH:mm:ss"
DAY_FIELDS = {
    "year": "year({0})",
    "quarter": "quarter({0})",
    "month": "month({0})",
    "weekofyear": "week({0})",
    "dayofmonth day": "day({0})",
    "dayofweek": "dayofweek({0}) + 1",
    "weekday": "isodow({0}) - 1",
    "dayofyear": "dayofyear({0})",
}
UNITS = {"yyyy": "year", "yy": "year", "mon": "month", "mm": "month", "dd": "day"}
UNITS |= {unit: unit for unit in ("year", "quarter", "month", "week", "day", "hour", "minute", "second", "millisecond")}
PATTERN_NUMBERS = {
    "y": "year({0})",
    "M": "month({0})",
    "L": "month({0})",
    "d": "day({0})",
    "D": "dayofyear({0})",
    "H": "hour({0})",
    "m": "minute({0})",
    "s": "second({0})",
    "h": "(hour({0}) + 11) % 12 + 1",
    "K": "hour({0}) % 12",
    "k": "(hour({0}) + 23) % 24 + 1",
    "Q": "quarter({0})",
    "q": "quarter({0})",
}


def _clock(b: Binder, value: Expr) -> Expr:
    """What a wall clock in the session's zone shows."""
    if value.type in (t.DATE, t.TIMESTAMP_NTZ):
        return convert(value, t.TIMESTAMP_NTZ)
    return to_local(b.expect(value, t.TIMESTAMP), b.mode.zone)


def _like(b: Binder, clock: Expr, to: t.DataType) -> Expr:
    return from_local(clock, b.mode.zone) if to == t.TIMESTAMP else convert(clock, to)


@function("+temporal")
def add(b: Binder, left: Expr, right: Expr) -> Expr:
    if isinstance(right.type, t.DatetimeType) or (isinstance(left.type, t.AnsiIntervalType) and right.type == t.STRING):
        left, right = right, left
    if left.type == t.DATE and right.type in (t.BYTE, t.SHORT, t.INT, t.NULL):
        return b.call("date_add", left, right)
    if isinstance(left.type, t.AnsiIntervalType):
        left, right = b.unify([left, right])
        return call("({0} + {1})", left.type, left, right)
    if not isinstance(right.type, t.AnsiIntervalType):
        raise b.mismatch(
            f"{t.sql_name(left.type)} and {t.sql_name(right.type)} cannot be added", "BINARY_OP_DIFF_TYPES"
        )
    if left.type == t.STRING:
        return b.cast(add(b, b.cast(left, t.TIMESTAMP), right), t.STRING)
    is_months = isinstance(right.type, t.YearMonthIntervalType)
    to = t.TIMESTAMP if left.type in (t.DATE, t.NULL) and not is_months and right.type.endField > 0 else left.type
    if is_months:
        return _like(b, call("({0} + to_months({1}))", t.TIMESTAMP_NTZ, _clock(b, left), right), to)
    # Whole days move the calendar, and the rest is elapsed time.
    days = _like(
        b, call(f"({{0}} + to_days(CAST({{1}} // {DAY} AS INTEGER)))", t.TIMESTAMP_NTZ, _clock(b, left), right), to
    )
    return days if to == t.DATE else call(f"({{0}} + to_microseconds({{1}} % {DAY}))", to, days, right)


@function("-temporal")
def subtract(b: Binder, left: Expr, right: Expr) -> Expr:
    if not isinstance(right.type, t.DatetimeType) and right.type != t.STRING:
        return add(b, left, call("(- {0})", right.type, right))
    if {left.type, right.type} <= {t.DATE, t.STRING, t.NULL}:
        return call(
            f"(({{0}} - {{1}}) * {DAY})", t.DayTimeIntervalType(0), b.expect(left, t.DATE), b.expect(right, t.DATE)
        )
    return call("(epoch_us({0}) - epoch_us({1}))", t.DAY_TIME, _clock(b, left), _clock(b, right))


@function("current_timestamp", "now")
def current_timestamp(b: Binder) -> Expr:
    return Expr("now", t.TIMESTAMP, False)


@function("current_date", "curdate", shown="current_date")
def current_date(b: Binder) -> Expr:
    return b.cast(current_timestamp(b), t.DATE)


def _register_clock_field(name: str) -> None:
    @function(name)
    def field(b: Binder, col: Expr) -> Expr:
        return call(f"CAST({name}({{0}}) AS INTEGER)", t.INT, _clock(b, col))


@function("extract", shown="extract({0} FROM {1})")
@function("date_part", "datepart")
def extract(b: Binder, field: Expr, source: Expr) -> Expr:
    unit = b.constant(field, t.STRING).lower().removesuffix("s")
    names = {"week": "weekofyear", "dow": "dayofweek", "doy": "dayofyear", "dayofweek": "dayofweek"}
    names |= {name: name for name in ("year", "quarter", "month", "day", "hour", "minute")}
    if unit not in names or isinstance(source.type, t.AnsiIntervalType):
        raise NotSupportedError(f"extracting {unit} from {t.sql_name(source.type)}")
    return b.call(names[unit], source)


def _parsed(b: Binder, text: Expr, pattern: Expr | None) -> Expr:
    if pattern is None or text.type != t.STRING:
        return call("{0}", t.TIMESTAMP, cast(text, t.TIMESTAMP, b.mode), nullable=True)
    if pattern.kind == "literal" and pattern.detail is not None:
        moments.pattern_regex(pattern.detail)
    read = functools.partial(moments.parse_moment, values.time_zone(b.mode.zone))
    parsed = in_python(read, t.TIMESTAMP, text, pattern := b.expect(pattern, t.STRING), nullable=True)
    if not b.ansi or b.mode.tries:
        return parsed
    error = failure(
        "CANNOT_PARSE_TIMESTAMP",
        t.TIMESTAMP,
        "'",
        text,
        "' does not match '",
        pattern,
        "'. try_to_timestamp gives null instead.",
    )
    return call(
        "coalesce({0}, CASE WHEN {1} || {2} IS NOT NULL THEN {3} END)", t.TIMESTAMP, parsed, text, pattern, error
    )


@function("to_timestamp")
def to_timestamp(b: Binder, col: Expr, format_: Expr | None = None) -> Expr:
    return _parsed(b, col, format_)


@function("to_date")
def to_date(b: Binder, col: Expr, format_: Expr | None = None) -> Expr:
    return call(
        "{0}", t.DATE, cast(col if format_ is None else _parsed(b, col, format_), t.DATE, b.mode), nullable=True
    )


@function("try_to_timestamp")
def try_to_timestamp(b: Binder, col: Expr, format: Expr | None = None) -> Expr:
    return _parsed(Binder(b.mode._replace(tries=True), b.where), col, format)


@function("try_to_date")
def try_to_date(b: Binder, col: Expr, format_: Expr | None = None) -> Expr:
    return to_date(Binder(b.mode._replace(tries=True), b.where), col, format_)


def _unix_timestamp_text(moment: str = "current_timestamp()", pattern: str = DEFAULT_PATTERN) -> str:
    return f"unix_timestamp({moment}, {pattern})"


@function(
    "unix_timestamp",
    "to_unix_timestamp",
    shown=_unix_timestamp_text,
)
def unix_timestamp(b: Binder, timestamp: Expr | None = None, format_: Expr | None = None) -> Expr:
    moment = current_timestamp(b) if timestamp is None else _parsed(b, timestamp, format_ or literal(DEFAULT_PATTERN))
    return b.cast(moment, t.LONG)


@function("timestamp_seconds")
def timestamp_seconds(b: Binder, col: Expr) -> Expr:
    return b.cast(b.number(col), t.TIMESTAMP)


@function("from_unixtime")
def from_unixtime(b: Binder, timestamp: Expr, format_: Any = DEFAULT_PATTERN) -> Expr:
    return date_format(b, b.cast(b.expect(timestamp, t.LONG), t.TIMESTAMP), format_).but(nullable=True)


def _formatted_field(letter: str, count: int) -> str:
    if letter in "ML" and count >= 3:
        return "strftime({0}, '%b')" if count == 3 else "strftime({0}, '%B')"
    if letter in "Ea":
        return "strftime({0}, '%p')" if letter == "a" else "strftime({0}, '%A')" if count > 3 else "strftime({0}, '%a')"
    if letter == "S":
        return f"left(strftime({{0}}, '%f') || '000', {count})"
    if letter not in PATTERN_NUMBERS or (letter in "Qq" and count > 2):
        raise NotSupportedError(f"{letter * count} in a pattern for formatting")
    return f"printf('%0{count}d', {PATTERN_NUMBERS[letter]}{' % 100' * ((letter, count) == ('y', 2))})"


@function("date_format")
def date_format(b: Binder, date: Expr, format_: Expr) -> Expr:
    clock, pattern = _clock(b, date), b.constant(format_, t.STRING)
    if pattern is None:
        return null(t.STRING)
    parts = [part for part in moments.pattern_parts(pattern) if part not in (("[", 1), ("]", 1))] or [("", 0)]
    pieces = [
        call(_formatted_field(letter, count), t.STRING, clock) if count else literal(letter) for letter, count in parts
    ]
    return call("CASE WHEN {0} IS NOT NULL THEN {1} END", t.STRING, clock, joined(" || ", pieces))


def _truncated(b: Binder, unit: Expr, clock: Expr, allowed: int) -> Expr:
    name = UNITS.get((b.constant(unit, t.STRING) or "").lower())
    if name not in list(UNITS)[5 : 5 + allowed]:
        return null(t.TIMESTAMP_NTZ)
    return call("CAST(date_trunc({0}, {1}) AS TIMESTAMP)", t.TIMESTAMP_NTZ, literal(name), clock, nullable=True)


@function("date_trunc")
def date_trunc(b: Binder, format_: Expr, timestamp: Expr) -> Expr:
    return from_local(_truncated(b, format_, _clock(b, timestamp), 9), b.mode.zone)


@function("trunc")
def trunc(b: Binder, date: Expr, format_: Expr) -> Expr:
    return convert(_truncated(b, format_, _clock(b, b.expect(date, t.DATE)), 4), t.DATE)


@function("months_between")
def months_between(b: Binder, date1: Expr, date2: Expr, roundOff: Any = True) -> Expr:
    """The same day of the month, or two last days, are whole months apart. Otherwise a month has 31 days."""
    months = "(year({0}) - year({1})) * 12 + month({0}) - month({1})"
    same_day = "day({0}) = day({1}) OR (CAST({0} AS DATE) = last_day({0}) AND CAST({1} AS DATE) = last_day({1}))"
    seconds = (
        "(day({0}) - day({1})) * 86400 + (hour({0}) - hour({1})) * 3600 + (minute({0}) - minute({1})) * "
        "60 + second({0}) - second({1})"
    )
    exact = call(
        f"CAST({months} + CASE WHEN {same_day} THEN 0 ELSE ({seconds}) / 2678400e0 END AS DOUBLE)",
        t.DOUBLE,
        _clock(b, date1),
        _clock(b, date2),
    )
    return call("(floor({0} * 1e8 + 5e-1) / 1e8)", t.DOUBLE, exact) if b.constant(roundOff, t.BOOLEAN) else exact


@function("from_utc_timestamp")
def from_utc_timestamp(b: Binder, timestamp: Expr, tz_: Expr) -> Expr:
    return call("{0}", t.TIMESTAMP, to_local(b.expect(timestamp, t.TIMESTAMP), b.constant(tz_, t.STRING)))


@function("to_utc_timestamp")
def to_utc_timestamp(b: Binder, timestamp: Expr, tz_: Expr) -> Expr:
    return from_local(b.expect(timestamp, t.TIMESTAMP), b.constant(tz_, t.STRING))


def _register_day_shift(names: tuple[str, ...], sign: str) -> None:
    @function(*names)
    def shifted(b: Binder, start: Expr, days: Expr) -> Expr:
        if isinstance(days.type, t.LongType | t.FractionalType):
            raise AnalysisException(
                f"[DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE] {b.where} needs its days as INT, not "
                f"{t.sql_name(days.type)}"
            )
        return call(f"({{0}} {sign} {{1}})", t.DATE, b.expect(start, t.DATE), b.expect(days, t.INT))


def _register_all() -> None:
    for names, sql in DAY_FIELDS.items():
        template(names, [t.DATE], t.INT, f"CAST({sql} AS INTEGER)")
    for name in ("hour", "minute", "second"):
        _register_clock_field(name)
    _register_day_shift(("date_add", "dateadd"), "+")
    _register_day_shift(("date_sub",), "-")
    template("datediff date_diff(end, start)", [t.DATE] * 2, t.INT, "CAST({0} - {1} AS INTEGER)")
    template("add_months(start, months)", [t.DATE, t.INT], t.DATE, "CAST({0} + to_months({1}) AS DATE)")
    template("last_day(date)", [t.DATE], t.DATE, "last_day({0})")


_register_all()
