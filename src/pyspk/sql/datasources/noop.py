"""The format `noop`, which computes a query's rows and keeps none."""

import collections
from collections.abc import Iterable, Sequence
from typing import Any, NoReturn

from pyspk.errors import AnalysisException
from pyspk.runtime.workspace import Workspace
from pyspk.sql import types as t
from pyspk.sql.datasources.source import DataSource, Environment, TableOptions
from pyspk.sql.logical.expressions import Expr
from pyspk.sql.logical.providers import ScanRequest, TableProvider, TaskWriter, Write, WriteRequest


def _refuse_reading() -> NoReturn:
    raise AnalysisException("The format noop can only be written.")


class Noop(DataSource):
    def open_table(self, environment: Environment, given: TableOptions) -> NoReturn:
        _refuse_reading()

    def open_target(self, environment: Environment, given: TableOptions) -> TableProvider:
        return _Nowhere()


class _Nowhere(TableProvider):
    name, schema = "noop", t.StructType()

    def scan(self, request: ScanRequest) -> NoReturn:
        _refuse_reading()

    def write(self, request: WriteRequest) -> Write:
        return _Discard(request.columns)


class _Discard(Write):
    keeps_partitions = False

    def __init__(self, columns: Sequence[Expr]) -> None:
        self._columns = columns

    def columns(self) -> Sequence[Expr]:
        return self._columns

    def task_writer(self) -> TaskWriter:
        return _drain

    def commit(self, messages: Sequence[Any]) -> None:
        pass

    def abort(self, messages: Sequence[Any]) -> None:
        pass


def _drain(batches: Iterable[Any], partition: int, task: Workspace) -> None:
    collections.deque(batches, maxlen=0)
