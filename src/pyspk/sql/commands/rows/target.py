"""What a table has to offer for its rows to be changed."""

import abc
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pyspk.errors import AnalysisException
from pyspk.sql import types as t
from pyspk.sql.logical import Plan
from pyspk.sql.logical.expressions import Attribute


class StoredRows(NamedTuple):
    plan: Plan
    columns: Sequence[Attribute]  # the table's
    file: Attribute  # a number
    identity: Sequence[Attribute]  # that a row keeps when it is updated
    lineage: Sequence[Attribute]  # that it keeps only when it is copied


class RowTarget(abc.ABC):
    """One statement's view of one version of a table. What it reads of it is checked at the commit."""

    schema: t.StructType  # that is written, which may have grown
    wants_old_rows: bool  # of those that are updated or deleted

    @abc.abstractmethod
    def rows(self, files: Sequence[int] | None = None) -> StoredRows:
        """Of some files, or of all. Each call gives the same attributes."""

    @abc.abstractmethod
    def row_count(self, file: int) -> int | None:
        """If it is known without reading."""

    @abc.abstractmethod
    def widen(self, columns: t.StructType) -> None:
        """Let the schema take these columns too."""

    @abc.abstractmethod
    def is_computed(self, column: t.StructField) -> bool:
        """Whether the table makes a value of its own in place of null."""

    @abc.abstractmethod
    def require_assignable(self, column: t.StructField, is_insert: bool) -> None: ...

    @abc.abstractmethod
    def refusal(self, case: str, problem: str) -> AnalysisException:
        """With the format's own condition for `ambiguous_match`, `unresolved`, `subquery` or `nondeterministic`."""

    @abc.abstractmethod
    def replace(self, files: Sequence[int], rows: Plan | None, may_insert: bool) -> Mapping[int, int]:
        """Stages the change, and counts the rows of each `RowChange`.

        The rows have the schema's columns, then those of identity and of lineage, and last their `RowChange`.
        """
