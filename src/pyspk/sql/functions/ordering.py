"""Within a struct or an array, Spark puts a null first and DuckDB last."""

from pyspk.sql import types as t
from pyspk.sql.functions.casts import each_item, field_of, struct_of, unless_null
from pyspk.sql.logical.builders import call, operation, order_blind_call
from pyspk.sql.logical.expressions import Expr, Operator


def is_nested(value: Expr) -> bool:
    return isinstance(t.storage_type(value.type), t.StructType | t.ArrayType)


def packed(*parts: Expr) -> Expr:
    return struct_of(t.StructType([t.StructField(f"f{n}", part.type) for n, part in enumerate(parts)]), list(parts))


def _flagged(value: Expr, nulls_first: bool = True) -> Expr:
    is_later = call("({0} IS NOT NULL)" if nulls_first else "({0} IS NULL)", t.BOOLEAN, value, nullable=False)
    return packed(is_later, rank_of(value))


def rank_of(value: Expr) -> Expr:
    """Something that DuckDB orders as Spark does the value."""
    if isinstance(value.type, t.UserDefinedType):
        return rank_of(operation(Operator.IDENTITY, value.type.sqlType(), value))
    if isinstance(value.type, t.StructType):
        return unless_null(value, packed(*(_flagged(field_of(value, n)) for n in range(len(value.type)))))
    if isinstance(value.type, t.ArrayType):
        return each_item(value, value.type.elementType, _flagged)
    return value


def sorted_items(items: Expr, element: t.DataType, ascending: bool, nulls_first: bool = True) -> Expr:
    """`nulls_first` is for the ascending order, which descending reverses."""
    order = f"'{'ASC' if ascending else 'DESC'}', 'NULLS {'FIRST' if nulls_first == ascending else 'LAST'}'"
    if not isinstance(t.storage_type(element), t.StructType | t.ArrayType):
        build = call if element in (t.FLOAT, t.DOUBLE) else order_blind_call  # the two zeros tie, and differ
        return build(f"list_sort({{0}}, {order})", items.type, items)
    pairs = each_item(items, element, lambda item: packed(_flagged(item, nulls_first), item))
    return call(f"list_transform(list_sort({{0}}, {order}), lambda pair: pair.f1)", items.type, pairs)
