"""Finds the data source that `format(name)` and `USING name` stand for."""

from pyspk.errors import NotSupportedError
from pyspk.sql.datasources.file.formats import FORMATS, find_format
from pyspk.sql.datasources.file.source import FileSource
from pyspk.sql.datasources.noop import Noop
from pyspk.sql.datasources.source import DataSource


class DataSourceRegistry:
    """A session's own sources, beside the built-in ones. Names ignore case."""

    def __init__(self) -> None:
        self._registered: dict[str, DataSource] = {}

    def register(self, name: str, source: DataSource) -> None:
        self._registered[name.lower()] = source

    def find(self, name: str) -> DataSource:
        """As in Spark, a built-in source hides a registered one of its name."""
        if name.lower() == "noop":
            return Noop()
        if (known := find_format(name)) is not None:
            return FileSource(known)
        if name.lower() in self._registered:
            return self._registered[name.lower()]
        raise MissingSource(f"the data source {name}", f"It has {', '.join([*FORMATS, *self._registered])}.")


class MissingSource(NotSupportedError):
    condition = "DATA_SOURCE_NOT_FOUND"
