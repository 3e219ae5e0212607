"""Functions that tell where a session is."""

from pyspk.sql.expressions import Expr, literal
from pyspk.sql.library.registry import Binder, function
from pyspk.sql.tables.records import CATALOG


@function("current_catalog")
def current_catalog(binder: Binder) -> Expr:
    return literal(CATALOG)


@function("current_database", "current_schema", shown="current_schema")
def current_database(binder: Binder) -> Expr:
    return literal(binder.mode.database)
