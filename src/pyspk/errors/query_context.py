"""Where in a program an error on data comes from."""

import enum
from typing import NamedTuple


class QueryContextType(enum.Enum):
    SQL = 0
    DataFrame = 1


class CallSite(NamedTuple):
    """A line of the user's program, and the function of ours that it called."""

    function: str
    file: str
    line: int


class QueryContext(NamedTuple):
    """An expression, by its text, and the line that built it."""

    text: str
    site: CallSite

    def contextType(self) -> QueryContextType:
        is_sql = self.site.function in ("sql", "expr", "selectExpr")
        return QueryContextType.SQL if is_sql else QueryContextType.DataFrame

    def fragment(self) -> str:
        """As in PySpark: the text for SQL, and otherwise the name of the function."""
        return self.text if self.contextType() == QueryContextType.SQL else self.site.function

    def callSite(self) -> str:
        return f"{self.site.file}:{self.site.line}"

    def summary(self) -> str:
        return f'{self.text}, built by "{self.site.function}" at {self.callSite()}'
