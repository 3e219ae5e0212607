"""Finds the records of CSV files, and their headers."""

import contextlib
import functools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc

from pyspk._native.csv.tokens import StrayQuoteError
from pyspk.errors import IllegalArgumentException
from pyspk.files.paths import File
from pyspk.files.splits import Split
from pyspk.sql import types as t
from pyspk.sql.codecs.csv import inference
from pyspk.sql.codecs.csv.dialect import Dialect, fits_in_field, stray_quote
from pyspk.sql.codecs.csv.reading import Reader
from pyspk.sql.codecs.csv.writing import line_writer
from pyspk.sql.codecs.malformed import corrupt_position
from pyspk.sql.datasources.file import lines
from pyspk.sql.datasources.file.format import Format, LineSampler, SchemaSampler, Write
from pyspk.sql.datasources.file.reading import surveying
from pyspk.sql.datasources.file.sampling import Sample
from pyspk.sql.functions.formats.csv_lines import fields_of
from pyspk.sql.functions.registry import Binder
from pyspk.sql.logical.expressions import Expr
from pyspk.sql.types import values


def _first(arrays: Iterable[Any]) -> str | None:
    return next((str(array[0]) for array in arrays if len(array)), None)


class Csv(Format):
    name = "csv"
    _first_line: str | None = None  # of an RDD

    @functools.cached_property
    def dialect(self) -> Dialect:
        return Dialect(self.options)

    def holds(self, data_type: t.DataType) -> bool:
        return fits_in_field(data_type)

    def check(self, schema: t.StructType) -> None:
        super().check(schema)
        corrupt_position(self, schema)
        self.dialect.tokenizer()

    # Records

    def _records(self, file: IO[bytes], split: Split) -> Iterator[Any]:
        if self.options.flag("multiLine"):
            records = self._spanning_records(self._with_plain_line_ends(lines.read_blocks(self, file, split)))
            ending = lines.line_separator(self)
            return (pc.replace_substring(array, "\n", ending) for array in records) if ending else records
        return map(self.dialect.without_remarks, lines.read_lines(self, file, split))

    def _with_plain_line_ends(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        """Unless it is given, a file's first line end tells what the others are."""
        ending, held = (lines.line_separator(self) or "").encode(), b""
        for block in blocks:
            block = held + block
            block, held = (block[:-1], b"\r") if block.endswith(b"\r") else (block, b"")
            if not ending and (match := re.search(rb"\r\n?|\n", block)):
                ending = match[0]
            yield block.replace(ending, b"\n") if ending not in (b"", b"\n") else block
        yield held.replace(ending or b"\r", b"\n")

    def _spanning_records(self, blocks: Iterable[bytes]) -> Iterator[Any]:
        tokenizer, pending, wanted = self.dialect.tokenizer(), bytearray(), 0
        try:
            for block in blocks:
                pending += block
                if len(pending) >= wanted:
                    records, used = tokenizer.records(bytes(pending), False)
                    del pending[:used]
                    wanted = 2 * len(pending)  # so that a very long record is not read over and over
                    yield lines.strings_of(*records)
            yield lines.strings_of(*tokenizer.records(bytes(pending), True)[0])
        except StrayQuoteError as error:
            raise stray_quote(error) from None

    def _after_header(self, arrays: Iterator[Any], schema: t.StructType | None, url: str) -> Iterator[Any]:
        if self.options.flag("header") and (first := next(filter(len, arrays), None)) is not None:
            if schema is not None:
                self._check_header(str(first[0]), schema, url)
            yield first[1:]
        yield from arrays

    def _check_header(self, header: str, schema: t.StructType, where: str) -> None:
        if self.options.flag("enforceSchema", True):
            return
        found, names = self.dialect.fields_of(header), [name for name in schema.names if name != self.corrupt_column]
        fold = str if self.conf.case_sensitive else str.lower
        if [fold(name or "") for name in found] != [*map(fold, names)]:
            raise IllegalArgumentException.of(
                "MALFORMED_CSV_HEADER", f"The header of {where} is {found}, and the schema {names}."
            )

    def _unlike(self, header: str | None, arrays: Iterable[Any]) -> Iterator[Any]:
        for array in arrays:
            is_header = pc.equal(array, header) if header is not None and self.options.flag("header") else None
            yield array.filter(pc.invert(is_header)) if is_header is not None and is_header.true_count else array

    # Reading

    def infer(self, files: Sequence[File], survey: SchemaSampler) -> t.StructType | None:
        if not files:
            return None
        ordered = files if self.options.flag("multiLine") else sorted(files, key=lambda file: -file.size)
        wholes = [Split(file, 0, file.size) for file in ordered if file.size]
        firsts = surveying(self, lambda file, split, _: _first(self._records(file, split)), (0, wholes))
        first = next(filter(None, firsts), None)
        return self._schema(first, lambda width: survey.sampled(functools.partial(self._types_of_split, first, width)))

    def _types_of_split(
        self, first: str | None, width: int, file: IO[bytes], split: Split, sample: Sample
    ) -> list[t.DataType]:
        if not self.options.flag("multiLine"):
            return self._types_of_lines(first, width, lines.read_lines(self, file, split), sample)
        return inference.column_types(self, width, sample.of(self._after_header(self._records(file, split), None, "")))

    def _types_of_lines(self, first: str | None, width: int, arrays: Iterator[Any], sample: Sample) -> list[t.DataType]:
        records = self._unlike(first, map(self.dialect.without_remarks, sample.of(arrays)))
        return inference.column_types(self, width, records)

    def _schema(self, first: str | None, types_of_partitions: Any) -> t.StructType:
        names = [] if first is None else inference.column_names(self, self.dialect.fields_of(first))
        partitions = types_of_partitions(len(names)) if names and self.options.flag("inferSchema") else []
        return t.StructType([*map(t.StructField, names, inference.merged_types(self, len(names), partitions))])

    def read(self, file: IO[bytes], split: Split, schema: t.StructType, wanted: Sequence[int]) -> Iterator[Any]:
        records = self._records(file, split)
        records = records if split.start else self._after_header(records, schema, split.file.url)
        return Reader(self, schema, wanted, split).batches(records)

    def prepare_for_lines(self, lines: LineSampler) -> None:
        found = lines(lambda arrays, _: _first(map(self.dialect.without_remarks, arrays)))
        self._first_line = next(filter(None, found), None)

    def infer_from_lines(self, survey: LineSampler) -> t.StructType:
        return self._schema(
            self._first_line, lambda width: survey(functools.partial(self._types_of_lines, self._first_line, width))
        )

    def read_lines(self, lines: Iterator[Any], schema: t.StructType) -> Iterator[Any]:
        if self._first_line is not None and self.options.flag("header"):
            self._check_header(self._first_line, schema, "the RDD")
        records = self._unlike(self._first_line, map(self.dialect.without_remarks, lines))
        return Reader(self, schema, range(len(schema))).batches(records)

    # Writing

    @property
    def ending(self) -> str:
        return super().ending.replace("csv", self.options.text("extension", "csv"), 1)

    def to_write(self, binder: Binder, columns: Sequence[Expr]) -> Sequence[Expr]:
        return fields_of(binder, self, columns)

    @contextlib.contextmanager
    def writer(self, file: IO[bytes], schema: t.StructType) -> Iterator[Write]:
        lines_of = line_writer(self).lines
        names = [pa.array([name.encode(errors="replace")], pa.string()) for name in schema.names]
        with lines.line_writer(
            self, file, lines_of(names)[0].as_py() if self.options.flag("header") else None
        ) as write:

            def write_rows(batch: Any) -> None:
                made = lines_of(batch.columns)
                made = made if len(schema) > 1 else made.filter(pc.not_equal(made, ""))
                write(values.batch_of([made], len(made)))

            yield write_rows
