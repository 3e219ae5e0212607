"""Stands for `DataFrame._jdf`. Subclasses hand it to the constructor, and jobs use it to get text for their logs."""

from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from pyspk.errors import NotSupportedError
from pyspk.sql import types as t

if TYPE_CHECKING:
    from pyspk.sql.api.dataframe import DataFrame


class JavaFrame:
    def __init__(self, frame: "DataFrame") -> None:
        self.frame = frame

    def showString(self, numRows: int, truncate: int, vertical: bool) -> str:
        return self.frame._show_string(numRows, truncate, vertical)

    def schema(self) -> Any:
        schema = self.frame.schema
        return SimpleNamespace(
            treeString=lambda depth=None: t.schema_tree(schema, depth), toDDL=schema.toDDL, json=schema.json
        )

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        raise NotSupportedError(f"DataFrame._jdf.{name}", "There is no JVM.")
