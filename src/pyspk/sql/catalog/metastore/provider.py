"""The catalog's records in a Hive metastore, as Spark keeps them there."""

import contextlib
import copy
import re
import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from pyspk.errors import AnalysisException, NotSupportedError
from pyspk.files.paths import qualified
from pyspk.sql import types as t
from pyspk.sql.catalog.metastore import properties, tables
from pyspk.sql.catalog.metastore.client import Client, thrift
from pyspk.sql.catalog.provider import CatalogProvider
from pyspk.sql.catalog.records import MANAGED, Database, Table
from pyspk.sql.datasources.file.partitions import NULL_PARTITION, folder_of, spec_of

AT_A_TIME = 300  # objects in one call
INSERT_ONLY_TABLES = 2  # without this claim a server would not even list them
USER = 1
NO_STATISTICS = {"DO_NOT_UPDATE_STATS": "true"}
T = TypeVar("T")


def _batches(items: Sequence[T]) -> Iterator[Sequence[T]]:
    return (items[start : start + AT_A_TIME] for start in range(0, len(items), AT_A_TIME))


def _values(name: str) -> list[str]:
    return [text or NULL_PARTITION for text in spec_of(name.split("/")).values()]


def _name(columns: Sequence[str], values: Sequence[str]) -> str:
    return folder_of(dict(zip(columns, values)))


def _without_statistics(parameters: Mapping[str, str] | None) -> dict[str, str]:
    return {key: value for key, value in (parameters or {}).items() if not key.startswith(properties.STATISTICS)}


