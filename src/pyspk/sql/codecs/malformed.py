"""The three parse modes and the corrupt-record column, for the formats that parse text."""

from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pyspk.errors import AnalysisException, SparkRuntimeException
from pyspk.files.splits import Split
from pyspk.sql import types as t
from pyspk.sql.codecs.options import CodecOptions
from pyspk.sql.codecs.parse_warnings import ParseWarning
from pyspk.sql.types import values

OUTCOMES = {
    "PERMISSIVE": "that did not fit the schema, with nulls in place",
    "DROPMALFORMED": "that did not fit the schema, left out",
}


def parse_mode(source: CodecOptions) -> str:
    """As in Spark, a name that is not known means the default."""
    mode = source.options.text("mode", "PERMISSIVE").upper()
    return mode if mode in ("DROPMALFORMED", "FAILFAST") else "PERMISSIVE"


def corrupt_position(source: CodecOptions, schema: t.StructType) -> int | None:
    if source.corrupt_column not in schema.names:
        return None
    position = schema.names.index(source.corrupt_column)
    if schema.fields[position].dataType != t.STRING:
        raise AnalysisException.of(
            "INVALID_CORRUPT_RECORD_TYPE", f"the column `{source.corrupt_column}` has to be a string"
        )
    return position


def malformed_fields(source: CodecOptions, advice: str) -> t.StructType:
    """What a malformed record adds to a schema that is being inferred."""
    if (mode := parse_mode(source)) == "FAILFAST":
        raise SparkRuntimeException.of(
            "MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION", f"A record is malformed in the mode FAILFAST. {advice}"
        )
    return t.StructType([t.StructField(source.corrupt_column, t.STRING)] if mode == "PERMISSIVE" else [])


class Malformed:
    """For one split, or with None for text that is not in a file."""

    def __init__(
        self, source: CodecOptions, schema: t.StructType, wanted: Sequence[int], split: Split | None = None
    ) -> None:
        self._source, self._wanted, self._split = source, wanted, split
        self.mode, self._corrupt = parse_mode(source), corrupt_position(source, schema)
        self.parsed = [position for position in wanted if position != self._corrupt]  # what the parser has to give
        self._notice: ParseWarning | None = None
        self._count = 0

    def settle(self, arrays: Sequence[Any], texts: Any, is_bad: Any, advise: Callable[[str], str]) -> Any:
        """A batch of the wanted columns, from the parsed ones.

        Each row has its text and a flag. `advise` makes a sentence on the likely cause from a bad row's text.
        """
        bad_rows = is_bad.true_count
        if bad_rows:
            self._report(bad_rows, texts[pc.index(is_bad, True).as_py()].as_py() or "", advise)
        columns = dict(zip(self.parsed, arrays))
        if self._corrupt is not None and self._corrupt in self._wanted:
            columns[self._corrupt] = pc.if_else(is_bad, texts, pa.scalar(None, pa.string()))
        batch = values.batch_of([columns[position] for position in self._wanted], len(texts))
        return batch.filter(pc.invert(is_bad)) if bad_rows and self.mode == "DROPMALFORMED" else batch

    def _report(self, rows: int, first: str, advise: Callable[[str], str]) -> None:
        if self.mode == "FAILFAST":
            where = f" of {self._split.file.url}" if self._split else ""
            raise SparkRuntimeException.of(
                "MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION",
                f"The record {first[:200]!r}{where} does not fit the schema, and the mode is FAILFAST. {advise(first)}",
            )
        if self._split and self._source.warnings:
            self._notice = self._notice or ParseWarning(
                self._split.file.url, self._split.start, OUTCOMES[self.mode], advise(first)
            )
            self._count += rows
            self._source.warnings.note(self._notice, self._count)
