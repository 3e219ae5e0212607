"""A table's char(n) column holds text padded with spaces, so what it is compared with is padded too."""

import re

from pyspk.sql import types as t
from pyspk.sql.logical.builders import call, joined, literal
from pyspk.sql.logical.expressions import Attribute, Expr

DECLARED_TYPE = "__CHAR_VARCHAR_TYPE_STRING"  # the key in a column's metadata, as in Spark
COMPARISONS = frozenset(("=", "==", "!=", "<>", "<=>", "<", "<=", ">", ">=", "in", "between"))


def char_length(value: Expr) -> int | None:
    match = isinstance(value, Attribute) and re.fullmatch(r"char\((\d+)\)", value.metadata.get(DECLARED_TYPE, ""))
    return int(match[1]) if match else None


def padded(value: Expr, length: Expr) -> Expr:
    """Longer text stays as it is."""
    return call("({0} || repeat(' ', greatest({1} - length({0}), 0)))", t.STRING, value, length).replace(
        text=value.text
    )


def for_comparison(args: list[Expr]) -> list[Expr]:
    """Char columns and constants at one length. Spark does not pad against any other text."""
    lengths = [literal(length) for arg in args if (length := char_length(arg)) is not None]
    if not lengths:
        return args
    constants = [arg for arg in args if arg.type in (t.STRING, t.NULL) and not arg.references]
    if len(lengths) + len(constants) < len(args):
        return args
    lengths += [call("length({0})", t.LONG, arg) for arg in constants if arg.type == t.STRING]
    longest = call("greatest({0})", t.LONG, joined(", ", lengths), nullable=False)
    return [arg if arg.type == t.NULL else padded(arg, longest) for arg in args]
