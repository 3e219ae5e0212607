"""Date and timestamp literals, of any year."""

from pyspk.errors import ParseException
from pyspk.sql import types as t
from pyspk.sql.functions.registry import Binder, function
from pyspk.sql.logical.builders import call, literal, typed_literal
from pyspk.sql.logical.expressions import Expr
from pyspk.sql.types import values


@function("sql.literal")
def typed_datetime(b: Binder, moment: Expr, text: Expr) -> Expr:
    """It is read in the session's zone."""
    if (value := b.constant(moment)) is None:
        raise ParseException.of("INVALID_TYPED_LITERAL", f"{text.text!r} is not a {t.sql_name(moment.type)}")
    name = f"{t.sql_name(moment.type)} '{values.as_text(value, moment.type, values.time_zone(b.conf.zone))}'"
    if not isinstance(value, int):
        return typed_literal(value, moment.type, name)
    from_count = "(DATE '1970-01-01' + {0})" if moment.type == t.DATE else "make_timestamp({0})"
    return call(from_count, moment.type, literal(value)).replace(text=name)
