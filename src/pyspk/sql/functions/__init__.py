"""Spark's built-in functions. Each is one entry of the registry: its signature, its type rule, and its lowering."""

from pyspk.sql_names import public_names

__getattr__ = public_names(__name__)
