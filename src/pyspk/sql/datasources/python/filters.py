"""The conditions that a Python reader is offered, in PySpark's classes."""

import abc
import datetime as dt
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from pyspk.sql import types as t
from pyspk.sql.logical import predicates
from pyspk.sql.logical.expressions import Operator
from pyspk.sql.types import values

ColumnPath = tuple[str, ...]


@dataclass(frozen=True)
class Filter(abc.ABC):  # noqa: B024
    pass


@dataclass(frozen=True)
class _OfColumn(Filter):
    attribute: ColumnPath


@dataclass(frozen=True)
class _WithValue(_OfColumn):
    value: Any


class EqualTo(_WithValue):
    pass


class EqualNullSafe(_WithValue):
    pass


class GreaterThan(_WithValue):
    pass


class GreaterThanOrEqual(_WithValue):
    pass


class LessThan(_WithValue):
    pass


class LessThanOrEqual(_WithValue):
    pass


class In(_WithValue):
    pass


class StringStartsWith(_WithValue):
    pass


class StringEndsWith(_WithValue):
    pass


class StringContains(_WithValue):
    pass


class IsNull(_OfColumn):
    pass


class IsNotNull(_OfColumn):
    pass


@dataclass(frozen=True)
class Not(Filter):
    child: Filter


COMPARISONS: dict[Operator, type[_WithValue]] = {
    Operator.EQUAL: EqualTo,
    Operator.NULL_SAFE_EQUAL: EqualNullSafe,
    Operator.GREATER: GreaterThan,
    Operator.GREATER_OR_EQUAL: GreaterThanOrEqual,
    Operator.LESS: LessThan,
    Operator.LESS_OR_EQUAL: LessThanOrEqual,
    Operator.STARTS_WITH: StringStartsWith,
    Operator.ENDS_WITH: StringEndsWith,
    Operator.CONTAINS: StringContains,
}


def to_filter(predicate: predicates.Predicate | None) -> Filter | None:
    """PySpark has no class for AND or OR, and offers no array, map or struct as a value."""
    match predicate:
        case predicates.IsNull(column):
            return IsNull(column.names)
        case predicates.Not(predicates.IsNull(column)):
            return IsNotNull(column.names)
        case predicates.Not(child):
            return None if (inner := to_filter(child)) is None else Not(inner)
        case predicates.Comparison(column, operator, value) if isinstance(column.type, t.AtomicType):
            return COMPARISONS[operator](column.names, _python_value(value, column.type))
        case predicates.In(column, options) if isinstance(column.type, t.AtomicType):
            return In(column.names, [_python_value(each, column.type) for each in options])
    return None


def _python_value(stored: Any, data_type: t.DataType) -> Any:
    if stored is None:
        return None
    if isinstance(data_type, t.DecimalType):  # one that is finer than the column keeps its digits
        return values.rescaled(stored, max(data_type.scale, -stored.as_tuple().exponent))
    if data_type == t.TIMESTAMP:
        return stored.replace(tzinfo=dt.UTC)
    return values.python_values(pa.array([stored], values.arrow_type(data_type)), data_type)[0]
