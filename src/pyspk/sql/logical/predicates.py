"""Conditions on a table's columns, in a form that belongs to no engine, for data sources to skip rows by.

Each means what it does in Spark's SQL: it is null for a null column, and a row is wanted only where it is true.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pyspk.sql import types as t
from pyspk.sql.logical.expressions import (
    EQUALITIES,
    ORDERINGS,
    Attribute,
    Expr,
    Literal,
    Operation,
    Operator,
    is_operation,
)

MIRRORED = {
    Operator.LESS: Operator.GREATER,
    Operator.LESS_OR_EQUAL: Operator.GREATER_OR_EQUAL,
    Operator.GREATER: Operator.LESS,
    Operator.GREATER_OR_EQUAL: Operator.LESS_OR_EQUAL,
}
TEXT_MATCHES = (Operator.STARTS_WITH, Operator.ENDS_WITH, Operator.CONTAINS)


@dataclass(frozen=True)
class ColumnPath:
    """A column's name in the table's schema, and then the names of fields within it."""

    names: tuple[str, ...]
    type: t.DataType

    def __str__(self) -> str:
        return ".".join(self.names)


@dataclass(frozen=True)
class Comparison:
    """An equality, ordering or match of text. The value has the column's type, in Arrow's form, and is not null."""

    column: ColumnPath
    operator: Operator
    value: Any


@dataclass(frozen=True)
class In:
    column: ColumnPath
    values: Sequence[Any]  # some may be None


@dataclass(frozen=True)
class IsNull:
    column: ColumnPath


@dataclass(frozen=True)
class Not:
    child: "Predicate"


@dataclass(frozen=True)
class And:
    left: "Predicate"
    right: "Predicate"


@dataclass(frozen=True)
class Or:
    left: "Predicate"
    right: "Predicate"


Predicate = Comparison | In | IsNull | Not | And | Or


def to_predicate(condition: Expr, names: Mapping[int, str]) -> Predicate | None:
    """None if it has no such form. `names` has the table's own name for each attribute's id."""
    if not isinstance(condition := _bare(condition), Operation):
        column = _column(condition, names)
        return None if column is None else Comparison(column, Operator.EQUAL, True)
    operator, args = condition.operator, condition.args
    if operator in (Operator.AND, Operator.OR):
        left, right = (to_predicate(arg, names) for arg in args)
        return left and right and (And(left, right) if operator == Operator.AND else Or(left, right))
    if operator == Operator.NOT:
        return _negated(to_predicate(args[0], names))
    if operator == Operator.NOT_EQUAL:
        return _negated(_comparison(Operator.EQUAL, args, names))
    if operator in (*EQUALITIES, *ORDERINGS, *TEXT_MATCHES):
        return _comparison(operator, args, names)
    if operator not in (Operator.IS_NULL, Operator.IS_NOT_NULL, Operator.IN) or not (column := _column(args[0], names)):
        return None
    if operator != Operator.IN:
        return IsNull(column) if operator == Operator.IS_NULL else Not(IsNull(column))
    options = [_constant(option, column.type) for option in args[1:]]
    return In(column, [option.value for option in options if option]) if all(options) else None


def _negated(predicate: Predicate | None) -> Predicate | None:
    return predicate.child if isinstance(predicate, Not) else predicate and Not(predicate)


def _comparison(operator: Operator, sides: Sequence[Expr], names: Mapping[int, str]) -> Predicate | None:
    left, right = sides
    if isinstance(_bare(left), Literal) and operator not in TEXT_MATCHES:
        left, right, operator = right, left, MIRRORED.get(operator, operator)
    if (column := _column(left, names)) is None or (constant := _constant(right, column.type)) is None:
        return None
    if constant.value is None:
        return IsNull(column) if operator == Operator.NULL_SAFE_EQUAL else None
    return Comparison(column, operator, constant.value)


def _bare(expression: Expr) -> Expr:
    while is_operation(expression, Operator.IDENTITY) and expression.args[0].type == expression.type:
        expression = expression.args[0]
    return expression


def _constant(expression: Expr, of: t.DataType) -> Literal | None:
    """Decimals of different types are compared as they are."""
    value = _bare(expression)
    is_alike = value.type == of or (isinstance(value.type, t.DecimalType) and isinstance(of, t.DecimalType))
    return value if isinstance(value, Literal) and is_alike else None


def _column(expression: Expr, names: Mapping[int, str]) -> ColumnPath | None:
    expression = _bare(expression)
    if isinstance(expression, Attribute) and expression.id in names:
        return ColumnPath((names[expression.id],), expression.type)
    if not is_operation(expression, Operator.FIELD):
        return None
    struct, position = _column(expression.args[0], names), expression.args[1]
    if struct is None or not isinstance(struct.type, t.StructType) or not isinstance(position, Literal):
        return None
    return ColumnPath((*struct.names, struct.type.names[position.value - 1]), expression.type)
