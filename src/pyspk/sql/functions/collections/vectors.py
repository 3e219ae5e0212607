"""Arrays of floats as vectors. The arithmetic is in doubles, and a null among the items makes the result null."""

from pyspk.errors import SparkRuntimeException
from pyspk.sql import types as t
from pyspk.sql.functions.collections.nested import strictly
from pyspk.sql.functions.registry import Binder, function
from pyspk.sql.logical.builders import call, failure, typed_literal
from pyspk.sql.logical.expressions import Expr

VECTOR = t.ArrayType(t.FLOAT)
MISMATCH = failure(SparkRuntimeException, "VECTOR_DIMENSION_MISMATCH", t.DOUBLE, "The vectors differ in length.")
BAD_DEGREE = failure(
    SparkRuntimeException, "INVALID_VECTOR_NORM_DEGREE", t.DOUBLE, "The degree of a norm is 1, 2 or infinity."
)
EUCLIDEAN = typed_literal(2.0, t.FLOAT)
NORM = (
    "CASE WHEN {2} NOT IN (1, 2, 'inf'::FLOAT) THEN {3} "
    "WHEN list_count({1}) < len({1}) THEN NULL WHEN len({0}) = 0 THEN 0 "
    "WHEN {2} = 2 THEN sqrt(list_inner_product({0}, {0})) "
    "WHEN {2} = 1 THEN list_sum(list_transform({0}, lambda item: abs(item))) "
    "ELSE list_max(list_transform({0}, lambda item: abs(item))) END"
)


def as_vector(b: Binder, value: Expr) -> Expr:
    if value.type.toNullable() != VECTOR:
        raise b.wrong_type(value, t.sql_name(VECTOR))
    return value


def _in_doubles(b: Binder, vector: Expr) -> Expr:
    """With zeros for nulls, since DuckDB refuses a null even in a row that it is not asked about."""
    sql = "list_transform({0}, lambda item: CAST(coalesce(item, 0) AS DOUBLE))"
    return call(sql, t.ArrayType(t.DOUBLE), as_vector(b, vector))


def _register_measure(name: str, sql: str) -> None:
    @function(name)
    def measure(b: Binder, left: Expr, right: Expr) -> Expr:
        is_whole = "list_count({2}) + list_count({3}) = len({0}) + len({1})"
        checked = f"CASE WHEN len({{0}}) <> len({{1}}) THEN {{4}} WHEN {is_whole} THEN {sql} END"
        return b.cast(
            strictly(
                checked, t.DOUBLE, _in_doubles(b, left), _in_doubles(b, right), left, right, MISMATCH, nullable=True
            ),
            t.FLOAT,
        )


def _norm(b: Binder, vector: Expr, degree: Expr | None) -> Expr:
    if degree is not None and degree.type != t.FLOAT:
        raise b.wrong_type(degree, "FLOAT")
    return strictly(NORM, t.DOUBLE, _in_doubles(b, vector), vector, degree or EUCLIDEAN, BAD_DEGREE, nullable=True)


@function("vector_norm", shown=lambda text, degree="2.0": f"vector_norm({text}, {degree})")
def vector_norm(b: Binder, vector: Expr, degree: Expr | None = None) -> Expr:
    return b.cast(_norm(b, vector, degree), t.FLOAT)


@function("vector_normalize", shown=lambda text, degree="2.0": f"vector_normalize({text}, {degree})")
def vector_normalize(b: Binder, vector: Expr, degree: Expr | None = None) -> Expr:
    sql = "CASE WHEN len({0}) = 0 OR {1} <> 0 THEN list_transform({0}, lambda item: CAST(item / {1} AS FLOAT)) END"
    return strictly(sql, VECTOR, vector, _norm(b, vector, degree))


_register_measure("vector_inner_product", "list_inner_product({0}, {1})")
_register_measure("vector_l2_distance", "list_distance({0}, {1})")
_register_measure(
    "vector_cosine_similarity",
    "list_inner_product({0}, {1}) / nullif(sqrt(list_inner_product({0}, {0}) * list_inner_product({1}, {1})), 0)",
)
