"""Spark's functions. Each is one entry of the registry: its signature, its type rule, and how it lowers."""
