"""Planning on a Delta table of very many files. The comparison needs a PySpark that has Delta's JARs."""

import json
import os

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pyspk.sql import types as t
from pyspk.sql.datasources.delta import checkpoints
from pyspk.sql.datasources.delta.metadata import Metadata
from pyspk.sql.datasources.delta.protocol import FIRST
from pyspk.sql.datasources.delta.snapshot import Snapshot

from .races import compare

DELTA = ["spark.sql.extensions=io.delta.sql.DeltaSparkSessionExtension", "spark.databricks.delta.snapshotPartitions=4"]
DELTA += ["spark.sql.catalog.spark_catalog=org.apache.spark.sql.delta.catalog.DeltaCatalog"]
COUNTS = (100_000, 1_000_000)


def write_table(folder, count):
    """Only the first of its files is there."""
    (log := folder / "_delta_log").mkdir()
    pq.write_table(pa.table({"id": range(10)}), first := folder / "part-0.parquet")
    metadata = Metadata.new().with_schema(t.StructType().add("id", "long")).action
    entries, size = [("protocol", FIRST), ("metaData", metadata)], first.stat().st_size
    for n in range(count):
        stats = {"numRecords": 10, "minValues": {"id": 10 * n}, "maxValues": {"id": 10 * n + 9}, "nullCount": {"id": 0}}
        file = {"path": f"part-{n}.parquet", "partitionValues": {}, "size": size, "modificationTime": 0}
        entries.append(("add", file | {"stats": json.dumps(stats)}))
    (log / f"{1:020}.checkpoint.parquet").write_bytes(checkpoints.written(Snapshot("").after(1, entries))[0])
    (log / f"{1:020}.json").write_text('{"commitInfo": {}}\n')
    return folder


@pytest.fixture(scope="module")
def query(submit, tmp_path_factory):
    tables = {count: write_table(tmp_path_factory.mktemp("delta"), count) for count in COUNTS}
    return lambda engine: {
        f"{count:,} files": submit(engine, "point_query.py", tables[count], conf=DELTA) for count in COUNTS
    }


def test_planning_grows_no_faster_than_the_files(query, figures):
    runs = query("pyspk")
    figures.extend(f"{name}: {run['seconds']:.2f} s, {run['peak_bytes'] / 1e6:.0f} MB" for name, run in runs.items())
    small, large = runs.values()
    assert all(large[figure] <= 10 * small[figure] for figure in ("seconds", "peak_bytes"))


@pytest.mark.skipif("DELTA_SUBMIT" not in os.environ, reason="DELTA_SUBMIT names no spark-submit")
def test_planning_beside_pyspark(query, figures, monkeypatch):
    monkeypatch.setenv("SPARK_SUBMIT", os.environ["DELTA_SUBMIT"])
    assert compare(figures, "A point query on a Delta table beside PySpark", query("pyspk"), query("pyspark")) > 1
