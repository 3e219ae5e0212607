"""Functions of user-defined types."""

from pyspk.sql import types as t
from pyspk.sql.functions.registry import Binder, function
from pyspk.sql.logical.builders import operation
from pyspk.sql.logical.expressions import Expr, Operator


@function("unwrap_udt")
def unwrap_udt(binder: Binder, col: Expr) -> Expr:
    if not isinstance(col.type, t.UserDefinedType):
        raise binder.wrong_type(col, "a user-defined type")
    return operation(Operator.IDENTITY, col.type.sqlType(), col)
