"""The results of users' functions that work row by row, as columns."""

import decimal
import functools
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from pyspk.errors import PySparkTypeError
from pyspk.sql import types as t
from pyspk.sql.types import inference, values
from pyspk.sql.types.conversion import nesting
from pyspk.sql.types.conversion.arrow import IN_UTC, from_arrow
from pyspk.sql.types.conversion.options import Conversion


def strict_array(results: Sequence[Any], data_type: t.DataType) -> Any:
    """A result of another class than its type's is null."""
    return values.array_of(list(map(inference.lenient(data_type), results)), data_type)


def coerced_array(results: Sequence[Any], data_type: t.DataType, conversion: Conversion) -> Any:
    """A result of another class than its type's is converted."""
    target = IN_UTC.type_of(data_type.toNullable())
    try:
        if convert := nesting.converter(data_type, functools.partial(_rule, conversion)):
            results = [None if result is None else convert(result) for result in results]
        try:
            array = pa.array(results, target)
        except pa.ArrowException:
            array = pa.array(results).cast(target, safe=conversion.is_safe)
    except (pa.ArrowException, TypeError, AttributeError, ArithmeticError) as error:
        raise PySparkTypeError(f"a UDF's result does not fit its type, {data_type.simpleString()}: {error}") from None
    return from_arrow(array, data_type)


def _rule(conversion: Conversion, data_type: t.DataType) -> values.Converter | None:
    if isinstance(data_type, t.DecimalType):
        return _rounding(data_type, conversion.ints_become_decimals)
    return values.storer(data_type) if isinstance(data_type, t.AtomicType) else None


def _rounding(data_type: t.DecimalType, takes_ints: bool) -> values.Converter:
    """Here, unlike everywhere else in Spark, a half goes to the even neighbour."""
    unit = decimal.Decimal(1).scaleb(-data_type.scale)
    context = decimal.Context(data_type.precision, decimal.ROUND_HALF_EVEN)

    def rounded(number: Any) -> decimal.Decimal | None:
        if takes_ints and isinstance(number, int):
            number = decimal.Decimal(number)
        if not isinstance(number, decimal.Decimal):
            raise TypeError(f"{number!r:.100} is not a Decimal")
        return None if number.is_nan() else number.quantize(unit, context=context)

    return rounded
