"""Functions that make tables."""

from typing import TYPE_CHECKING, Any

from pyspk.sql import sources, syntax
from pyspk.sql.column import Column, column_nodes
from pyspk.sql.dataframe import DataFrame

if TYPE_CHECKING:
    from pyspk.sql.session import SparkSession


class TableValuedFunction:
    def __init__(self, sparkSession: "SparkSession") -> None:
        self._session, self.range = sparkSession, sparkSession.range

    def __getattr__(self, name: str) -> Any:
        """Any generator, such as `explode`."""
        if name.startswith("_"):
            raise AttributeError(name)
        return lambda *cols: DataFrame(sources.one_row(), self._session).select(
            Column(syntax.Call(name, column_nodes(cols)))
        )
