"""Small data sets, and views of models and frames that are the same on both engines. `here` is an empty folder."""

import itertools
import json
import logging
import re
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from pyspark.ml import Pipeline, PipelineModel  # noqa: F401
from pyspark.ml.linalg import Matrices, Matrix, Vector  # noqa: F401
from pyspark.ml.linalg import Vectors as V
from pyspark.sql import SparkSession
from pyspark.sql import functions as F  # noqa: F401
from pyspark.sql.types import StructType

for _logger in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
    logging.getLogger(_logger).disabled = True
spark = SparkSession.builder.getOrCreate().newSession()
spark.conf.set("spark.sql.shuffle.partitions", 2)
D, nan, _numbers = spark.createDataFrame, float("nan"), itertools.count()


def near(value, digits=6):
    """Floats to so many significant digits, and those under 10 ** -digits as zero, within anything."""
    if isinstance(value, Vector):
        return type(value).__name__[:-6], near(value.toArray(), digits)
    if isinstance(value, Matrix | np.ndarray | np.generic):
        return near((value.toArray() if isinstance(value, Matrix) else value).tolist(), digits)
    if isinstance(value, float):
        return 0.0 if abs(value) < 10.0**-digits else float(f"{value:.{digits}g}")
    if isinstance(value, dict):
        return {key: near(value[key], digits) for key in sorted(value)}
    return [near(item, digits) for item in value] if isinstance(value, list | tuple) else value


def column(frame, name="o", digits=6):
    """Its type, nullability, metadata and values."""
    field = frame.schema[name]
    return (
        field.dataType.simpleString(),
        field.nullable,
        near(field.metadata),
        near([row[name] for row in frame.collect()], digits),
    )


def params(stage):
    """Each parameter's default, but for the seed's."""
    defaults = {p.name: stage._defaultParamMap.get(p) for p in stage.params if p.name != "seed"}
    return {name: repr(value).replace(stage.uid, "UID") for name, value in sorted(defaults.items())}


def reloaded(stage):
    stage.save(path := str(here / f"stage{next(_numbers)}"))
    return type(stage).load(path)


def stored(stage):
    """The class, the names in the metadata, and the columns of each table of a saved stage."""
    stage.save(str(path := here / f"stage{next(_numbers)}"))
    found = {}
    for file in Path(path).rglob("part-*"):
        name = re.sub(r"_[0-9a-f]{12}", "", str(file.parent.relative_to(path)))
        if file.suffix == ".parquet":
            text = pq.read_metadata(file).metadata[b"org.apache.spark.sql.parquet.row.metadata"]
            found[name] = StructType.fromJson(json.loads(text.replace(b".mllib.", b".ml."))).simpleString()
        else:
            metadata = json.loads(file.read_text())
            found[name] = metadata["class"], sorted(metadata), sorted(metadata.get("paramMap", ()))
    return dict(sorted(found.items()))


def bell(draw, *shape):
    """Nearly normal draws, summed as integers.

    A case's inputs must have the same bits on every machine, so none comes from `@`, `exp`, `log`, `sin` or a sum of
    an array of floats, nor from a distribution that NumPy draws with them.
    """
    return draw.randint(0, 2**48, (12, *shape)).sum(axis=0) / 2**48 - 6


def examples(count=120, seed=0, partitions=2):
    """Three features of different scales, a response `y`, labels of two and three classes, a weight and a count."""
    draw = np.random.RandomState(seed)
    xs = bell(draw, count, 3) * [1, 10, 0.1] + [0, 5, 1]
    ys = xs[:, 0] + 0.2 * (xs[:, 1] - 5) + bell(draw, count)
    rows = [
        (V.dense(x), float(y), float(y > 0), float(np.digitize(y, [-1, 1])), 1.0 + n % 3, float(abs(int(y))))
        for n, (x, y) in enumerate(zip(xs, ys))
    ]
    return D(rows, ["features", "y", "label", "three", "w", "n"]).coalesce(partitions).cache()
