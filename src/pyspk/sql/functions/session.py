"""Functions that tell where a session is."""

from pyspk.sql.functions.registry import Binder, function
from pyspk.sql.logical.builders import literal
from pyspk.sql.logical.expressions import Expr


@function("current_catalog")
def current_catalog(binder: Binder) -> Expr:
    return literal(binder.conf.catalog)


@function("current_database", "current_schema", shown="current_schema")
def current_database(binder: Binder) -> Expr:
    return literal(binder.conf.database)
