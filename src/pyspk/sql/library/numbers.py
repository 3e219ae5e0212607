"""Mathematical functions."""

import decimal
import functools
import math

from pyspk.errors import NotSupportedError
from pyspk.sql import types as t
from pyspk.sql import values
from pyspk.sql.expressions import Expr, call, convert, in_python, literal, null
from pyspk.sql.library.coercion import MAX_PRECISION
from pyspk.sql.library.operators import change_sign
from pyspk.sql.library.registry import Binder, function, template


@function("abs")
def absolute(b: Binder, col: Expr) -> Expr:
    return change_sign(b, "abs({0})", col)


def _rounded(mode: str, places: int, number: float | int | decimal.Decimal) -> float | int | decimal.Decimal:
    """A float is rounded by the digits that it prints with."""
    if isinstance(number, float) and not math.isfinite(number):
        return number
    exact = decimal.Decimal(repr(number) if isinstance(number, float) else number)
    unit = decimal.Decimal(1).scaleb(-places)
    rounded = exact if int(exact.as_tuple().exponent) >= -places else exact.quantize(unit, mode, values.EXACT)
    return (
        values.rescaled(rounded, max(0, min(places, 38)))
        if isinstance(number, decimal.Decimal)
        else type(number)(rounded) + 0
    )


def _register_rounding(name: str, mode: str) -> None:
    @function(name)
    def rounded(b: Binder, col: Expr, scale: Expr | int = 0) -> Expr:
        assert isinstance(scale, Expr)
        col, places = b.number(col), b.constant(scale, t.INT)
        to = col.type
        if places is None:
            return null(to)
        if isinstance(to, t.DecimalType):
            places, whole = min(places, to.scale), to.precision - to.scale + 1
            to = t.DecimalType(
                min(MAX_PRECISION, max(whole, 1 - places) if places < 0 else whole + places), max(places, 0)
            )
        exact = in_python(functools.partial(_rounded, mode, places), to, col, nullable=True)
        if isinstance(to, t.IntegralType) and places >= 0:
            return call("{0}", to, col, nullable=True)
        if isinstance(to, t.IntegralType):  # rounding up can overflow
            wide = t.DecimalType(MAX_PRECISION, 0)
            return b.cast(exact.but(type=wide, args=(convert(col, wide),)), to)
        if isinstance(to, t.DecimalType) and places >= 0 and name == "round":
            return convert(col, to, nullable=True)
        if to == t.DOUBLE and 0 <= places <= 15:  # scaling rounds rightly unless it lands beside a tie
            scaled = f"({{0}} * 1e{places})"
            is_clear = f"abs({scaled}) < 1e12 AND abs({scaled} - round({scaled})) < 0.499"
            return call(f"CASE WHEN {is_clear} THEN round({scaled}) / 1e{places} + 0e0 ELSE {{1}} END", to, col, exact)
        return exact


def _register_whole(names: tuple[str, ...], sql: str) -> None:
    @function(*names, shown=sql.upper())
    def whole(b: Binder, col: Expr, scale: Expr | None = None) -> Expr:
        if scale is not None:
            raise NotSupportedError(f"{sql} with a scale")
        col = b.number(col)
        if isinstance(col.type, t.DecimalType):
            to = t.DecimalType(col.type.precision - col.type.scale + (col.type.scale > 0), 0)
            return convert(call(f"{sql}({{0}})", to, col), to, nullable=True)
        if isinstance(col.type, t.IntegralType):
            return convert(col, t.LONG, nullable=True)
        return Binder(b.mode._replace(ansi=False)).cast(call(f"{sql}({{0}})", t.DOUBLE, b.cast(col, t.DOUBLE)), t.LONG)


@function("log", shown=lambda *texts: f"ln({texts[0]})" if len(texts) == 1 else f"LOG({', '.join(texts)})")
def logarithm(b: Binder, arg1: Expr, arg2: Expr | None = None) -> Expr:
    return b.call("ln", arg1) if arg2 is None else call("({0} / {1})", t.DOUBLE, b.call("ln", arg2), b.call("ln", arg1))


@function("pi", shown="PI")
def pi(b: Binder) -> Expr:
    return literal(math.pi)


@function("e", shown="E")
def euler(b: Binder) -> Expr:
    return literal(math.e)


@function("signum", "sign", shown="SIGNUM")
def signum(b: Binder, col: Expr) -> Expr:
    number = convert(col, t.DOUBLE) if isinstance(col.type, t.AnsiIntervalType) else b.expect(col, t.DOUBLE)
    return call("CASE WHEN isnan({0}) OR {0} = 0 THEN {0} ELSE sign({0}) END", t.DOUBLE, number, nullable=True)


def _register_all() -> None:
    _register_rounding("round", decimal.ROUND_HALF_UP)
    _register_rounding("bround", decimal.ROUND_HALF_EVEN)
    _register_whole(("floor",), "floor")
    _register_whole(("ceil", "ceiling"), "ceil")
    for name in (
        "sqrt",
        "cbrt",
        "exp",
        "sin",
        "cos",
        "tan",
        "asin",
        "acos",
        "atan",
        "sinh",
        "cosh",
        "tanh",
        "degrees",
        "radians",
    ):
        template(name, [t.DOUBLE], t.DOUBLE, f"{name}({{0}})", True, name.upper())
    for name in ("ln", "log2", "log10"):
        template(
            name,
            [t.DOUBLE],
            t.DOUBLE,
            f"CASE WHEN {{0}} > 0 THEN {name}({{0}}) END",
            True,
            "ln" if name == "ln" else name.upper(),
        )
    in_java = "CASE WHEN abs({0}) = 1 AND NOT isfinite({1}) THEN CAST('nan' AS DOUBLE) ELSE pow({0}, {1}) END"
    template("pow power(col1, col2)", [t.DOUBLE] * 2, t.DOUBLE, in_java, shown="POWER")
    template("atan2(col1, col2)", [t.DOUBLE] * 2, t.DOUBLE, "atan2({0} + 0e0, {1} + 0e0)", shown="ATAN2")


_register_all()
