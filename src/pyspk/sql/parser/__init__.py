"""SQL text in Spark's dialect, parsed by sqlglot and built into the same plan as API calls."""
