"""Runs generated queries, in each of the ways that pyspk can, or in PySpark."""

import random
import re
from decimal import Decimal

import generator
import pyarrow as pa
import pyarrow.parquet as pq

PADDING_BYTES = 1_200_000  # more than a query in the driver may read
SPLITS = {"spark.sql.files.maxPartitionBytes": "400k"}
STAGES = SPLITS | {"spark.pyspk.sql.distributed": "true"}
SHUFFLES = {"spark.sql.autoBroadcastJoinThreshold": "-1"}
WAYS = {  # each with its tables' folder, if they are files, and its settings
    "memory": (None, {}),
    "files": ("small", {}),
    "task": ("large", SPLITS),
    "stages": ("large", STAGES),
    "shuffles": ("large", STAGES | SHUFFLES),
}
DATA_ERRORS = ("Arithmetic", "NumberFormat", "DateTime", "ArrayIndexOutOfBounds", "SparkRuntime")


def write_tables(folder):
    """The row groups are short, so that their statistics differ."""
    for name in generator.TABLES:
        rows = generator.table(name)
        padding = [random.Random(n).randbytes(PADDING_BYTES // len(rows)) for n in range(len(rows))]
        padded = rows.append_column("padding", pa.array(padding, pa.binary()))
        for size, table in (("small", rows), ("large", padded)):
            (folder / size).mkdir(exist_ok=True)
            pq.write_table(table, folder / size / name, row_group_size=4)


def session_for(spark, way, folder):
    session, (size, settings) = spark.newSession(), WAYS[way]
    for key, value in {"spark.sql.session.timeZone": "UTC", "spark.sql.shuffle.partitions": "2", **settings}.items():
        session.conf.set(key, value)
    for name in generator.TABLES:
        if size is None:
            session.createDataFrame(generator.table(name)).createTempView(name)
        else:
            session.read.parquet(str(folder / size / name)).drop("padding").createTempView(name)
    return session


def answer(session, query, last_column_only=False):
    """The types and the rows as text, or the error's class."""
    session.conf.set("spark.sql.ansi.enabled", query.ansi)
    try:
        frame = session.sql(query.sql)
        frame = frame.select(frame.columns[-1]) if last_column_only else frame
        return {"types": [kind for _, kind in frame.dtypes], "rows": [[*map(_text, row)] for row in frame.collect()]}
    except Exception as error:
        message = f"{error!s:.400} {getattr(error, 'detail', '')!s:.300}"
        return {"error": type(error).__name__, "message": re.sub(r"\s+", " ", message)}


def _text(value):
    return f"{value:f}" if isinstance(value, Decimal) else repr(value)


def fails_on_data(found):
    """Whether a bad row is met depends on the order of filters and on early ends, which Spark leaves open."""
    return found.get("error", "").startswith(DATA_ERRORS)


def as_bag(found):
    """PySpark pads a decimal below a millionth with zeros, on its way from Java."""
    if "rows" not in found:
        return found["error"]
    rows = ([re.sub(r"^(-?0\.0{6}\d+?)0+$", r"\1", cell) for cell in row] for row in found["rows"])
    return {"types": found["types"], "rows": sorted(rows)}


def disagreement(sessions, query):
    """What differs between the ways, or between two evaluations in one, if anything does."""
    found = {way: answer(session, query) for way, session in sessions.items()}
    found = {way: each for way, each in found.items() if not (query.ansi and fails_on_data(each))}
    for way, first in found.items():
        if "error" in first:
            return query, way, first
        if answer(sessions[way], query) != first:
            return query, way, "a second evaluation differs"
        like = "task" if WAYS[way][0] == "large" and "task" in found else way
        if first != found[like]:
            return query, way, first, like, found[like]
        if not query.shows_places and as_bag(first) != as_bag(other := next(iter(found.values()))):
            return query, way, first, other
        if query.shows_places and answer(sessions[way], query, True).get("rows") != [r[-1:] for r in first["rows"]]:
            return query, way, "its last column differs when it is read alone"
    return None
