"""Runs users' table functions, in executors."""

import inspect
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import pyarrow as pa

from pyspk.errors import AnalysisException, PySparkRuntimeError
from pyspk.runtime.closures import Snapshot
from pyspk.sql import types as t
from pyspk.sql.execution.batches import chunks
from pyspk.sql.execution.python.key_runs import groups
from pyspk.sql.execution.python.row_functions import results_array
from pyspk.sql.execution.python.user_functions import with_keywords
from pyspk.sql.logical.python_functions import AnalyzeArgument, AnalyzeResult
from pyspk.sql.types import values
from pyspk.sql.types.conversion.options import Conversion


class SkipRestOfInputTableException(Exception):
    """Raised by `eval` to go on to `terminate`."""


class PythonTableFunction(NamedTuple):
    """With no `schema`, its class has an `analyze` method that finds one for each call."""

    name: str
    cls: Any
    schema: t.StructType | None
    coerces: Conversion | None  # with none, a value of the wrong class is null

    def analyzed(self, arguments: Iterable[AnalyzeArgument], keywords: Sequence[str]) -> AnalyzeResult:
        if self.schema is not None:
            return AnalyzeResult(self.schema)
        given = list(arguments)
        try:
            result = with_keywords(self.cls.analyze, keywords)(*given)
        except Exception as error:
            raise self._unanalyzable(f"raised {type(error).__name__}: {error}") from error
        if not isinstance(result, AnalyzeResult) or not isinstance(result.schema, t.StructType):
            raise self._unanalyzable(f"has to give an AnalyzeResult with a StructType, not {result!r}")
        return result

    def _unanalyzable(self, problem: str) -> AnalysisException:
        return AnalysisException.of(
            "TABLE_VALUED_FUNCTION_FAILED_TO_ANALYZE_IN_PYTHON", f"{self.name}.analyze {problem}"
        )

    def call(
        self, result: AnalyzeResult, takes: Sequence[t.DataType], keywords: Sequence[str], keys: int
    ) -> "PythonTableCall":
        cls = self.cls
        takes_result = self.schema is None and bool(inspect.signature(cls).parameters)
        make = Snapshot((lambda: cls(result)) if takes_result else cls)
        return PythonTableCall(make, self.coerces, result.schema, takes, keywords, keys)


@dataclass(frozen=True)
class PythonTableCall:
    """A batch has the keys of its partitions or the columns to keep, and then the arguments."""

    make: Any
    coerces: Conversion | None
    gives: t.StructType
    takes: Sequence[t.DataType]
    keywords: Sequence[str]
    keys: int
    kept: int = 0
    keeps_all: bool = False  # a row that makes none is kept, with nulls

    def beside(self, kept: int, keeps_all: bool) -> "PythonTableCall":
        return replace(self, kept=kept, keeps_all=keeps_all)

    def __call__(self, batches: Iterable[Any]) -> Iterator[Any]:
        for group in groups(batches, range(self.keys)) if self.keys else [batches]:
            handler = self.make()
            try:
                yield from self._handled(handler, group)
            finally:
                getattr(handler, "cleanup", lambda: None)()

    def _handled(self, handler: Any, batches: Iterable[Any]) -> Iterator[Any]:
        evaluate, last = with_keywords(handler.eval, self.keywords), None
        for batch in (batch for batch in batches if batch.num_rows):
            skips: list[int] = []
            yield from self._batches(batch, self._evaluated(evaluate, batch, skips))
            last = batch[skips[0] if skips else batch.num_rows - 1 :]
            if skips:
                break
        if hasattr(handler, "terminate") and (last is not None or not self.kept):
            yield from self._batches(last, ((0, row) for row in self._rows(handler.terminate())))

    def _evaluated(self, evaluate: Any, batch: Any, skips: list[int]) -> Iterator[tuple[int, Sequence[Any]]]:
        """Each row made, with the position of the row that made it. `skips` gets that of one that ends the input."""
        columns = map(values.python_values, batch.columns[self.keys + self.kept :], self.takes)
        for position, arguments in enumerate(zip(*columns) if self.takes else [()] * batch.num_rows):
            is_alone = self.keeps_all
            try:
                for row in self._rows(evaluate(*arguments)):
                    is_alone = False
                    yield position, row
            except SkipRestOfInputTableException:
                skips.append(position)
                return
            if is_alone:
                yield position, [None] * len(self.gives)

    def _rows(self, result: Any) -> Iterator[Sequence[Any]]:
        if result is not None and not isinstance(result, Iterable):
            raise PySparkRuntimeError.of(
                "UDTF_RETURN_NOT_ITERABLE", f"a table function yields rows, not {result!r:.100}"
            )
        for made in () if result is None else result:
            is_row = isinstance(made, tuple) or (isinstance(made, list) and len(self.gives) > 1)
            row = made if is_row else [None] * len(self.gives) if made is None else [made]
            if len(row) != len(self.gives):
                raise PySparkRuntimeError.of(
                    "UDTF_RETURN_SCHEMA_MISMATCH", f"the row {row!r:.200} does not have the columns {self.gives.names}"
                )
            yield tuple(row)

    def _batches(self, source: Any, made: Iterable[tuple[int, Sequence[Any]]]) -> Iterator[Any]:
        for chunk in chunks(made):
            positions, rows = zip(*chunk)
            kept = [source.column(index).take(pa.array(positions)) for index in range(self.kept)]
            types = (field.dataType for field in self.gives)
            columns = map(results_array, zip(*rows), types, itertools.repeat(self.coerces))
            yield values.batch_of([*kept, *columns], len(chunk))
