"""Runs a plan: fragments of it in DuckDB, joined as an RDD of Arrow batches."""
