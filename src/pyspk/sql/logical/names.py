"""The names that Spark reserves for its own catalog."""

CATALOG, DEFAULT_DATABASE, GLOBAL_DATABASE = "spark_catalog", "default", "global_temp"
