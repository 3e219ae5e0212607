"""Variance, covariance, regression and the higher moments."""

import functools
from typing import Any

import pyarrow as pa

from pyspk import settings
from pyspk.sql import types as t
from pyspk.sql.functions.aggregates.basic import aggregate, average, count, present
from pyspk.sql.functions.casts import unless_null
from pyspk.sql.functions.registry import Binder, aggregate_function
from pyspk.sql.logical.builders import call, in_arrow, operation
from pyspk.sql.logical.expressions import Expr, Operator

MOMENTS = {"skewness": 3, "kurtosis": 4}
# Over the sums of the squares and the products of x and y about their means, and those means.
REGRESSIONS = {
    "regr_sxx": "{xx}",
    "regr_syy": "{yy}",
    "regr_sxy": "{xy}",
    "regr_slope": "({xy} / nullif({xx}, 0))",
    "regr_intercept": "({y} - {xy} / nullif({xx}, 0) * {x})",
    "regr_r2": "CASE WHEN {xx} = 0 THEN NULL WHEN {yy} = 0 THEN 1 ELSE {xy} * {xy} / ({xx} * {yy}) END",
}


def _undefined_as_set(b: Binder, statistic: Expr, *inputs: Expr, for_rows: str = "> 0") -> Expr:
    """A statistic of some rows that would divide by zero is null, or by a setting NaN."""
    if not b.conf.setting(settings.STATISTICS_GIVE_NAN):
        return statistic
    rows = aggregate(b, "regr_count", t.LONG, inputs[0], inputs[-1])
    return call(
        f"coalesce({{0}}, CASE WHEN {{1}} {for_rows} THEN 'nan'::DOUBLE END)", t.DOUBLE, statistic, rows, nullable=True
    )


def _register_spread(names: tuple[str, ...], covariance: str, sql: str) -> None:
    @aggregate_function(*names)
    def spread(b: Binder, col: Expr) -> Expr:
        """As a covariance, since DuckDB's variance raises on what is not finite."""
        col = b.expect(col, t.DOUBLE)
        return _undefined_as_set(b, call(sql, t.DOUBLE, aggregate(b, covariance, t.DOUBLE, col, col)), col)


def _register_covariance(name: str) -> None:
    @aggregate_function(name)
    def covariance(b: Binder, col1: Expr, col2: Expr) -> Expr:
        pair = b.expect(col1, t.DOUBLE), b.expect(col2, t.DOUBLE)
        return _undefined_as_set(b, aggregate(b, name, t.DOUBLE, *pair), *pair)


def _of_pairs(b: Binder, formula: str, y: Expr, x: Expr) -> Expr:
    """Only the rows with both count, and only the terms that the formula uses are computed."""
    y, x = b.expect(y, t.DOUBLE), b.expect(x, t.DOUBLE)
    rows = aggregate(b, "regr_count", t.LONG, y, x)

    def products(first: Expr, second: Expr) -> Expr:
        mean = aggregate(b, "covar_pop", t.DOUBLE, first, second, where=present(b, x, y))
        return operation(Operator.MULTIPLY, t.DOUBLE, mean, rows)

    terms = {"xx": products(x, x), "yy": products(y, y), "xy": products(y, x)}
    terms |= {name: aggregate(b, f"regr_avg{name}", t.DOUBLE, y, x) for name in "xy"}
    used = [name for name in terms if f"{{{name}}}" in formula]
    sql = formula.format(**{name: f"{{{position}}}" for position, name in enumerate(used)})
    return call(sql, t.DOUBLE, *(terms[name] for name in used))


@aggregate_function("corr")
def correlation(b: Binder, col1: Expr, col2: Expr) -> Expr:
    pair = b.expect(col1, t.DOUBLE), b.expect(col2, t.DOUBLE)
    return _undefined_as_set(b, _of_pairs(b, "({xy} / nullif(sqrt({xx} * {yy}), 0))", *pair), *pair, for_rows="= 1")


