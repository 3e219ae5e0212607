"""Applies a window to the aggregates in a function."""

from collections.abc import Sequence
from typing import Any

from pyspk.errors import AnalysisException, ParseException
from pyspk.sql import syntax
from pyspk.sql import types as t
from pyspk.sql.expressions import Expr, Windowing, call, literal
from pyspk.sql.library.moment_aggregates import MOMENTS, growing_moment
from pyspk.sql.library.nested import require_order
from pyspk.sql.library.registry import Binder

RANKS = ("rank", "dense_rank", "percent_rank")
NEIGHBOURS = ("lag", "lead")
SIDES = ("PRECEDING", "FOLLOWING")


def over(
    binder: Binder,
    function: Expr,
    partition: Sequence[Expr],
    order: Sequence[Expr],
    frame: syntax.Frame | None,
    bounds: Sequence[Expr | None],
    written: syntax.Node | None = None,
) -> Expr:
    first = next((part for part in function.walk() if part.kind == "aggregate"), None)
    if first is None:
        raise AnalysisException(
            f'[UNSUPPORTED_EXPR_FOR_WINDOW] Expression "{function.text}" cannot be used over a window.'
        )
    name, needs_window = first.detail.function, first.detail.needs_window
    if needs_window and not order:
        raise AnalysisException(f"[WINDOW_FUNCTION_FRAME_NOT_ORDERED] {function.text} needs a window with an order.")
    for key in order:
        require_order(binder, key.type)
    by_rows = not order or (needs_window and name not in ("cume_dist", "nth_value"))
    distances = [_distance(binder, bound) for bound in bounds] if frame else [None, 0 if order else None]
    if frame is None:
        bounds = [None, literal(0) if order else None]
    elif (
        needs_window
        and name != "nth_value"
        and (name in NEIGHBOURS or (frame.by_rows, *distances) != (by_rows, None, 0))
    ):
        raise AnalysisException(f"{function.text} has a frame of its own, so its window cannot have one.")
    else:
        by_rows = frame.by_rows
        _check_frame(binder, by_rows, order, bounds, distances)
    if isinstance(written, syntax.Call):
        _check_function(written, function, is_whole=not order and distances == [None, None])
        if written.name.lower() in MOMENTS and distances[0] is None:
            start = over(binder, binder.call("first", first.args[0], True), partition, order, None, ())
            function = growing_moment(binder, written.name.lower(), first, start).but(text=function.text)
    offsets: list[Expr] = []
    templates = [
        _bound(bound, distance, side, order, offsets) for bound, distance, side in zip(bounds, distances, SIDES)
    ]
    windowing = Windowing(len(partition), len(order), by_rows, *templates)

    def apply(part: Expr) -> Expr | None:
        if part.kind != "aggregate":
            return None
        args = (part.but(kind="windowed"), *partition, *order, *offsets)
        return Expr("window", part.type, part.nullable, args, windowing, function.text)

    texts = [_bound_text(bound, distance, side) for bound, distance, side in zip(bounds, distances, SIDES)]
    if name in NEIGHBOURS and function.kind == "aggregate":
        texts = [f"{first.args[1].detail * (-1 if name == 'lag' else 1)} FOLLOWING"] * 2
    clauses = [
        f"{clause} BY {', '.join(key.text for key in keys)}"
        for clause, keys in (("PARTITION", partition), ("ORDER", order))
        if keys
    ]
    clauses.append(f"{'ROWS' if by_rows else 'RANGE'} BETWEEN {texts[0]} AND {texts[1]}")
    text = f"{function.text.upper() if name in RANKS else function.text} OVER ({' '.join(clauses)})"
    return function.rewrite(apply).but(text=text)


def _distance(binder: Binder, bound: Expr | None) -> Any:
    if bound is None:
        return None
    if bound.references or (distance := binder.constant(bound)) is None:
        raise ParseException(f"[INVALID_SQL_SYNTAX.INVALID_WINDOW_FRAME_BOUND] {bound.text} has to be a constant.")
    return distance


def _check_function(written: syntax.Call, function: Expr, is_whole: bool) -> None:
    if written.distinct:
        raise AnalysisException(f"[DISTINCT_WINDOW_FUNCTION_UNSUPPORTED] {function.text} cannot be over a window.")
    name = written.name.lower()
    if not is_whole and (name == "median" or (written.within and name != "sql.mode")):
        raise AnalysisException(
            f"[INVALID_WINDOW_SPEC_FOR_AGGREGATION_FUNC] The window of {function.text} can have no order or frame."
        )


def _check_frame(
    binder: Binder, by_rows: bool, order: Sequence[Expr], bounds: Sequence[Expr | None], distances: Sequence[Any]
) -> None:
    offsets = [bound for bound, distance in zip(bounds, distances) if bound and distance]
    families = {type(offset.type) if isinstance(offset.type, t.AnsiIntervalType) else None for offset in offsets}
    if len(families) > 1:
        raise binder.mismatch("the bounds of its frame differ in type", "SPECIFIED_WINDOW_FRAME_DIFF_TYPES")
    if len(offsets) == 2 and distances[0] > distances[1]:
        raise binder.mismatch("its frame starts after it ends", "SPECIFIED_WINDOW_FRAME_WRONG_COMPARISON")
    if by_rows:
        for offset in offsets:
            if not isinstance(offset.type, t.IntegralType):
                raise binder.wrong_type(offset, "a whole number of rows")
        return
    if not order and list(distances) != [None, None]:
        raise binder.mismatch("a range needs an order", "RANGE_FRAME_WITHOUT_ORDER")
    key = order[0].type if len(order) == 1 else t.NULL
    for offset in offsets:
        is_interval = isinstance(offset.type, t.AnsiIntervalType)
        if not isinstance(key, t.DatetimeType | t.AnsiIntervalType if is_interval else t.NumericType | t.DateType):
            problem = "a range with an offset needs one key to order by, which the offset can be added to"
            raise binder.mismatch(problem, "RANGE_FRAME_INVALID_TYPE")


def _bound(bound: Expr | None, distance: Any, side: str, order: Sequence[Expr], offsets: list[Expr]) -> str:
    """Its template. An offset is added to `offsets`."""
    if bound is None or distance == 0:
        return _bound_text(bound, distance, side)
    offset = bound.but(kind="literal", args=(), detail=abs(distance))
    key = order[0].type if order else t.NULL
    if isinstance(bound.type, t.AnsiIntervalType) and isinstance(key, t.DatetimeType):
        unit = "months" if isinstance(bound.type, t.YearMonthIntervalType) else "microseconds"
        offset = call(f"to_{unit}({{0}})", t.NULL, offset)
    elif isinstance(key, t.IntegralType) and not isinstance(distance, int):
        offset = literal(int(abs(distance)))  # Spark casts it to the key's type
    offsets.append(offset)
    return f"{{{len(offsets) - 1}}} {'PRECEDING' if distance < 0 else 'FOLLOWING'}"


def _bound_text(bound: Expr | None, distance: Any, side: str) -> str:
    if bound is None:
        return f"UNBOUNDED {side}"
    if distance == 0:
        return "CURRENT ROW"
    if bound.text.startswith("(- ") and not isinstance(bound.type, t.FractionalType):
        return f"{bound.text[3:-1]} PRECEDING"
    return f"{bound.text} FOLLOWING"
