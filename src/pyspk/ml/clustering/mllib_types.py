"""Some of Spark's saved models mark their vectors and matrices as those of `pyspark.mllib`, which are stored alike."""

from typing import TYPE_CHECKING

from pyspk.files import paths
from pyspk.ml import linalg, persistence
from pyspk.ml.linalg.mllib_type import MllibType
from pyspk.sql import types as t

if TYPE_CHECKING:
    from pyspk.sql.api.dataframe import DataFrame


class VectorUDT(MllibType, linalg.VectorUDT):
    pass


class MatrixUDT(MllibType, linalg.MatrixUDT):
    pass


def read(folder: persistence.Folder, schema: t.StructType, name: str = "data") -> "DataFrame":
    """The schema is given, so that the stored one's classes are not looked for."""
    return persistence.session().read.schema(schema).parquet(paths.as_pattern(f"{folder.path}/{name}"))
