"""Data sources that users write in Python, against `pyspark.sql.datasource`."""
