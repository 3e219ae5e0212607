"""The formats that do not parse: lines of text, and whole files as bytes."""

import contextlib
import datetime as dt
from collections.abc import Iterator, Sequence
from typing import IO, Any

import pyarrow as pa

from pyspk import settings
from pyspk.errors import AnalysisException, NotSupportedError, SparkRuntimeException
from pyspk.files.paths import File
from pyspk.files.splits import Split
from pyspk.sql import types as t
from pyspk.sql.datasources.file import lines
from pyspk.sql.datasources.file.format import Format, SchemaSampler, Write
from pyspk.sql.types import values

DECODES = "pyspk.decodes"  # an option for the tables that were stored while text took any encoding


class Text(Format):
    name = "text"
    extension = "txt"
    encoding_advice = "The format text has no other encoding. Read it as CSV, with the option encoding."

    @property
    def encoding(self) -> str:
        """Spark takes the option only for the bytes of lineSep, and the lines are in UTF-8 whatever it says."""
        if self.options.flag(DECODES):
            return super().encoding
        separator = self.options.text("lineSep", "")
        if separator.encode(super().encoding, "replace") != separator.encode():
            raise NotSupportedError("a lineSep in another encoding than UTF-8 for the format text")
        return "utf-8"

    def holds(self, data_type: t.DataType) -> bool:
        return data_type == t.STRING

    def check(self, schema: t.StructType) -> None:
        super().check(schema)
        if len(schema) != 1:
            raise AnalysisException.of(
                "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE", f"text has one column, not {len(schema)}."
            )

    def is_splittable(self, file: File) -> bool:
        return super().is_splittable(file) and not self.options.flag("wholetext")

    def infer(self, files: Sequence[File], survey: SchemaSampler) -> t.StructType:
        return t.StructType().add("value", t.STRING)

    def read(self, file: IO[bytes], split: Split, schema: t.StructType, wanted: Sequence[int]) -> Iterator[Any]:
        if self.options.flag("wholetext"):
            arrays = iter([pa.array([b"".join(lines.read_blocks(self, file, split, drops_mark=False))], pa.string())])
        else:
            arrays = lines.read_lines(self, file, split)
        return (values.batch_of([array] * len(wanted), len(array)) for array in arrays)

    def writer(self, file: IO[bytes], schema: t.StructType) -> contextlib.AbstractContextManager[Write]:
        return lines.line_writer(self, file)


class BinaryFile(Format):
    name = "binaryFile"
    is_text = False

    def is_splittable(self, file: File) -> bool:
        return False

    def infer(self, files: Sequence[File], survey: SchemaSampler) -> t.StructType:
        columns = {"path": t.STRING, "modificationTime": t.TIMESTAMP, "length": t.LONG, "content": t.BINARY}
        return t.StructType([t.StructField(name, data_type) for name, data_type in columns.items()])

    def read(self, file: IO[bytes], split: Split, schema: t.StructType, wanted: Sequence[int]) -> Iterator[Any]:
        facts = {"path": split.file.qualified, "modificationtime": modified_at(split.file), "length": split.file.size}
        arrays = [
            pa.array(
                [self._content(file, split) if field.name.lower() == "content" else facts.get(field.name.lower())],
                values.arrow_type(field.dataType),
            )
            for field in (schema.fields[position] for position in wanted)
        ]
        yield values.batch_of(arrays, 1)

    def _content(self, file: IO[bytes], split: Split) -> bytes:
        if split.file.size > (most := settings.BINARY_FILE_MAX_LENGTH.of(self.settings)):
            raise SparkRuntimeException.of(
                "FAILED_READ_FILE.NO_HINT",
                f"{split.file.url} has {split.file.size:,} bytes, "
                f"and {settings.BINARY_FILE_MAX_LENGTH.key} is {most:,}.",
            )
        return file.read()


def modified_at(file: File) -> dt.datetime:
    """Hadoop keeps milliseconds."""
    return dt.datetime(1970, 1, 1) + dt.timedelta(milliseconds=int(file.modified * 1000))
