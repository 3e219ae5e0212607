"""The format of lines such as `1.0 3:0.5 7:2`: a label, then a vector's entries, counted from one."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pyspk.errors import AnalysisException, BadRowError, IllegalArgumentException
from pyspk.files.paths import File
from pyspk.files.splits import Split
from pyspk.ml.data import arrays, attributes
from pyspk.ml.data.arrays import VECTOR
from pyspk.ml.data.columns import computed
from pyspk.sql import types as t
from pyspk.sql.datasources.file import lines
from pyspk.sql.datasources.file.format import Format, SchemaSampler, Write
from pyspk.sql.functions.casts import cast
from pyspk.sql.functions.registry import Binder
from pyspk.sql.logical.expressions import Expr
from pyspk.sql.types import values

SIZE = "numFeatures"
TEXTS = t.ArrayType(t.STRING)


class Parsed(NamedTuple):
    labels: Any
    starts: Any
    indices: Any  # from zero
    entries: Any

    @property
    def width(self) -> int:
        return int(self.indices.max(initial=0)) + 1


def _malformed(where: str, why: str) -> BadRowError:
    return BadRowError.of("ML_MALFORMED_LIBSVM", f"{where} is not in the libsvm format: {why}.")


def parse(texts: Any, where: str) -> Parsed:
    """From an Arrow array of lines. Blank ones and comments are left out."""
    texts = pc.ascii_trim_whitespace(texts)
    texts = texts.filter(pc.invert(pc.or_(pc.equal(texts, ""), pc.starts_with(texts, "#"))))
    starts, words = arrays.lists_of(pc.ascii_split_whitespace(texts))
    is_pair = np.ones(len(words), bool)
    is_pair[starts[:-1]] = False
    pairs = words.filter(is_pair)
    pair_starts, halves = arrays.lists_of(pc.split_pattern(pairs, ":"))
    if len(wrong := np.flatnonzero(np.diff(pair_starts) != 2)):
        raise _malformed(where, f"{pairs[wrong[0]].as_py()!r:.100} is not index:value")
    try:
        labels = words.take(starts[:-1]).cast(pa.float64()).to_numpy()
        indices = halves.take(pair_starts[:-1]).cast(pa.int32()).to_numpy()
        entries = halves.take(pair_starts[:-1] + 1).cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid as error:
        raise _malformed(where, str(error)[:200]) from None
    earlier = np.zeros(len(words), np.int32)
    earlier[is_pair] = indices
    if len(wrong := np.flatnonzero(indices <= earlier[:-1][is_pair[1:]])):
        raise _malformed(where, f"indices start at 1 and rise, and {pairs[wrong[0]].as_py()!r:.100} does not")
    return Parsed(labels, starts - np.arange(len(starts)), indices - 1, entries)


def _entries(name: str, vectors: Any) -> Any:
    arrays.require_present(vectors, name)
    return vectors.field(3)


def _lines(name: str, labels: Any, vectors: Any, entries: Any) -> Any:
    arrays.require_present(labels, name)
    starts, indices = arrays.lists_of(entries)[0], arrays.stored_indices(vectors)
    pairs = pc.binary_join_element_wise(" ", pa.array(indices + 1).cast(pa.string()), ":", entries.flatten(), "")
    return pc.binary_join_element_wise(labels, pc.binary_join(pa.ListArray.from_arrays(starts, pairs), ""), "")


class LibSvm(Format):
    name = "libsvm"

    def check(self, schema: t.StructType) -> None:
        if [field.dataType for field in schema] != [t.DOUBLE, VECTOR]:
            raise AnalysisException.of(
                "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE",
                f"libsvm has a column of doubles and then one of vectors, not {schema.simpleString()}.",
            )

    @functools.cached_property
    def _is_sparse(self) -> bool:
        if (kind := self.options.text("vectorType", "sparse")) not in ("sparse", "dense"):
            raise IllegalArgumentException(f"the option vectorType is sparse or dense, not {kind!r}")
        return kind == "sparse"

    def _parsed(self, file: IO[bytes], split: Split) -> Iterator[Parsed]:
        return (parse(texts, split.file.url) for texts in lines.read_lines(self, file, split))

    def _width(self, file: IO[bytes], split: Split) -> int:
        return max((parsed.width for parsed in self._parsed(file, split)), default=1)

    def infer(self, files: Sequence[File], survey: SchemaSampler) -> t.StructType | None:
        if (width := int(self.options.number(SIZE, 0))) <= 0:
            if not files:
                return None
            width = max(survey(self._width), default=1)
        metadata = {SIZE: width, **attributes.for_size(width)}
        return t.StructType().add("label", t.DOUBLE).add("features", VECTOR, True, metadata)

    def read(self, file: IO[bytes], split: Split, schema: t.StructType, wanted: Sequence[int]) -> Iterator[Any]:
        if (width := schema[1].metadata.get(SIZE, int(self.options.number(SIZE, 0)))) <= 0:
            raise IllegalArgumentException.of("ML_VECTOR_SIZE", f"With a given schema, libsvm needs the option {SIZE}.")
        for parsed in self._parsed(file, split):
            if parsed.width > width:
                raise _malformed(split.file.url, f"it has the index {parsed.width}, and {SIZE} is {width}")
            matrix = arrays.sparse_matrix(parsed.entries, parsed.indices, parsed.starts, width)
            step = max(1, len(parsed.labels) if self._is_sparse else lines.BATCH_BYTES // (8 * width))
            for start in range(0, len(parsed.labels), step):
                rows = matrix[start : start + step]
                both = (
                    pa.array(parsed.labels[start : start + step]),
                    arrays.to_vectors(rows if self._is_sparse else rows.toarray()),
                )
                yield values.batch_of([both[at] for at in wanted], rows.shape[0])

    def to_write(self, binder: Binder, columns: Sequence[Expr]) -> Sequence[Expr]:
        label, vectors = columns
        entries = computed(functools.partial(_entries, vectors.text), t.ArrayType(t.DOUBLE), vectors)
        parts = cast(label, t.STRING, self.conf), vectors, cast(entries, TEXTS, self.conf)
        return [computed(functools.partial(_lines, label.text), t.STRING, *parts)]

    def writer(self, file: IO[bytes], schema: t.StructType) -> contextlib.AbstractContextManager[Write]:
        return lines.line_writer(self, file)
