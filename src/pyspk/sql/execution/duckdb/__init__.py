"""Writes a fragment as DuckDB's SQL, and runs it."""
