"""Applies a window to the aggregates in a function."""

from collections.abc import Sequence

from pyspk.errors import AnalysisException
from pyspk.sql import syntax
from pyspk.sql import types as t
from pyspk.sql.expressions import Expr, Windowing, call, literal
from pyspk.sql.library.registry import Binder

RANKS = ("rank", "dense_rank", "percent_rank")


def over(
    binder: Binder,
    function: Expr,
    partition: Sequence[Expr],
    order: Sequence[Expr],
    frame: syntax.Frame | None,
    bounds: Sequence[Expr | None],
) -> Expr:
    first = next((part for part in function.walk() if part.kind == "aggregate"), None)
    if first is None:
        raise AnalysisException(
            f'[UNSUPPORTED_EXPR_FOR_WINDOW] Expression "{function.text}" cannot be used over a window.'
        )
    name = first.detail.function
    if first.detail.needs_window and not order:
        raise AnalysisException(f"[WINDOW_FUNCTION_FRAME_NOT_ORDERED] {function.text} needs a window with an order.")
    if frame is None:
        by_rows, bounds = (
            not order or (first.detail.needs_window and name not in ("cume_dist", "nth_value")),
            [None, literal(0) if order else None],
        )
    else:
        by_rows = frame.by_rows
    offsets: list[Expr] = []
    templates, texts = zip(
        *(
            _bound(binder, bound, side, by_rows, order, offsets)
            for bound, side in zip(bounds, ("PRECEDING", "FOLLOWING"))
        )
    )
    windowing = Windowing(len(partition), len(order), by_rows, *templates)

    def apply(part: Expr) -> Expr | None:
        if part.kind != "aggregate":
            return None
        return Expr(
            "window",
            part.type,
            part.nullable,
            (part.but(kind="windowed"), *partition, *order, *offsets),
            windowing,
            function.text,
        )

    if name in ("lag", "lead"):
        texts = (f"{first.args[1].detail * (-1 if name == 'lag' else 1)} FOLLOWING",) * 2
    clauses = [
        f"{clause} BY {', '.join(key.text for key in keys)}"
        for clause, keys in (("PARTITION", partition), ("ORDER", order))
        if keys
    ]
    clauses.append(f"{'ROWS' if by_rows else 'RANGE'} BETWEEN {texts[0]} AND {texts[1]}")
    text = f"{function.text.upper() if name in RANKS else function.text} OVER ({' '.join(clauses)})"
    return function.rewrite(apply).but(text=text)


def _bound(
    binder: Binder, bound: Expr | None, side: str, by_rows: bool, order: Sequence[Expr], offsets: list[Expr]
) -> tuple[str, str]:
    """Its template and its text. An offset is added to `offsets`."""
    if bound is None:
        return (f"UNBOUNDED {side}",) * 2
    distance = binder.constant(bound)
    if distance == 0:
        return ("CURRENT ROW",) * 2
    offset = bound.but(kind="literal", args=(), detail=abs(distance))
    if not by_rows:
        key = order[0].type if len(order) == 1 else t.NULL
        if isinstance(key, t.DatetimeType) and isinstance(bound.type, t.AnsiIntervalType):
            offset = call(
                "to_months({0})" if isinstance(bound.type, t.YearMonthIntervalType) else "to_microseconds({0})",
                t.NULL,
                offset,
            )
        elif not isinstance(key, t.NumericType | t.DateType):
            raise binder.mismatch(
                "a range with an offset needs one numeric or date key to order by", "RANGE_FRAME_INVALID_TYPE"
            )
    offsets.append(offset)
    text = f"{abs(distance)} PRECEDING" if bound.text.startswith("(- ") else f"{bound.text} FOLLOWING"
    return f"{{{len(offsets) - 1}}} {'PRECEDING' if distance < 0 else 'FOLLOWING'}", text
