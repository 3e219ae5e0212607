"""Spark's layout of a saved stage: a line of JSON under `metadata`, and tables in Parquet beside it."""

import functools
import importlib
import json
import math
import time
import uuid
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from pyspk import __version__, spark_names
from pyspk.errors import NotSupportedError, PathError
from pyspk.files import paths
from pyspk.ml.linalg import DenseMatrix, DenseVector, Matrix, MatrixUDT, SparseMatrix, SparseVector, Vector, VectorUDT
from pyspk.ml.linalg.vectors import DENSE
from pyspk.ml.param.converters import TypeConverters
from pyspk.ml.param.params import Params
from pyspk.sql import types as t
from pyspk.sql.types import values

if TYPE_CHECKING:
    from pyspk.sql.api.dataframe import DataFrame
    from pyspk.sql.api.session import SparkSession

JAVA_PACKAGE = "org.apache.spark."
NOT_FINITE = {"NaN": math.nan, "Inf": math.inf, "-Inf": -math.inf}
TAKING_FLOATS = (TypeConverters.toFloat, TypeConverters.toListFloat, TypeConverters.toListListFloat)


def session() -> "SparkSession":
    from pyspk.sql.api.session import SparkSession

    return SparkSession.builder.getOrCreate()


def absolute(path: Any) -> str:
    return paths.absolute(path, session().sparkContext._application.folder)


class Folder:
    """One stage's. When it is read, `metadata` is what was stored."""

    def __init__(self, path: Any) -> None:
        self.url = absolute(path)
        self.path = paths.unambiguous(self.url)  # for what takes users' paths
        self.metadata: dict[str, Any] = {}
        self.options: dict[str, str] = {}  # the writer's, by names in lower case

    def _new_file(self, name: str, ending: str) -> Any:
        paths.make_folder(folder := f"{self.url}/{name}")
        paths.create_file(f"{folder}/_SUCCESS").close()
        return paths.create_file(f"{folder}/part-00000-{uuid.uuid4()}-c000{ending}")

    def write_metadata(self) -> None:
        with self._new_file("metadata", ".txt") as file:
            file.write(json.dumps(self.metadata, separators=(",", ":")).encode() + b"\n")

    def read_metadata(self) -> dict[str, Any]:
        lines = session().read.text(paths.as_pattern(f"{self.path}/metadata")).take(1)
        try:
            self.metadata = dict(json.loads(lines[0].value))
        except (IndexError, TypeError, ValueError):
            raise PathError(f"{self.path}/metadata does not hold the JSON of a saved stage") from None
        return self.metadata

    def write_rows(self, schema: t.StructType, rows: Iterable[Sequence[Any]], name: str = "data") -> None:
        from pyspk.sql.datasources.file.formats import format_for

        rows, parquet = list(rows), format_for(session()._state.environment(), "parquet", {"compression": "snappy"})
        arrays = [values.array_of([row[at] for row in rows], field.dataType) for at, field in enumerate(schema)]
        with self._new_file(name, ".snappy.parquet") as file, parquet.writer(file, schema) as write:
            write(values.batch_of(arrays, len(rows)))

    def write_row(self, **columns: tuple[t.DataType, Any]) -> None:
        """The table `data`, of one row. Each column is given as its type and its value."""
        schema = t.StructType([t.StructField(name, data_type) for name, (data_type, _) in columns.items()])
        self.write_rows(schema, [[value for _, value in columns.values()]])

    def write_frame(self, frame: "DataFrame", name: str) -> None:
        frame.write.parquet(f"{self.path}/{name}")

    def read_frame(self, name: str = "data") -> "DataFrame":
        return session().read.parquet(paths.as_pattern(f"{self.path}/{name}"))

    def read_row(self) -> Any:
        return self.read_frame().first()


def is_built_in(cls: type) -> bool:
    return cls.__module__.startswith(("pyspk.ml.", "pyspark.ml."))


def python_name(cls: type) -> str:
    """As PySpark would import it."""
    return (
        f"pyspark.ml.{cls.__module__.split('.')[2]}.{cls.__name__}"
        if is_built_in(cls)
        else f"{cls.__module__}.{cls.__name__}"
    )


def java_name(cls: type) -> str:
    """Of the class, or of the nearest of pyspk's that it extends."""
    name = python_name(next(filter(is_built_in, cls.__mro__)))
    return JAVA_PACKAGE + name.removeprefix("pyspark.").replace(".pipeline.", ".")


def class_named(name: str) -> Any:
    module, _, last = name.replace(JAVA_PACKAGE, "pyspark.", 1).rpartition(".")
    try:
        found = (
            spark_names.look_up(module, last)
            if module in spark_names.MODULES
            else getattr(importlib.import_module(module), last)
        )
    except (ImportError, AttributeError, ValueError):
        found = None
    if not (isinstance(found, type) and issubclass(found, Params)):
        raise NotSupportedError(
            f"the saved stage {name}", "It is not one of pyspk's, nor a class that can be imported."
        )
    return found


def as_json(value: Any) -> Any:
    """A parameter's value as Spark writes it."""
    if isinstance(value, Vector | Matrix):
        udt = VectorUDT() if isinstance(value, Vector) else MatrixUDT()
        fields = {name: part for name, part in zip(udt.sqlType().names, udt.serialize(value)) if part is not None}
        return fields if isinstance(value, Vector) else {"class": "matrix", **fields}
    if isinstance(value, float) and not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Inf" if value > 0 else "-Inf"
    return [as_json(item) for item in value] if isinstance(value, list) else value


def from_json(value: Any, converter: Any) -> Any:
    if isinstance(value, dict) and converter is TypeConverters.toVector:
        return (
            DenseVector(value["values"])
            if value["type"] == DENSE
            else SparseVector(value["size"], value["indices"], value["values"])
        )
    if isinstance(value, dict) and converter is TypeConverters.toMatrix:
        fields = {name: part for name, part in value.items() if name not in ("class", "type")}
        return DenseMatrix(**fields) if value["type"] == DENSE else SparseMatrix(**fields)
    if isinstance(value, list):
        return [*map(functools.partial(from_json, converter=converter), value)]
    return NOT_FINITE[value] if isinstance(value, str) and converter in TAKING_FLOATS else value


def metadata_of(stage: Params, class_name: str, skipped: Sequence[str] = ()) -> dict[str, Any]:
    def stored(value: Any) -> Any:
        """A stage in Python keeps a NaN as Python's JSON does, which reads it back whatever the parameter's type."""
        return as_json(value) if class_name.startswith(JAVA_PACKAGE) or isinstance(value, Vector | Matrix) else value

    given, defaults = (
        {param.name: stored(value) for param, value in each.items() if param.name not in skipped}
        for each in (stage._paramMap, stage._defaultParamMap)
    )
    facts = {"class": class_name, "timestamp": int(time.time() * 1000), "sparkVersion": __version__, "uid": stage.uid}
    return {**facts, "paramMap": given, "defaultParamMap": defaults}


def restore_params(stage: Params, metadata: dict[str, Any], skipped: Sequence[str] = ()) -> None:
    """A default that only Spark's class has is left out."""

    def known(stored: dict[str, Any]) -> dict[str, Any]:
        names = (name for name in stored if stage.hasParam(name) and name not in skipped)
        return {name: from_json(stored[name], stage.getParam(name).typeConverter) for name in names}

    for name in metadata["paramMap"]:
        if not stage.hasParam(name) and name not in skipped:
            raise NotSupportedError(f"the parameter {name} of a saved {type(stage).__name__}")
    stage._setDefault(**known(metadata.get("defaultParamMap", {})))._set(**known(metadata["paramMap"]))
