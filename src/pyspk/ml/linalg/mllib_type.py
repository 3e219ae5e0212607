"""What marks a column of vectors or matrices as one of the RDD-based API."""

from pyspk.sql import types as t


class MllibType(t.UserDefinedType):
    """The base of the types that a stored schema names as those of `pyspark.mllib`."""

    @classmethod
    def module(cls) -> str:
        """Gives the Python module that a stored schema names for this type."""
        return "pyspark.mllib.linalg"

    @classmethod
    def scalaUDT(cls) -> str:
        """Gives the JVM class that a stored schema names for this type, by which Spark reads it."""
        return f"org.apache.spark.mllib.linalg.{cls.__name__}"