def _register_regression(name: str, formula: str) -> None:
    @aggregate_function(name)
    def regression(b: Binder, y: Expr, x: Expr) -> Expr:
        return _of_pairs(b, formula, y, x)


@aggregate_function("regr_count")
def regr_count(b: Binder, y: Expr, x: Expr) -> Expr:
    return count(b, b.number(y), b.number(x))


@aggregate_function("regr_avgx")
def regr_avgx(b: Binder, y: Expr, x: Expr) -> Expr:
    return average(b, unless_null(b.number(y), b.number(x)))


@aggregate_function("regr_avgy")
def regr_avgy(b: Binder, y: Expr, x: Expr) -> Expr:
    return regr_avgx(b, x, y)


def _standardized_moment(power: int, groups: Any) -> Any:
    """In two passes. DuckDB's own sums of powers lose every digit where the mean is far from zero."""
    import numpy as np

    lengths = groups.value_lengths().fill_null(0).to_numpy()
    owners, numbers = np.repeat(np.arange(len(groups)), lengths), groups.flatten().to_numpy()

    def sums(terms: Any) -> Any:
        return np.bincount(owners, terms, len(groups))

    with np.errstate(all="ignore"):
        numbers = numbers - numbers[(np.cumsum(lengths) - lengths)[owners]]  # so that equal values leave exactly zero
        deviations = numbers * lengths[owners] - sums(numbers)[owners]  # scaled, so that whole numbers stay exact
        squares, powers = sums(deviations**2), sums(deviations**power)
        if power == 3:
            return pa.array(np.sqrt(lengths) * powers / np.sqrt(squares * squares * squares), mask=squares == 0)
        return pa.array(lengths * powers / (squares * squares) - 3, mask=squares == 0)


def _register_moment(name: str, power: int) -> None:
    @aggregate_function(name)
    def moment(b: Binder, col: Expr) -> Expr:
        col = b.expect(col, t.DOUBLE)
        numbers = aggregate(b, "list", t.ArrayType(t.DOUBLE), col, where=present(b, col))
        return _undefined_as_set(b, in_arrow(functools.partial(_standardized_moment, power), t.DOUBLE, numbers), col)


def growing_moment(b: Binder, name: str, listed: Expr, start: Expr) -> Expr:
    """For frames that begin with their partition, where a list for each row would take quadratic time.

    Sums of powers keep their digits here, since they are measured from `start`, a value that every frame holds.
    """
    col, where = listed.args
    shifted = call("({0} - {1})", t.DOUBLE, col, start)
    means = [
        aggregate(b, "avg", t.DOUBLE, call(f"pow({{0}}, {power})", t.DOUBLE, shifted), where=where)
        for power in range(1, MOMENTS[name] + 1)
    ]
    variance = "nullif({1} - {0} * {0}, 0)"
    if name == "skewness":
        sql = f"(({{2}} - 3 * {{0}} * {{1}} + 2 * pow({{0}}, 3)) / pow({variance}, 1.5))"
    else:
        fourth = "({3} - 4 * {0} * {2} + 6 * {0} * {0} * {1} - 3 * pow({0}, 4))"
        sql = f"({fourth} / pow({variance}, 2) - 3)"
    return _undefined_as_set(b, call(sql, t.DOUBLE, *means), col)


def _register_all() -> None:
    _register_spread(("stddev", "std", "stddev_samp"), "covar_samp", "sqrt({0})")
    _register_spread(("variance", "var_samp"), "covar_samp", "{0}")
    _register_spread(("stddev_pop",), "covar_pop", "sqrt({0})")
    _register_spread(("var_pop",), "covar_pop", "{0}")
    _register_covariance("covar_pop")
    _register_covariance("covar_samp")
    for name, formula in REGRESSIONS.items():
        _register_regression(name, formula)
    for name, power in MOMENTS.items():
        _register_moment(name, power)


_register_all()
