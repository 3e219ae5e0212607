"""What a statement asks for, as data. The parser makes these, and changes nothing. `commands` runs them.

Names are as they were written, and nothing says that what they name exists.
"""

import abc
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from pyspk.runtime.storage_level import StorageLevel
from pyspk.sql import types as t
from pyspk.sql.logical.expressions import Expr
from pyspk.sql.logical.layout import Buckets, Spec
from pyspk.sql.logical.plans import Plan

Name = Sequence[str]  # its parts
Changes = Mapping[str, str | None]  # None unsets a property


class Query(abc.ABC):
    """A query that is parsed, and whose names are not yet resolved."""

    text: str
    has_arguments: bool  # parameters or frames, which its text alone would not find again

    @abc.abstractmethod
    def plan(self, context: Any) -> Plan:
        """Resolved with an `analysis.resolver.Context`."""

    @abc.abstractmethod
    def with_defaults(self, fields: Sequence[t.StructField], default_of: Callable[[t.StructField], Expr]) -> "Query":
        """For an insert into these columns: with their values wherever the word DEFAULT stands for one."""

    @abc.abstractmethod
    def unnamed_items(self) -> list[str]:
        """The items of its select list whose columns are named after their texts."""


class Command:
    """One that takes the rows of a query has it as `query`."""


Statement = Query | Command


class ViewColumn(NamedTuple):
    name: str
    comment: str | None


class Storage(NamedTuple):
    """USING and OPTIONS, or Hive's clauses for the same."""

    source: str | None
    options: Mapping[str, str]

    @property
    def paths(self) -> list[str]:
        return [value for key, value in self.options.items() if key.lower() == "path"]


# Databases


@dataclass(frozen=True)
class CreateDatabase(Command):
    name: Name
    if_not_exists: bool
    properties: Mapping[str, str]  # with its comment and its location


@dataclass(frozen=True)
class AlterDatabase(Command):
    name: Name
    changes: Changes


@dataclass(frozen=True)
class DropDatabase(Command):
    name: Name
    if_exists: bool
    cascade: bool


# Tables and views


@dataclass(frozen=True)
class CreateTable(Command):
    """Its columns are those listed, or its query's, or its model's, or else those of its files."""

    name: Name
    storage: Storage
    columns: Sequence[t.StructField]
    partitioned_by: Sequence[str]
    buckets: Buckets | None
    comment: str | None
    properties: Mapping[str, str]
    if_not_exists: bool
    replaces: bool
    is_external: bool
    model: Name | None
    query: Query | None


@dataclass(frozen=True)
class CreateView(Command):
    name: Name
    columns: Sequence[ViewColumn]
    comment: str | None
    properties: Mapping[str, str]
    if_not_exists: bool
    replaces: bool
    query: Query


@dataclass(frozen=True)
class CreateTempView(Command):
    name: str
    columns: Sequence[ViewColumn]
    is_global: bool
    replaces: bool
    query: Query


@dataclass(frozen=True)
class CreateTempViewUsing(Command):
    name: str
    columns: Sequence[t.StructField]
    is_global: bool
    replaces: bool
    storage: Storage


@dataclass(frozen=True)
class AlterViewAs(Command):
    name: Name
    query: Query


@dataclass(frozen=True)
class DropTable(Command):
    name: Name
    if_exists: bool
    only_view: bool


@dataclass(frozen=True)
class RenameTable(Command):
    name: Name
    new_name: Name
    is_view: bool


@dataclass(frozen=True)
class SetProperties(Command):
    name: Name
    changes: Changes
    is_view: bool


@dataclass(frozen=True)
class SetLocation(Command):
    name: Name
    path: str


@dataclass(frozen=True)
class AddColumns(Command):
    name: Name
    columns: Sequence[t.StructField]
    is_at_end: bool


@dataclass(frozen=True)
class AlterColumn(Command):
    name: Name
    column: str
    key: str  # in the column's metadata
    value: str | None


@dataclass(frozen=True)
class AlterColumnType(Command):
    name: Name
    column: str
    type: t.DataType


