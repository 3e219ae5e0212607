"""Databases, tables and views: their records, and the providers that keep them."""

from pyspk.sql_names import public_names

__getattr__ = public_names(__name__)