class MetastoreCatalog(CatalogProvider):
    is_shared_with_spark = keeps_partition_locations = True

    def __init__(self, name: str, conf: Mapping[str, str]) -> None:
        self.name, self._client, self._lock = name, Client(conf), threading.RLock()

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """It has none, so this only keeps the program's own threads apart."""
        with self._lock:
            yield

    def _change(self, method: str, *arguments: Any, is_taken: str = "TABLE_OR_VIEW_ALREADY_EXISTS") -> None:
        try:
            self._client.change(method, *arguments)
        except thrift.Taken as error:
            raise AnalysisException.of(is_taken, f"Another program was first: {error.message}") from None
        except thrift.Missing as error:
            if not method.startswith("drop"):
                raise AnalysisException(f"The metastore no longer has it: {error.message}") from None

    # Databases

    def databases(self) -> list[Database]:
        return [found for name in sorted(self._client.ask("get_all_databases")) if (found := self.database(name))]

    def _stored_database(self, name: str) -> Any:
        with contextlib.suppress(thrift.Missing):
            return self._client.ask("get_database", name)
        return None

    def database(self, name: str) -> Database | None:
        if (stored := self._stored_database(name)) is None:
            return None
        return Database(
            stored.name, tables.url_of(stored.location), stored.comment or "", stored.parameters or {}, self.name
        )

    def put_database(self, database: Database) -> None:
        old = self._stored_database(database.name)
        stored = old or thrift.Database(database.name, owner=self._client.user, owner_type=USER)
        stored.comment, stored.parameters = database.comment, dict(database.properties)
        stored.location = qualified(database.location)
        if old is None:
            self._change("create_database", stored, is_taken="SCHEMA_ALREADY_EXISTS")
            return
        self._change("alter_database", database.name, stored)
        if (kept := self.database(database.name)) and kept.location != database.location:
            raise NotSupportedError("changing a database's location in this release of the metastore")

    def remove_database(self, name: str) -> None:
        self._change("drop_database", name, False, True)

    # Tables and views

    def tables(self, database: str) -> list[Table]:
        found = []
        with contextlib.suppress(thrift.Missing):
            for names in _batches(self._client.ask("get_all_tables", database)):
                request = thrift.TablesRequest(database, names, thrift.Capabilities([INSERT_ONLY_TABLES]))
                found += self._client.ask("get_table_objects_by_name_req", request).tables
        return sorted((tables.record_of(each, self.name) for each in found), key=lambda table: table.name)

    def _stored(self, database: str, name: str) -> Any:
        with contextlib.suppress(thrift.Missing):
            request = thrift.TableRequest(database, name, thrift.Capabilities([INSERT_ONLY_TABLES]))
            return self._client.ask("get_table_req", request).table
        return None

    def _existing(self, table: Table) -> Any:
        if (stored := self._stored(table.database, table.name)) is None:
            raise AnalysisException.of("TABLE_OR_VIEW_NOT_FOUND", f"The table {table} has been dropped.")
        return stored

    def table(self, database: str, name: str) -> Table | None:
        return None if (stored := self._stored(database, name)) is None else tables.record_of(stored, self.name)

    def _alter(self, table: Table, stored: Any) -> None:
        context = thrift.Context(NO_STATISTICS)
        self._change("alter_table_with_environment_context", table.database, table.name, stored, context)

    def add_table(self, table: Table) -> None:
        self._change("create_table", tables.described(table, self._client.user))
        try:
            self._add_partitions(table, {name: f"{table.location}/{name}" for name in table.partitions or ()})
        except BaseException:
            with contextlib.suppress(Exception):
                self.remove_table(table)
            raise

    def put_table(self, table: Table) -> None:
        if (stored := self._stored(table.database, table.name)) is None:
            self.add_table(table)
        else:
            self._alter(table, tables.changed(stored, tables.record_of(stored, self.name), table))

    def rename_table(self, old: Table, new: Table) -> None:
        """Releases of the metastore differ in which managed tables they move."""
        stored = self._existing(old)
        stored.name = new.name
        if has_path := old.kind == MANAGED and tables.provider_of(stored):
            tables.set_path(stored, new.location)
        self._alter(old, stored)
        if has_path and (location := tables.url_of((stored := self._existing(new)).storage.location)) != new.location:
            tables.set_path(stored, location)
            self._alter(new, stored)

    def remove_table(self, table: Table) -> None:
        self._change("drop_table", table.database, table.name, False)

    # Partitions

    def partition_names(self, table: Table, texts: Mapping[str, str]) -> Sequence[str] | None:
        """The server takes a value for a pattern, so only plain ones go to it."""
        if table.partitions is None:
            return None
        lowered = {name.lower(): text for name, text in texts.items() if re.fullmatch(r"[\w-]+", text, re.ASCII)}
        fields = [table.schema[name] for name in table.partitioned_by]
        values = [lowered.get(f.name.lower(), "") if f.dataType == t.STRING and not f.metadata else "" for f in fields]
        if any(values):
            names = self._ask_of(table, "get_partition_names_ps", values, -1)
        else:
            names = self._ask_of(table, "get_partition_names", -1)
        return [_name(table.partitioned_by, _values(name)) for name in names]

    def _ask_of(self, table: Table, method: str, *arguments: Any) -> Any:
        try:
            return self._client.ask(method, table.database, table.name, *arguments)
        except thrift.Missing as error:
            raise AnalysisException.of(
                "TABLE_OR_VIEW_NOT_FOUND", f"{table} has been dropped: {error.message}"
            ) from None

    def _partitions(self, table: Table, names: Sequence[str]) -> Iterator[Any]:
        columns = [*map(str.lower, table.partitioned_by)]
        for batch in _batches(names) if table.partitions is not None else ():
            yield from self._ask_of(table, "get_partitions_by_names", [_name(columns, _values(each)) for each in batch])

    def partition_locations(self, table: Table, names: Sequence[str]) -> Mapping[str, str]:
        found = {}
        for each in self._partitions(table, names):
            name = _name(table.partitioned_by, each.values)
            if table.is_hive and not tables.is_stored_alike(each, table):
                raise NotSupportedError(f"a partition with a format of its own, such as {name} of {table}")
            found[name] = tables.url_of(each.storage.location)
        return found

    def _add_partitions(self, table: Table, added: Mapping[str, str]) -> None:
        storage = self._existing(table).storage if added else None
        for names in _batches([*added]):
            partitions = []
            for name in names:
                (own := copy.copy(storage)).location = qualified(added[name])  # type: ignore[union-attr]
                partitions.append(thrift.Partition(_values(name), table.database, table.name, 0, 0, own, {}))
            self._change(
                "add_partitions_req", thrift.PartitionsRequest(table.database, table.name, partitions, True, False)
            )

    def change_partitions(self, table: Table, added: Mapping[str, str], dropped: Collection[str]) -> None:
        self._add_partitions(table, added)
        for name in dropped:
            self._change("drop_partition", table.database, table.name, _values(name), False)
        if table.partitions is None:
            self.put_table(table.replace(partitions=()))

    def forget_statistics(self, table: Table, partitions: Sequence[str]) -> None:
        def is_counted(stored: Any) -> bool:
            return any(
                key.startswith((*properties.ROW_COUNTS, "spark.sql.statistics.")) for key in stored.parameters or ()
            )

        for batch in _batches([*filter(is_counted, self._partitions(table, partitions))]):
            for each in batch:
                each.parameters = _without_statistics(each.parameters)
            context = thrift.Context(NO_STATISTICS)
            self._change("alter_partitions_with_environment_context", table.database, table.name, batch, context)
        if is_counted(stored := self._existing(table)):
            stored.parameters = _without_statistics(stored.parameters)
            self._alter(table, stored)
