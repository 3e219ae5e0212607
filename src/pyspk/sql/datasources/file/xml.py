"""XML files, in which each element named by the option rowTag is a row."""

import codecs
import contextlib
import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any
from xml.parsers.expat import ExpatError

import pyarrow as pa

from pyspk.errors import AnalysisException, SparkRuntimeException
from pyspk.files.paths import File
from pyspk.files.splits import Split
from pyspk.sql import types as t
from pyspk.sql.codecs.json.inference import settled
from pyspk.sql.codecs.malformed import Malformed, corrupt_position, malformed_fields
from pyspk.sql.codecs.xml.dialect import Dialect
from pyspk.sql.codecs.xml.events import Record, record_of, records_in
from pyspk.sql.codecs.xml.inference import Inference
from pyspk.sql.codecs.xml.reading import RowReader, require_readable
from pyspk.sql.codecs.xml.writing import RowWriter
from pyspk.sql.datasources.file import lines
from pyspk.sql.datasources.file.format import Format, LineSampler, SchemaSampler, Write
from pyspk.sql.datasources.file.sampling import Sample
from pyspk.sql.execution.batches import chunks
from pyspk.sql.functions.registry import Binder
from pyspk.sql.logical.builders import in_arrow
from pyspk.sql.logical.expressions import Expr

DECLARATION = 'version="1.0" encoding="UTF-8" standalone="yes"'


class Xml(Format):
    name = "xml"

    @property
    def _dialect(self) -> Dialect:
        if self.options.get("rowTag") is None:
            raise AnalysisException.of("XML_ROW_TAG_MISSING", "Set the option rowTag to the name of a row's element.")
        return Dialect(self.options, self.conf)

    @property
    def _is_document(self) -> bool:
        """Otherwise each line of a file is a record."""
        return self.options.flag("multiLine", True)

    def check(self, schema: t.StructType) -> None:
        corrupt_position(self, schema)

    def is_splittable(self, file: File) -> bool:
        return False

    def _pieces(self, file: IO[bytes], split: Split) -> Iterator[str]:
        try:
            yield from codecs.iterdecode(iter(functools.partial(file.read, lines.BATCH_BYTES), b""), self.encoding)
        except UnicodeError:
            raise SparkRuntimeException.of(
                "FAILED_READ_FILE", f"{split.file.url} is not in {self.encoding}. Set the option encoding."
            ) from None

    def _records(self, pieces: Iterable[str], split: Split) -> Iterator[Record | ExpatError]:
        return records_in(pieces, self._dialect, self._dialect.row_tag) if split.file.size else iter(())

    # Inference

    def sample(self, partition: int, of_files: bool) -> Sample:
        return Sample(self.options.number("samplingRatio", 1), partition, as_rdd=True)

    def infer(self, files: Sequence[File], survey: SchemaSampler) -> t.StructType | None:
        inference = Inference(self._dialect)
        return _schema(inference, survey.sampled(functools.partial(self._survey_split, inference))) if files else None

    def infer_from_lines(self, survey: LineSampler) -> t.StructType:
        dialect = Dialect(self.options, self.conf)
        return _schema(Inference(dialect), survey(functools.partial(self._survey_lines, dialect)))

    def _survey_split(self, inference: Inference, file: IO[bytes], split: Split, sample: Sample) -> t.DataType:
        """Spark does not sample the records of a document."""
        if not self._is_document:
            return self._survey_lines(self._dialect, lines.read_lines(self, file, split), sample)
        return self._survey(inference, self._records(self._pieces(file, split), split))

    def _survey_lines(self, dialect: Dialect, arrays: Iterator[Any], sample: Sample) -> t.DataType:
        records = (record_of(text, dialect) for texts in sample.of(arrays) for text in texts.to_pylist())
        return self._survey(Inference(dialect), records)

    def _survey(self, inference: Inference, records: Iterable[Record | ExpatError]) -> t.DataType:
        found: t.DataType = t.NULL
        for record in records:
            own = (
                malformed_fields(self, f"{record}.")
                if isinstance(record, ExpatError)
                else inference.type_of_record(record)
            )
            found = inference.widened(found, own)
        return found

    # Reading

    def read(self, file: IO[bytes], split: Split, schema: t.StructType, wanted: Sequence[int]) -> Iterator[Any]:
        malformed = Malformed(self, schema, wanted, split)
        if not self._is_document:
            yield from self._line_batches(lines.read_lines(self, file, split), schema, malformed)
            return
        reader, pieces = _reader(schema, malformed, self._dialect, True), self._pieces(file, split)
        whole = "".join(pieces) if len(malformed.parsed) < len(wanted) else None  # which is each bad row's text
        for records in chunks(self._records(pieces if whole is None else [whole], split)):
            arrays, are_malformed = reader.columns(records)
            texts = pa.array([whole if is_bad else None for is_bad in are_malformed.to_pylist()], pa.string())
            yield malformed.settle(arrays, texts, are_malformed, functools.partial(_advice, records[-1]))

    def read_lines(self, lines: Iterator[Any], schema: t.StructType) -> Iterator[Any]:
        return self._line_batches(lines, schema, Malformed(self, schema, range(len(schema))))

    def _line_batches(self, lines: Iterator[Any], schema: t.StructType, malformed: Malformed) -> Iterator[Any]:
        dialect = Dialect(self.options, self.conf)
        reader = _reader(schema, malformed, dialect, False)
        for texts in lines:
            arrays, are_malformed = reader.columns(record_of(text, dialect) for text in texts.to_pylist())
            yield malformed.settle(arrays, texts, are_malformed, lambda _: "")

    # Writing

    def to_write(self, binder: Binder, columns: Sequence[Expr]) -> Sequence[Expr]:
        row = binder.call("named_struct", *(part for column in columns for part in (column.text, column)))
        return [in_arrow(functools.partial(RowWriter(self._dialect).texts, row.type, 1), t.STRING, row)]

    @contextlib.contextmanager
    def writer(self, file: IO[bytes], schema: t.StructType) -> Iterator[Write]:
        """A file with no rows is left empty."""
        encode = codecs.getincrementalencoder(self.encoding)("xmlcharrefreplace").encode
        declaration, indent = self.options.text("declaration", DECLARATION), RowWriter(self._dialect).indent
        root = self.options.text("rootTag", "ROWS").replace("'", '"')
        opening = f"<?xml {declaration}?>\n<{root}>\n" if declaration else f"<{root}>\n"

        def write(batch: Any) -> None:
            nonlocal opening
            if batch.num_rows:
                file.write(encode(opening + "".join(f"{indent}{row}\n" for row in batch.column(0).to_pylist())))
                opening = ""

        yield write
        if not opening:
            file.write(encode(f"</{root.partition(' ')[0]}>"))


def _schema(inference: Inference, found: Iterable[t.DataType]) -> t.StructType:
    schema = settled(functools.reduce(inference.widened, [t.NULL, *found]))
    return schema if isinstance(schema, t.StructType) else t.StructType()


def _reader(schema: t.StructType, malformed: Malformed, dialect: Dialect, is_file: bool) -> RowReader:
    require_readable(fields := t.StructType([schema.fields[position] for position in malformed.parsed]))
    return RowReader(fields, dialect, is_file)


def _advice(last: Record | ExpatError, text: str) -> str:
    return f"It is not XML: {last}." if isinstance(last, ExpatError) else "A value has another type than its column."
