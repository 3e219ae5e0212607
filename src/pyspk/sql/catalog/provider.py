"""The contract between a session and whatever keeps the records of databases, tables and views."""

import abc
import contextlib

from pyspk.sql.catalog.records import Database, Table


class CatalogProvider(abc.ABC):
    """One catalog: the first part of a name such as `catalog.database.table`.

    It keeps records, and never touches a table's data. Names come as they are stored, so it compares them exactly.
    Threads share it, and perhaps other processes. Each record that it gives has its `name` as `catalog`.

    None means that there is no such record. If it cannot tell, it raises: a statement would take None for leave to
    create a table, or to overwrite its folder.
    """

    name: str

    @abc.abstractmethod
    def transaction(self) -> contextlib.AbstractContextManager[None]:
        """Within it nobody else changes the catalog, and an error undoes its changes. They are never nested."""

    @abc.abstractmethod
    def databases(self) -> list[Database]:
        """In the order of their names. There is always one named `default`."""

    @abc.abstractmethod
    def database(self, name: str) -> Database | None: ...

    @abc.abstractmethod
    def put_database(self, database: Database) -> None:
        """Add it, or replace its record and keep its tables."""

    @abc.abstractmethod
    def remove_database(self, name: str) -> None:
        """With the records of its tables and views."""

    @abc.abstractmethod
    def tables(self, database: str) -> list[Table]:
        """With its views, in the order of their names. A database that is missing has none."""

    @abc.abstractmethod
    def table(self, database: str, name: str) -> Table | None:
        """Or a view. It is asked at each use of the name, since another process may have changed it."""

    @abc.abstractmethod
    def put_table(self, table: Table) -> None:
        """Add it to its database, which exists, or replace its record."""

    @abc.abstractmethod
    def remove_table(self, table: Table) -> None: ...
