"""A session's state, the cache, and a query's way from plan to rows."""

from pyspk.sql_names import public_names

__getattr__ = public_names(__name__)
