"""Arguments that Spark refuses, and that pyspk once took. Stored views and defaults may still hold them."""

from collections.abc import Sequence

from pyspk.sql import types as t
from pyspk.sql.functions.registry import Binder
from pyspk.sql.logical.builders import operation
from pyspk.sql.logical.expressions import Expr, Operator

ARITHMETIC = (
    "+",
    "-",
    "*",
    "/",
    "%",
    "mod",
    "pmod",
    "try_add",
    "try_subtract",
    "try_multiply",
    "try_divide",
    "try_mod",
)
LAST_ARGUMENTS = {  # by a function's name and its number of arguments, the type that the last one was cast to
    **{(name, 1): t.LONG for name in ("rand", "randn", "random")},
    **{(name, 2): t.BOOLEAN for name in ("sort_array", "mode")},
    **{(name, 1): t.STRING for name in ("schema_of_csv", "schema_of_json")},
    ("uniform", 3): t.LONG,
}
DAY_SHIFTS = ("date_add", "dateadd", "date_sub")


def booleans_as_numbers(b: Binder, sides: Sequence[Expr]) -> list[Expr]:
    """Outside ANSI mode, a boolean had an order beside a number."""
    numbers = [side.type for side in sides if isinstance(side.type, t.NumericType)]
    if b.ansi or not numbers:
        return [*sides]
    return [b.cast(side, numbers[0]).replace(text=side.text) if side.type == t.BOOLEAN else side for side in sides]


def is_among_maps(b: Binder, args: Sequence[Expr]) -> Expr:
    """IN compared maps entry by entry."""
    return operation(Operator.IN, t.BOOLEAN, *b.unify(args))


def accepted_arguments(b: Binder, name: str, args: Sequence[Expr]) -> list[Expr]:
    """With the casts that were implied."""
    types = [arg.type for arg in args]
    if name == "array":
        return b.unify(args)
    if name in ARITHMETIC and t.STRING in types and {*types} <= {t.STRING, t.NULL}:
        return [b.cast(arg, t.DOUBLE).replace(text=arg.text) for arg in args]
    to = LAST_ARGUMENTS.get((name, len(args)))
    if name in DAY_SHIFTS and types[1:] == [t.STRING]:
        to = t.INT
    elif name in ("listagg", "string_agg") and args[1:]:
        to = t.BINARY if types[0] == t.BINARY else t.STRING
    return [*args] if to is None else [*args[:-1], b.cast(args[-1], to).replace(text=args[-1].text)]
