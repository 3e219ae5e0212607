"""Functions that tell where a session is."""

from pyspk.sql.catalog.records import CATALOG
from pyspk.sql.functions.registry import Binder, function
from pyspk.sql.logical.expressions import Expr, literal


@function("current_catalog")
def current_catalog(binder: Binder) -> Expr:
    return literal(CATALOG)


@function("current_database", "current_schema", shown="current_schema")
def current_database(binder: Binder) -> Expr:
    return literal(binder.conf.database)
