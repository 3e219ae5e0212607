"""The bits of whole numbers, and bitmaps."""

from pyspk.errors import IllegalArgumentException
from pyspk.sql import types as t
from pyspk.sql.functions.casts import wrapped
from pyspk.sql.functions.registry import Binder, function, template
from pyspk.sql.logical.builders import call, failure
from pyspk.sql.logical.expressions import Expr

BITMAP_BITS = 32768


def whole_number(b: Binder, value: Expr) -> tuple[Expr, t.IntegralType]:
    value = b.cast(value, t.INT) if value.type == t.NULL else value
    if not isinstance(value.type, t.IntegralType):
        raise b.wrong_type(value, "a whole number")
    return value, value.type


def _register_bitwise(symbol: str, sql: str) -> None:
    @function(symbol, shown=f"({{0}} {symbol} {{1}})")
    def bitwise(b: Binder, left: Expr, right: Expr) -> Expr:
        (left, to), (right, _) = (whole_number(b, each) for each in b.unify([left, right]))
        return call(sql, to, left, right)


@function("~", "bitwise_not", shown="~{0}")
def bitwise_not(b: Binder, col: Expr) -> Expr:
    col, to = whole_number(b, col)
    return call("(~ {0})", to, col)


def _register_shift(name: str, symbol: str, sql: str) -> None:
    @function(symbol, shown=f"({{0}} {symbol} {{1}})")
    @function(name)
    def shift(b: Binder, col: Expr, numBits: Expr) -> Expr:
        to = t.LONG if col.type == t.LONG else t.INT
        count = call(f"({{0}} & {to._bits - 1})", t.INT, b.expect(numBits, t.INT))
        value = call("CAST({0} AS HUGEINT)", to, b.expect(col, to))
        return wrapped(call(sql.replace("MASK", str(2**to._bits - 1)), to, value, count), to)


@function("bit_count")
def bit_count(b: Binder, col: Expr) -> Expr:
    """Of the number as a long, whatever its type."""
    col = col if col.type == t.BOOLEAN else whole_number(b, col)[0]
    return call("CAST(bit_count(CAST({0} AS BIGINT)) AS INTEGER)", t.INT, col)


@function("bit_get", "getbit")
def bit_get(b: Binder, col: Expr, pos: Expr) -> Expr:
    (col, of), pos = whole_number(b, col), b.expect(pos, t.INT)
    error = failure(
        IllegalArgumentException,
        "INVALID_PARAMETER_VALUE.BIT_POSITION_RANGE",
        t.BYTE,
        f"{t.sql_name(of)} has no bit ",
        pos,
    )
    sql = (
        f"CASE WHEN {{0}} IS NOT NULL AND {{1}} NOT BETWEEN 0 AND {of._bits - 1} THEN {{2}} "
        "ELSE CAST((CAST({0} AS BIGINT) >> {1}) & 1 AS TINYINT) END"
    )
    return call(sql, t.BYTE, col, pos, error)


def _register_all() -> None:
    for symbol, sql in {"&": "({0} & {1})", "|": "({0} | {1})", "^": "xor({0}, {1})"}.items():
        _register_bitwise(symbol, sql)
    _register_shift("shiftleft", "<<", "({0} * (CAST(1 AS HUGEINT) << {1}))")
    _register_shift("shiftright", ">>", "({0} >> {1})")
    _register_shift("shiftrightunsigned", ">>>", "(({0} & MASK) >> {1})")
    position = f"CASE WHEN {{0}} > 0 THEN ({{0}} - 1) % {BITMAP_BITS} ELSE abs({{0}} % {BITMAP_BITS}) END"
    template("bitmap_bit_position", [t.LONG], t.LONG, position)
    bucket = f"CASE WHEN {{0}} > 0 THEN ({{0}} - 1) // {BITMAP_BITS} + 1 ELSE {{0}} // {BITMAP_BITS} END"
    template("bitmap_bucket_number", [t.LONG], t.LONG, bucket)
    count = "CASE WHEN octet_length({0}) = 0 THEN 0 ELSE bit_count(CAST({0} AS BIT)) END"
    template("bitmap_count", [t.BINARY], t.LONG, count)


_register_all()
