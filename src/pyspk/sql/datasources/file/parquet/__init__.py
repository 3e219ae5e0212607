"""Parquet. DuckDB reads the files that plainly have the wanted types, and Arrow the others."""

from pyspk.sql.datasources.file.parquet.footers import rows_of_split
from pyspk.sql.datasources.file.parquet.format import Parquet

__all__ = ["Parquet", "rows_of_split"]
