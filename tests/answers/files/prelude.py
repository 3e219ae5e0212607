"""Files to read, and views of frames and of written folders. `here` is an empty folder."""

import datetime as dt  # noqa: F401
import gzip
import itertools
import logging
import re
from decimal import Decimal as Dec  # noqa: F401
from pathlib import Path

from pyspark.errors import AnalysisException
from pyspark.sql import SparkSession
from pyspark.sql import functions as F  # noqa: F401

for _logger in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
    logging.getLogger(_logger).disabled = True
spark = SparkSession.builder.getOrCreate().newSession()
spark.conf.set("spark.sql.session.timeZone", "UTC")
D, _numbers = spark.createDataFrame, itertools.count()


def R(**options):
    return spark.read.options(**options)


def fresh():
    return str(here / f"path{next(_numbers)}")


def tree(files):
    """A folder of files, each given as text or bytes by its relative path."""
    folder = Path(fresh())
    folder.mkdir()
    for name, content in files.items():
        data = content.encode() if isinstance(content, str) else content
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    return str(folder)


def file(content, name="data"):
    return f"{tree({name: content})}/{name}"


def seen(make, ordered=True):
    """The schema and rows of a frame, or of the one that a function makes."""
    try:
        frame = make() if callable(make) else make
        rows = [tuple(row) for row in frame.collect()]
    except AnalysisException as error:
        return raised(error)
    return frame.schema.simpleString(), rows if ordered else sorted(rows, key=repr)


def bag(make):
    return seen(make, ordered=False)


def saved(writer, path=None):
    writer.save(path := path or fresh())
    return path


def layout(folder):
    """The names of a folder's visible files, without the job's id."""
    names = (str(path.relative_to(folder)) for path in Path(folder).rglob("[!.]*") if path.is_file())
    return sorted(re.sub(r"-[0-9a-f]{8}-[0-9a-f-]{27}", "", name) for name in names)


def written(writer):
    """The bytes of the files that a writer saves."""
    return b"".join(path.read_bytes() for path in sorted(Path(saved(writer)).rglob("part-*")))


def under(settings, compute):
    for key, value in settings.items():
        spark.conf.set(f"spark.sql.{key}", value)
    try:
        return compute()
    finally:
        for key in settings:
            spark.conf.unset(f"spark.sql.{key}")