@dataclass(frozen=True)
class RestructureColumns(Command):
    """Dropping, renaming or replacing columns, which no table of files allows."""

    name: Name


# Partitions


@dataclass(frozen=True)
class AddPartitions(Command):
    name: Name
    partitions: Sequence[tuple[Spec, str | None]]  # each perhaps with a location
    if_not_exists: bool


@dataclass(frozen=True)
class DropPartitions(Command):
    name: Name
    partitions: Sequence[Spec]
    if_exists: bool


@dataclass(frozen=True)
class RenamePartition(Command):
    name: Name
    old: Spec
    new: Spec


@dataclass(frozen=True)
class RepairTable(Command):
    name: Name
    adds: bool = True
    drops: bool = False


# Rows


@dataclass(frozen=True)
class InsertInto(Command):
    name: Name
    static: Spec
    dynamic: Sequence[str]  # the partition columns that are named without a value
    columns: Sequence[str]
    overwrite: bool
    if_not_exists: bool
    by_name: bool
    query: Query


@dataclass(frozen=True)
class InsertIntoDirectory(Command):
    path: str
    storage: Storage
    query: Query


@dataclass(frozen=True)
class LoadData(Command):
    name: Name
    partition: Spec
    path: str
    is_local: bool
    overwrite: bool


@dataclass(frozen=True)
class TruncateTable(Command):
    name: Name
    partition: Spec


@dataclass(frozen=True)
class DeleteFrom(Command):
    name: Name


# The session


@dataclass(frozen=True)
class Use(Command):
    name: Name


@dataclass(frozen=True)
class SetCatalog(Command):
    name: str


@dataclass(frozen=True)
class SetSetting(Command):
    """With no value it shows the setting, and with no key all that are set."""

    key: str | None
    value: str | None


@dataclass(frozen=True)
class SetTimeZone(Command):
    zone: str | None  # None for the machine's


@dataclass(frozen=True)
class Reset(Command):
    key: str | None


@dataclass(frozen=True)
class CacheTable(Command):
    name: Name
    level: StorageLevel
    is_lazy: bool
    query: Query | None


@dataclass(frozen=True)
class UncacheTable(Command):
    name: Name
    if_exists: bool


@dataclass(frozen=True)
class ClearCache(Command):
    pass


@dataclass(frozen=True)
class RefreshTable(Command):
    name: Name


@dataclass(frozen=True)
class RefreshPath(Command):
    path: str


@dataclass(frozen=True)
class Analyze(Command):
    name: Name
    is_database: bool


# Questions


@dataclass(frozen=True)
class Explain(Command):
    statement: Statement
    mode: str


@dataclass(frozen=True)
class ShowCatalogs(Command):
    pattern: str | None


@dataclass(frozen=True)
class ShowCurrentNamespace(Command):
    pass


@dataclass(frozen=True)
class ShowDatabases(Command):
    catalog: Name
    pattern: str | None


@dataclass(frozen=True)
class ShowTables(Command):
    database: Name
    pattern: str | None
    only_views: bool


@dataclass(frozen=True)
class ShowFunctions(Command):
    database: Name
    pattern: str | None
    which: Literal["all", "user", "system"]


@dataclass(frozen=True)
class ShowColumns(Command):
    name: Name
    database: Name


@dataclass(frozen=True)
class ShowPartitions(Command):
    name: Name
    partition: Spec


@dataclass(frozen=True)
class ShowProperties(Command):
    name: Name
    keys: Sequence[str]


@dataclass(frozen=True)
class ShowCreateTable(Command):
    name: Name
    as_serde: bool


@dataclass(frozen=True)
class DescribeQuery(Command):
    query: Query


@dataclass(frozen=True)
class DescribeTable(Command):
    name: Name
    column: str | None
    is_extended: bool


@dataclass(frozen=True)
class DescribeDatabase(Command):
    name: Name
    is_extended: bool


@dataclass(frozen=True)
class DescribeFunction(Command):
    name: str
