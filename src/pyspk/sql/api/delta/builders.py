"""A MERGE and an OPTIMIZE, built step by step."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from pyspk.errors import AnalysisException, PySparkTypeError, PySparkValueError
from pyspk.sql.api.column import Column, spread
from pyspk.sql.api.dataframe import DataFrame
from pyspk.sql.commands.delta import compaction, row_changes
from pyspk.sql.logical import commands, syntax
from pyspk.sql.parser.expressions import parse_expression

if TYPE_CHECKING:
    from pyspk.sql.api.delta.table import DeltaTable

Values = Mapping[str, Any] | None


def node_of(value: Any) -> syntax.Node:
    """Text is SQL."""
    if not isinstance(value, Column | str):
        raise PySparkTypeError(f"expected a Column or SQL text, not a {type(value).__name__}")
    return value._jc if isinstance(value, Column) else parse_expression(value)


def clause_of(action: str, condition: Any, given: Values = None, needs_values: bool = False) -> commands.RowClause:
    if needs_values and given is None:
        raise PySparkValueError(f"an {action} needs the columns' values")
    assignments = (
        None if given is None else [(syntax.name_parts(name), node_of(value)) for name, value in given.items()]
    )
    return commands.RowClause(action, None if condition is None else node_of(condition), assignments)


class DeltaMergeBuilder:
    """Each call gives a new one."""

    def __init__(self, table: "DeltaTable", source: DataFrame, clauses: commands.MergeClauses) -> None:
        self._table, self._source, self._clauses = table, source, clauses

    def _with(self, kind: str, clause: commands.RowClause) -> "DeltaMergeBuilder":
        return DeltaMergeBuilder(self._table, self._source, self._clauses.adding(kind, clause))

    def whenMatchedUpdate(self, condition: Any = None, set: Values = None) -> "DeltaMergeBuilder":
        return self._with("matched", clause_of("update", condition, set, needs_values=True))

    def whenMatchedUpdateAll(self, condition: Any = None) -> "DeltaMergeBuilder":
        return self._with("matched", clause_of("update", condition))

    def whenMatchedDelete(self, condition: Any = None) -> "DeltaMergeBuilder":
        return self._with("matched", clause_of("delete", condition))

    def whenNotMatchedInsert(self, condition: Any = None, values: Values = None) -> "DeltaMergeBuilder":
        return self._with("not_matched", clause_of("insert", condition, values, needs_values=True))

    def whenNotMatchedInsertAll(self, condition: Any = None) -> "DeltaMergeBuilder":
        return self._with("not_matched", clause_of("insert", condition))

    def whenNotMatchedBySourceUpdate(self, condition: Any = None, set: Values = None) -> "DeltaMergeBuilder":
        return self._with("not_matched_by_source", clause_of("update", condition, set, needs_values=True))

    def whenNotMatchedBySourceDelete(self, condition: Any = None) -> "DeltaMergeBuilder":
        return self._with("not_matched_by_source", clause_of("delete", condition))

    def withSchemaEvolution(self) -> "DeltaMergeBuilder":
        return DeltaMergeBuilder(self._table, self._source, self._clauses._replace(may_widen=True))

    def execute(self) -> DataFrame:
        table, clauses = self._table, self._clauses.checked(AnalysisException)
        return table._result(
            row_changes.merge(table._state, table._located, self._source._plan, clauses, *table._names())
        )


class DeltaOptimizeBuilder:
    def __init__(self, table: "DeltaTable", where: syntax.Node | None = None) -> None:
        self._table, self._where = table, where

    def where(self, partitionFilter: str) -> "DeltaOptimizeBuilder":
        test = node_of(partitionFilter)
        return DeltaOptimizeBuilder(
            self._table, test if self._where is None else syntax.Call("and", [self._where, test])
        )

    def executeCompaction(self) -> DataFrame:
        return self.executeZOrderBy()

    def executeZOrderBy(self, *cols: str | Sequence[str]) -> DataFrame:
        table, order = self._table, [*map(syntax.name_parts, spread(cols) if cols else ())]
        return table._result(compaction.optimize(table._state, table._located, self._where, order))
