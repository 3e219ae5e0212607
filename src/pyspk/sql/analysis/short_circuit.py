"""Spark computes an argument only for the rows that reach it. That shows where it raises, and where it draws.

A draw runs between fragments, so it is given the condition under which it is reached. DuckDB skips by itself the
branches of CASE and of coalesce; an operand that may raise after a null one is put in such a branch.
"""

import functools
from collections.abc import Sequence
from typing import Any

from pyspk.sql import types as t
from pyspk.sql.logical.expressions import Expr, Positional, call

NOT_FALSE, NOT_TRUE, IS_TRUE = "({0} IS NOT FALSE)", "({0} IS NOT TRUE)", "({0} IS TRUE)"
IS_NULL, NOT_NULL = "({0} IS NULL)", "({0} IS NOT NULL)"
UNLESS_NULL = "CASE WHEN ({0} IS NOT NULL) THEN {1} END"
MAX_REPEATED_PARTS = 100  # a guard computes the earlier operand again, which a long chain would double at each step
COMPARISONS = {"=", "!=", "<", "<=", ">", ">="}
BARE_COMPARISONS = {f"({{0}} {sign} {{1}})" for sign in ("=", "<", "<=", ">", ">=")}
# These take their arguments from left to right, and give null at the first that is null.
STOP_AT_NULL = COMPARISONS | {
    *("+", "-", "*", "&", "|", "^", "<<", ">>", ">>>", "[]", "pow", "power", "atan2", "hypot", "log", "shiftleft"),
    *("shiftright", "shiftrightunsigned", "substr", "substring", "instr", "repeat", "lpad", "rpad", "replace", "split"),
    *("contains", "startswith", "endswith", "like", "ilike", "rlike", "regexp_extract", "regexp_replace", "translate"),
    *("date_add", "dateadd", "date_sub", "datediff", "date_diff", "add_months", "months_between", "make_date"),
    *("element_at", "array_contains", "array_position", "slice"),
}
DIVISOR_FIRST = {"/", "%", "div", "mod", "pmod"}
COMPUTED_BELOW = {"aggregate", "windowed", "window", "udf", "subquery"}  # for every row, whatever is around them


def guarded_arguments(name: str, args: Sequence[Any]) -> list[Any]:
    """The arguments of a call, each computed only where Spark would. A lambda among them is not an `Expr`."""
    if len(args) < 2 or not all(isinstance(arg, Expr) for arg in args):
        return list(args)
    guarded = list(args)
    if any("positional" in arg.kinds for arg in args):
        for position in reversed(range(len(args))) if name in DIVISOR_FIRST else range(len(args)):
            if "positional" in args[position].kinds and (conditions := _conditions(name, guarded, position)):
                guarded[position] = _drawn_where(_in_turn(conditions), args[position])
    if name in STOP_AT_NULL:
        for position, arg in enumerate(guarded):
            for earlier in reversed(args[:position]) if arg.references and arg.may_raise else ():
                guarded[position] = _unless_null(earlier, guarded[position])
    return guarded


def _conditions(name: str, args: Sequence[Expr], position: int) -> list[Expr]:
    """What has to hold, in turn, for a row to reach an argument."""
    earlier = args[:position]
    if name in ("case", "if"):
        tests = [_test(NOT_TRUE, each) for each in earlier[: position - position % 2 : 2]]
        return [*tests, _test(IS_TRUE, earlier[-1])] if position % 2 else tests
    if name in ("and", "or"):
        return [_test(NOT_FALSE if name == "and" else NOT_TRUE, each) for each in earlier]
    if name in ("coalesce", "nvl", "ifnull"):
        return [_test(IS_NULL, each) for each in earlier]
    if name == "nvl2" and position:
        return [_test(NOT_NULL if position == 1 else IS_NULL, args[0])]
    if name in DIVISOR_FIRST or name in STOP_AT_NULL:
        before = args[position + 1 :] if name in DIVISOR_FIRST else earlier
        return [_test(NOT_NULL, each) for each in before if each.nullable]
    return []


def _test(template: str, value: Expr) -> Expr:
    return call(template, t.BOOLEAN, value, nullable=False)


def _in_turn(conditions: Sequence[Expr]) -> Expr:
    """Whether all hold. None is computed after one that does not, since it might raise."""
    stops = " ".join(f"WHEN NOT {{{index}}} THEN false" for index in range(len(conditions)))
    return call(f"CASE {stops} ELSE true END", t.BOOLEAN, *conditions, nullable=False)


def _drawn_where(condition: Expr, value: Expr) -> Expr:
    @functools.cache
    def masked(part: Expr) -> Expr | None:
        if part.kind in COMPUTED_BELOW or "positional" not in part.kinds:
            return part
        if part.kind != "positional":
            return None
        draw: Positional = part.detail
        if draw.is_settled or draw.how == "spark_partition_id":
            return part
        if not draw.is_masked:
            return part.replace(args=(*part.args, condition), detail=draw._replace(is_masked=True))
        inner = part.args[-1].rewrite(masked)  # the earlier draws that it tests are masked alike
        return part.replace(args=(*part.args[:-1], _in_turn([condition, inner])))

    return value.rewrite(masked)


def settled(value: Expr) -> Expr:
    """A column of a select list, for use by its alias. Its draws are made for every row, wherever it is used."""

    def settle(part: Expr) -> Expr | None:
        if part.kind in COMPUTED_BELOW or "positional" not in part.kinds:
            return part
        return part.replace(detail=part.detail._replace(is_settled=True)) if part.kind == "positional" else None

    return value.rewrite(settle)


def _unless_null(earlier: Expr, value: Expr) -> Expr:
    is_repeatable = earlier.size <= MAX_REPEATED_PARTS and not earlier.kinds & {"positional", "subquery"}
    if not earlier.nullable or not is_repeatable or value.kind == "generator":
        return value
    return call(UNLESS_NULL, value.type, earlier, value, nullable=value.nullable).replace(text=value.text)


def as_filter(condition: Expr) -> Expr:
    """A filter drops a row at a null as at a false. Its comparisons stay bare, for joins and scans to use."""
    if condition.kind != "call":
        return condition
    if condition.detail == "({0} AND {1})":
        left, right = condition.args

        def passed(part: Expr) -> Expr | None:
            is_mask = part.kind == "call" and part.detail == NOT_FALSE and part.args[0].key == left.key
            return _test(IS_TRUE, part.args[0]) if is_mask else None

        right = right.rewrite(passed) if "positional" in right.kinds else right
        return condition.replace(args=(as_filter(left), as_filter(right)))
    if condition.detail == "({0} OR {1})":
        return condition.replace(args=tuple(map(as_filter, condition.args)))
    if condition.detail == "(NOT {0})" and condition.args[0].detail == "({0} <> {1})":
        return as_filter(condition.args[0].replace(detail="({0} = {1})", text=condition.text))
    if condition.detail in BARE_COMPARISONS and condition.args[1].may_raise:
        left, right = condition.args

        def bare(part: Expr) -> Expr | None:
            is_guard = part.kind == "call" and part.detail == UNLESS_NULL and part.args[0].references == left.references
            return part.args[1] if is_guard else None

        return condition.replace(args=(left, right.rewrite(bare)))
    return condition
