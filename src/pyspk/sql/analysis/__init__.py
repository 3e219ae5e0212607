"""Resolves names and types as Spark does, while each node of a plan is built."""
