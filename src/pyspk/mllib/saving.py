"""Spark's layout of a saved model: its class and version under `metadata`, and Parquet under `data`."""

from collections.abc import Iterable, Sequence
from typing import Any

from pyspk.errors import IllegalArgumentException, PathError
from pyspk.files import paths
from pyspk.ml.persistence import Folder
from pyspk.mllib.linalg import VectorUDT
from pyspk.sql import types as t

PACKAGE = "org.apache.spark.mllib."
VECTOR, DOUBLES = VectorUDT(), t.ArrayType(t.DOUBLE, False)


def vacant(path: Any) -> Folder:
    folder = Folder(path)
    if paths.exists(f"{folder.url}/metadata") or paths.exists(f"{folder.url}/data"):
        raise PathError(f"{folder.path} already exists")
    return folder


def write(
    path: Any, name: str, facts: dict[str, Any], tables: dict[str, tuple[t.StructType, Iterable[Sequence[Any]]]]
) -> None:
    """The metadata comes last, so that a model that is not whole cannot be loaded."""
    folder = vacant(path)
    for table, (schema, rows) in tables.items():
        folder.write_rows(schema, rows, table)
    folder.metadata = {"class": PACKAGE + name, "version": "1.0", **facts}
    folder.write_metadata()


def save(path: Any, name: str, facts: dict[str, Any], rows: Iterable[Sequence[Any]], **columns: t.DataType) -> None:
    write(path, name, facts, {"data": (struct(**columns), rows)})


def struct(**columns: t.DataType) -> t.StructType:
    return t.StructType([t.StructField(name, kind) for name, kind in columns.items()])


def opened(path: Any, *names: str) -> Folder:
    """It has to hold a model of one of these classes."""
    if (found := (folder := Folder(path)).read_metadata().get("class")) not in [PACKAGE + name for name in names]:
        raise IllegalArgumentException(f"{folder.path} holds a {found}, not a {PACKAGE}{names[0]}.")
    return folder
