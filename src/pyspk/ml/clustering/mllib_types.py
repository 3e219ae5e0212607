"""Some of Spark's saved models mark their vectors and matrices as those of `pyspark.mllib`, which are stored alike."""

from typing import TYPE_CHECKING

from pyspk.files import paths
from pyspk.ml import linalg, persistence
from pyspk.sql import types as t

if TYPE_CHECKING:
    from pyspk.sql.api.dataframe import DataFrame


class _Old(t.UserDefinedType):
    @classmethod
    def module(cls) -> str:
        return "pyspark.mllib.linalg"

    @classmethod
    def scalaUDT(cls) -> str:
        return f"org.apache.spark.mllib.linalg.{cls.__name__}"


class VectorUDT(_Old, linalg.VectorUDT):
    pass


class MatrixUDT(_Old, linalg.MatrixUDT):
    pass


def read(folder: persistence.Folder, schema: t.StructType, name: str = "data") -> "DataFrame":
    """The schema is given, so that the stored one's classes are not looked for."""
    return persistence.session().read.schema(schema).parquet(paths.as_pattern(f"{folder.path}/{name}"))
