"""CSV, as Spark reads and writes it."""

from pyspk.sql.formats.csv.format import Csv

__all__ = ["Csv"]
