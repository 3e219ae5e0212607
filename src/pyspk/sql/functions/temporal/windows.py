"""Windows of time. An expression of the kind `time_window` stands for one until `analysis` makes it a column."""

from typing import NamedTuple

from pyspk.errors import AnalysisException, IllegalArgumentException
from pyspk.sql import types as t
from pyspk.sql.codecs.datetime.interval_text import read_span
from pyspk.sql.functions.casts import field_of, struct_of
from pyspk.sql.functions.registry import Binder, function
from pyspk.sql.functions.temporal import clocks
from pyspk.sql.functions.temporal.fields import any_timestamp
from pyspk.sql.functions.temporal.operators import after_calendar_interval
from pyspk.sql.logical.builders import call, literal
from pyspk.sql.logical.expressions import Attribute, Expr, Literal, TimeWindow

MARKS = {"window": "spark.timeWindow", "session_window": "spark.sessionWindow"}


class Sliding(NamedTuple):
    """In microseconds. Its one argument is the time. A session has none of this, and its end as another argument."""

    length: int
    slide: int
    offset: int


def window_type(bound: t.DataType) -> t.StructType:
    return t.StructType().add("start", bound).add("end", bound)


def window_of(start: Expr, end: Expr) -> Expr:
    return struct_of(window_type(start.type), [start, end])


def _is_window(value: Expr) -> bool:
    is_marked = isinstance(value, Attribute) and any(mark in value.metadata for mark in MARKS.values())
    return is_marked or isinstance(value, TimeWindow)


@function("window_time")
def window_time(b: Binder, windowColumn: Expr) -> Expr:
    if not _is_window(windowColumn):
        raise b.wrong_type(windowColumn, "a column that window or session_window made")
    return clocks.after(field_of(windowColumn, 1), literal(-1))


def _time(b: Binder, value: Expr) -> Expr:
    """Windows of windows go by their last instants."""
    if isinstance(value.type, t.StructType) and value.type in map(window_type, (t.TIMESTAMP, t.TIMESTAMP_NTZ)):
        return clocks.after(field_of(value, 1), literal(-1))
    return any_timestamp(b, value)


def _micros(b: Binder, duration: Expr) -> int:
    value = duration.value if isinstance(duration, Literal) else None
    if duration.type in (t.INT, t.LONG) and value is not None:
        return int(value)
    if duration.type != t.STRING or value is None:
        raise AnalysisException.of("INVALID_PARAMETER_VALUE", f"A duration in {b.where} must be constant text.")
    if (span := read_span(value)) is None:
        raise AnalysisException.of("CANNOT_PARSE_INTERVAL", f"{value!r} is not a duration, such as '10 minutes'.")
    if span.months:
        raise IllegalArgumentException.of(
            "CANNOT_PARSE_INTERVAL", f"Months differ in length, so {value!r} is not a duration."
        )
    return span.duration


@function("sql.window", shown=lambda *_: "window")
def window(b: Binder, time: Expr, length: Expr, slide: Expr | None = None, offset: Expr | None = None) -> Expr:
    shape = Sliding(_micros(b, length), _micros(b, slide or length), _micros(b, offset) if offset else 0)
    if shape.length <= 0 or shape.slide <= 0:
        raise b.mismatch("a window's length and slide must be above zero", "VALUE_OUT_OF_RANGE")
    if not abs(shape.offset) < shape.slide <= shape.length:
        problem = "the slide must be at most the length, and more than the start time"
        raise b.mismatch(problem, "PARAMETER_CONSTRAINT_VIOLATION")
    time = _time(b, time)
    return TimeWindow(window_type(time.type), False, (time,), shape=shape)


@function("session_window", shown=lambda *_: "session_window")
def session_window(b: Binder, timeColumn: Expr, gapDuration_: Expr) -> Expr:
    time = _time(b, timeColumn)
    if gapDuration_.type not in (t.STRING, t.CALENDAR):
        raise b.wrong_type(gapDuration_, "its gap as text or as a calendar interval")
    gap = clocks.calendar_parts(b.cast(gapDuration_, t.CALENDAR))
    end = after_calendar_interval(time, b.conf.zone, *gap)
    return TimeWindow(window_type(time.type), False, (time, end))


def covering(time: Expr, shape: Sliding, back: Expr) -> Expr:
    """The window that starts some slides before the last one that holds the time."""
    late = f"((epoch_us({{0}}) - ({shape.offset:d})) % {shape.slide:d} + {shape.slide:d}) % {shape.slide:d}"
    start = call(f"({{0}} - to_microseconds({late} + CAST({{1}} AS BIGINT) * {shape.slide:d}))", time.type, time, back)
    return window_of(start, clocks.after(start, literal(shape.length)))
