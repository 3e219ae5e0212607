"""`df.mergeInto`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

from pyspk.errors import SparkRuntimeException
from pyspk.sql.api.column import column_node
from pyspk.sql.commands import statements
from pyspk.sql.logical import Plan, commands
from pyspk.sql.logical.syntax import name_parts

if TYPE_CHECKING:
    from pyspk.sql.api.dataframe import DataFrame


class MergeIntoWriter:
    def __init__(self, df: "DataFrame", table: str, condition: Any) -> None:
        self._df, self._table, self._clauses = df, table, commands.MergeClauses(column_node(condition), [], [], [])

    def whenMatched(self, condition: Any = None) -> "WhenMatched":
        return WhenMatched(self, "matched", condition)

    def whenNotMatched(self, condition: Any = None) -> "WhenNotMatched":
        return WhenNotMatched(self, "not_matched", condition)

    def whenNotMatchedBySource(self, condition: Any = None) -> "WhenMatched":
        return WhenMatched(self, "not_matched_by_source", condition)

    def withSchemaEvolution(self) -> Self:
        self._clauses = self._clauses._replace(may_widen=True)
        return self

    def merge(self) -> None:
        clauses = self._clauses.checked(SparkRuntimeException)
        command = commands.MergeInto(name_parts(self._table), None, _Planned(self._df._plan), clauses)
        statements.run_command(command, self._df._state)


class _Planned:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan

    def plan(self, context: Any) -> Plan:
        return self._plan


class _When:
    def __init__(self, writer: MergeIntoWriter, kind: str, condition: Any) -> None:
        self._writer, self._kind = writer, kind
        self._condition = None if condition is None else column_node(condition)

    def _then(self, action: str, given: Mapping[str, Any] | None = None) -> MergeIntoWriter:
        assignments = (
            None if given is None else [(name_parts(name), column_node(value)) for name, value in given.items()]
        )
        self._writer._clauses = self._writer._clauses.adding(
            self._kind, commands.RowClause(action, self._condition, assignments)
        )
        return self._writer


class WhenMatched(_When):
    def updateAll(self) -> MergeIntoWriter:
        return self._then("update")

    def update(self, assignments: Mapping[str, Any]) -> MergeIntoWriter:
        return self._then("update", assignments)

    def delete(self) -> MergeIntoWriter:
        return self._then("delete")


class WhenNotMatched(_When):
    def insertAll(self) -> MergeIntoWriter:
        return self._then("insert")

    def insert(self, assignments: Mapping[str, Any]) -> MergeIntoWriter:
        return self._then("insert", assignments)
