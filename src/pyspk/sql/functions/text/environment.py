"""Texts that tell of the engine and of who runs it."""

import getpass
import os

import pyspk
from pyspk.errors import NotSupportedError
from pyspk.sql import types as t
from pyspk.sql.functions.registry import Binder, function
from pyspk.sql.logical.builders import literal, operation
from pyspk.sql.logical.expressions import Expr, Operator

COLLATION = "UTF8_BINARY"


@function("version")
def version(b: Binder) -> Expr:
    """Spark's has a revision for its second word."""
    return literal(f"{pyspk.__version__} pyspk")


@function("current_user", "user", "session_user")
def current_user(b: Binder) -> Expr:
    return literal(os.environ.get("SPARK_USER") or getpass.getuser())


@function("collation")
def collation(b: Binder, col: Expr) -> Expr:
    if col.type not in (t.STRING, t.NULL):
        raise b.wrong_type(col, "STRING")
    return literal(f"SYSTEM.BUILTIN.{COLLATION}")


@function("collate")
def collate(b: Binder, col: Expr, collation_: Expr) -> Expr:
    if str(name := b.constant(collation_, t.STRING)).upper() != COLLATION:
        raise NotSupportedError(f"the collation {name}")
    return operation(Operator.IDENTITY, t.STRING, *b.texts(col))
