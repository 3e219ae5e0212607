"""Spark computes an argument only for the rows that reach it. That shows where it raises, and where it draws.

A draw runs between fragments, so it is given the condition under which it is reached. DuckDB skips by itself the
branches of CASE and of coalesce; an operand that may raise after a null one is put in such a branch.
"""

import functools
from collections.abc import Sequence
from typing import Any

from pyspk.sql import types as t
from pyspk.sql.logical.builders import literal, operation
from pyspk.sql.logical.expressions import (
    ORDERINGS,
    Aggregation,
    Expr,
    Generator,
    Nondeterministic,
    Operator,
    Subquery,
    UserCall,
    WindowCall,
    is_operation,
)

MAX_REPEATED_PARTS = 100  # a guard computes the earlier operand again, which a long chain would double at each step
COMPARISONS = {"=", "!=", "<", "<=", ">", ">="}
# These take their arguments from left to right, and give null at the first that is null.
STOP_AT_NULL = COMPARISONS | {
    *("+", "-", "*", "&", "|", "^", "<<", ">>", ">>>", "[]", "pow", "power", "atan2", "hypot", "log", "shiftleft"),
    *("shiftright", "shiftrightunsigned", "substr", "substring", "instr", "repeat", "lpad", "rpad", "replace", "split"),
    *("contains", "startswith", "endswith", "like", "ilike", "rlike", "regexp_extract", "regexp_replace", "translate"),
    *("date_add", "dateadd", "date_sub", "datediff", "date_diff", "add_months", "months_between", "make_date"),
    *("element_at", "array_contains", "array_position", "slice"),
}
DIVISOR_FIRST = {"/", "%", "div", "mod", "pmod"}
COMPUTED_BELOW = Aggregation | WindowCall | UserCall | Subquery  # for every row, whatever is around them


def guarded_arguments(name: str, args: Sequence[Any]) -> list[Any]:
    """The arguments of a call, each computed only where Spark would. A lambda among them is not an `Expr`."""
    if len(args) < 2 or not all(isinstance(arg, Expr) for arg in args):
        return list(args)
    guarded = list(args)
    if any(arg.contains(Nondeterministic) for arg in args):
        for position in reversed(range(len(args))) if name in DIVISOR_FIRST else range(len(args)):
            if args[position].contains(Nondeterministic) and (conditions := _conditions(name, guarded, position)):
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
        tests = [_test(Operator.IS_NOT_TRUE, each) for each in earlier[: position - position % 2 : 2]]
        return [*tests, _test(Operator.IS_TRUE, earlier[-1])] if position % 2 else tests
    if name in ("and", "or"):
        return [_test(Operator.IS_NOT_FALSE if name == "and" else Operator.IS_NOT_TRUE, each) for each in earlier]
    if name in ("coalesce", "nvl", "ifnull"):
        return [_test(Operator.IS_NULL, each) for each in earlier]
    if name == "nvl2" and position:
        return [_test(Operator.IS_NOT_NULL if position == 1 else Operator.IS_NULL, args[0])]
    if name in DIVISOR_FIRST or name in STOP_AT_NULL:
        before = args[position + 1 :] if name in DIVISOR_FIRST else earlier
        return [_test(Operator.IS_NOT_NULL, each) for each in before if each.nullable]
    return []


def _test(operator: Operator, value: Expr) -> Expr:
    return operation(operator, t.BOOLEAN, value, nullable=False)


def _in_turn(conditions: Sequence[Expr]) -> Expr:
    """Whether all hold. None is computed after one that does not, since it might raise."""
    stops = [part for each in conditions for part in (_test(Operator.NOT, each), literal(False))]
    return operation(Operator.CASE, t.BOOLEAN, *stops, literal(True), nullable=False)


def _drawn_where(condition: Expr, value: Expr) -> Expr:
    @functools.cache
    def masked(part: Expr) -> Expr | None:
        if isinstance(part, COMPUTED_BELOW) or not part.contains(Nondeterministic):
            return part
        if not isinstance(part, Nondeterministic):
            return None
        if part.is_settled or not part.varies_by_row:
            return part
        if not part.is_masked:
            return part.replace(args=(*part.args, condition), is_masked=True)
        inner = part.args[-1].rewrite(masked)  # the earlier draws that it tests are masked alike
        return part.replace(args=(*part.args[:-1], _in_turn([condition, inner])))

    return value.rewrite(masked)


def settled(value: Expr) -> Expr:
    """A column of a select list, for use by its alias. Its draws are made for every row, wherever it is used."""

    def settle(part: Expr) -> Expr | None:
        if isinstance(part, COMPUTED_BELOW) or not part.contains(Nondeterministic):
            return part
        return part.replace(is_settled=True) if isinstance(part, Nondeterministic) else None

    return value.rewrite(settle)


def _unless_null(earlier: Expr, value: Expr) -> Expr:
    is_repeatable = earlier.size <= MAX_REPEATED_PARTS and not earlier.contains(Nondeterministic, Subquery)
    if not earlier.nullable or not is_repeatable or isinstance(value, Generator):
        return value
    return operation(Operator.UNLESS_NULL, value.type, earlier, value, nullable=value.nullable).replace(text=value.text)


def as_filter(condition: Expr) -> Expr:
    """A filter drops a row at a null as at a false. Its comparisons stay bare, for joins and scans to use."""
    if is_operation(condition, Operator.AND):
        left, right = condition.args

        def passed(part: Expr) -> Expr | None:
            is_mask = is_operation(part, Operator.IS_NOT_FALSE) and part.args[0].key == left.key
            return _test(Operator.IS_TRUE, part.args[0]) if is_mask else None

        right = right.rewrite(passed) if right.contains(Nondeterministic) else right
        return condition.replace(args=(as_filter(left), as_filter(right)))
    if is_operation(condition, Operator.OR):
        return condition.replace(args=tuple(map(as_filter, condition.args)))
    if is_operation(condition, Operator.NOT) and is_operation(condition.args[0], Operator.NOT_EQUAL):
        return as_filter(condition.args[0].replace(operator=Operator.EQUAL, text=condition.text))
    if is_operation(condition, Operator.EQUAL, *ORDERINGS) and condition.args[1].may_raise:
        left, right = condition.args

        def bare(part: Expr) -> Expr | None:
            is_guard = is_operation(part, Operator.UNLESS_NULL) and part.args[0].references == left.references
            return part.args[1] if is_guard else None

        return condition.replace(args=(left, right.rewrite(bare)))
    return condition
