"""The classes that a Python data source extends. This module is `pyspark.sql.datasource`.

The driver calls `schema`, `reader`, `pushFilters`, `partitions`, `writer`, `commit` and `abort`. Readers and writers
are pickled, and tasks call `read` and `write` on their copies.
"""

import abc
from collections import UserDict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NoReturn

from pyspk.errors import PySparkNotImplementedError
from pyspk.sql import types as t
from pyspk.sql.datasources.python.filters import *


def _unwritten(method: str) -> NoReturn:
    raise PySparkNotImplementedError.of("NOT_IMPLEMENTED", f"The source has no method {method}.", feature=method)


class CaseInsensitiveDict(UserDict[str, Any]):
    """Its keys are kept in lower case."""

    def __setitem__(self, key: str, value: Any) -> None:
        super().__setitem__(key.lower(), value)

    def __getitem__(self, key: str) -> Any:
        return super().__getitem__(key.lower())

    def __delitem__(self, key: str) -> None:
        super().__delitem__(key.lower())

    def __contains__(self, key: object) -> bool:
        return isinstance(key, str) and super().__contains__(key.lower())


class DataSource(abc.ABC):  # noqa: B024
    def __init__(self, options: Any) -> None:
        self.options = options

    @classmethod
    def name(cls) -> str:
        """What `format` and `USING` call it."""
        return cls.__name__

    def schema(self) -> t.StructType | str:
        """Asked only if the program gives none."""
        _unwritten("schema")

    def reader(self, schema: t.StructType) -> "DataSourceReader":
        _unwritten("reader")

    def writer(self, schema: t.StructType, overwrite: bool) -> "DataSourceWriter":
        _unwritten("writer")

    def streamReader(self, schema: t.StructType) -> "DataSourceStreamReader":
        _unwritten("streamReader")

    def simpleStreamReader(self, schema: t.StructType) -> "SimpleDataSourceStreamReader":
        _unwritten("simpleStreamReader")

    def streamWriter(self, schema: t.StructType, overwrite: bool) -> "DataSourceStreamWriter":
        _unwritten("streamWriter")


class InputPartition:
    """What one task reads."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"


class DataSourceReader(abc.ABC):
    def pushFilters(self, filters: list[Filter]) -> Iterable[Filter]:
        """Give back those that `read` will not apply to each row."""
        return filters

    def partitions(self) -> Sequence[InputPartition]:
        return [InputPartition(None)]

    @abc.abstractmethod
    def read(self, partition: Any) -> Iterator[Any]:
        """Tuples, lists or rows; or else Arrow batches."""


class WriterCommitMessage:
    """What a task tells the driver."""


class DataSourceWriter(abc.ABC):
    @abc.abstractmethod
    def write(self, iterator: Iterator[Any]) -> WriterCommitMessage:
        """Takes one partition's rows."""

    def commit(self, messages: list[WriterCommitMessage | None]) -> None:  # noqa: B027
        """After every task has finished."""

    def abort(self, messages: list[WriterCommitMessage | None]) -> None:  # noqa: B027
        """After a task or the commit has failed. A task that did not finish has None."""


class DataSourceArrowWriter(DataSourceWriter):
    """Its `write` takes Arrow batches."""


# A source may define these beside its batch classes. Nothing calls them, since readStream and writeStream raise.


class DataSourceStreamReader:
    pass


class SimpleDataSourceStreamReader:
    pass


class DataSourceStreamWriter:
    pass


class DataSourceStreamArrowWriter(DataSourceStreamWriter):
    pass
