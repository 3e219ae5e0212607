"""`sequence` over dates and timestamps."""

from pyspk.errors import IllegalArgumentException
from pyspk.sql import types as t
from pyspk.sql.functions.casts import each_item
from pyspk.sql.functions.registry import Binder, function
from pyspk.sql.functions.temporal import clocks
from pyspk.sql.functions.temporal.operators import after_calendar_interval
from pyspk.sql.logical.builders import call, failure, literal, operation, typed_literal
from pyspk.sql.logical.expressions import Expr, Lambda, Literal, Operator, attribute

SHORTEST_MONTH = 28 * clocks.DAY
MAX_LENGTH = 2**31 - 16


def _step_parts(b: Binder, start: Expr, stop: Expr, step: Expr | None) -> tuple[Expr, Expr, Expr]:
    """Its months, days and microseconds."""
    zero = typed_literal(0, t.LONG)
    if step is None:
        return zero, call("CASE WHEN {0} <= {1} THEN 1 ELSE -1 END", t.LONG, start, stop), zero
    if isinstance(step.type, t.YearMonthIntervalType):
        return step, zero, zero
    if isinstance(step.type, t.DayTimeIntervalType):
        return zero, *clocks.days_and_rest(step)
    if step.type != t.CALENDAR:
        raise b.mismatch(
            f"the step between dates is an interval, not {t.sql_name(step.type)}", "SEQUENCE_WRONG_INPUT_TYPES"
        )
    return clocks.calendar_parts(step)


@function("sequence temporal")
def sequence(b: Binder, start: Expr, stop: Expr, step: Expr | None = None) -> Expr:
    """Each item is a multiple of the step from the start. Too many are made, and those past the end dropped."""
    start, stop = b.unify([start, stop])
    if not isinstance(start.type, t.DatetimeType):
        raise b.mismatch("both ends must be dates or timestamps", "SEQUENCE_WRONG_INPUT_TYPES")
    to, parts = t.ArrayType(start.type, False), _step_parts(b, start, stop, step)
    first, last = (b.cast(end, t.TIMESTAMP_NTZ) if end.type == t.DATE else end for end in (start, stop))
    size = call(
        f"(CAST({{0}} AS BIGINT) * {SHORTEST_MONTH} + CAST({{1}} AS BIGINT) * {clocks.DAY} + {{2}})", t.LONG, *parts
    )
    span = clocks.elapsed(first, last)

    def item(number: Expr) -> Expr:
        multiples = [
            part
            if isinstance(part, Literal) and part.value == 0
            else operation(Operator.MULTIPLY, t.LONG, part, number)
            for part in parts
        ]
        return after_calendar_interval(first, b.conf.zone, *multiples)

    numbers = call("range({0} // {1} + 2)", t.ArrayType(t.LONG), span, size)
    candidate = attribute("item", first.type)
    is_within = call("CASE WHEN {2} > 0 THEN {0} <= {1} ELSE {0} >= {1} END", t.BOOLEAN, candidate, last, size)
    test = Lambda(t.BOOLEAN, True, (is_within,), parameters=(candidate,))
    items = b.cast(
        call("list_filter({0}, {1})", t.ArrayType(first.type, False), each_item(numbers, t.LONG, item), test), to
    )
    lacks_days = call("({0} = 0 AND {1} = 0)", t.BOOLEAN, *parts[:2]) if start.type == t.DATE else literal(False)
    error = failure(
        IllegalArgumentException,
        "ILLEGAL_SEQUENCE",
        to,
        "No sequence goes from ",
        start,
        " to ",
        stop,
        " by that step.",
    )
    template = (
        "CASE WHEN {0} IS NULL OR {1} IS NULL THEN NULL WHEN {2} THEN {3} WHEN {0} = 0 THEN [{4}] "
        f"WHEN sign({{0}}) <> sign({{1}}) OR {{0}} // {{1}} > {MAX_LENGTH} THEN {{3}} ELSE {{5}} END"
    )
    is_nullable = any(each.nullable for each in (start, stop, *parts))
    return call(template, to, span, size, lacks_days, error, start, items, nullable=is_nullable)
