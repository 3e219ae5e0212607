"""From a name to a Delta table, and a transaction on it."""

import contextlib
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from pyspk import settings
from pyspk.errors import AnalysisException, NotSupportedError
from pyspk.files.paths import absolute
from pyspk.files.stores import options_among
from pyspk.sql import logical
from pyspk.sql.catalog.records import EXTERNAL, Table
from pyspk.sql.datasources.delta import actions
from pyspk.sql.datasources.delta.log import DeltaLog
from pyspk.sql.datasources.delta.snapshot import Snapshot
from pyspk.sql.datasources.delta.table import DeltaTable, is_readable_as
from pyspk.sql.datasources.delta.transaction import Transaction
from pyspk.sql.logical import Plan
from pyspk.sql.logical.traversal import find_all
from pyspk.sql.session.state import SessionState

LOG_STORE_KEY = re.compile(r"(spark\.)?delta\.logStore\.(class|\w+\.impl)")
# These commit by the store alone, as we do.
PLAIN_LOG_STORE = re.compile(r"[\w.]+\.(HDFS|Local|Azure|GCS|S3SingleDriver|Delegating)LogStore")


class Located(NamedTuple):
    log: DeltaLog
    record: Table | None = None  # in the catalog

    def __str__(self) -> str:
        return str(self.record or self.log)

    def snapshot(self) -> Snapshot:
        if not (latest := self.log.latest()).exists:
            raise not_a_table(self)
        return latest

    def described(self) -> Table:
        """The catalog keeps only where it is, since other programs change the rest."""
        metadata = (snapshot := self.snapshot()).metadata
        record = self.record or Table("delta", self.log.url, EXTERNAL, format="delta", location=self.log.url)
        named = {f"delta.feature.{name}": "supported" for name in snapshot.protocol.get("writerFeatures", ())}
        named |= {f"delta.{key}": str(snapshot.protocol[key]) for key in ("minReaderVersion", "minWriterVersion")}
        return record.replace(
            schema=metadata.visible_schema,
            partitioned_by=[key.name for key in metadata.keys],
            comment=metadata.action.get("description"),
            properties={**metadata.properties, **named},
        )


def not_a_table(table: object) -> AnalysisException:
    return AnalysisException.of("DELTA_MISSING_DELTA_TABLE", f"{table} is not a Delta table.")


def at_path(state: SessionState, path: str, options: Mapping[str, str] = {}) -> Located:
    return Located(DeltaLog(absolute(path, state.spark._application.folder), options_among(options)))


def recorded(table: Table) -> Located:
    return Located(DeltaLog(table.location, options_among(table.options)), table)


def find(state: SessionState, parts: Sequence[str]) -> Located | None:
    """None if the name is of something else."""
    if state.names.names_delta_path(parts):
        return at_path(state, parts[1])
    record = None if state.names.temporary(parts) else state.names.find(parts)
    return recorded(record) if record and record.is_delta else None


def named(state: SessionState, parts: Sequence[str]) -> Located:
    if (found := find(state, parts)) is None:
        raise not_a_table(state.names.table(parts, "This statement"))
    return found


@contextlib.contextmanager
def transaction(
    state: SessionState, table: Located, options: Mapping[str, str] = {}, must_exist: bool = True
) -> Iterator[Transaction]:
    """`options` are a writer's, with their names in lower case."""
    for key, name in state.conf._values.copy().items():
        if LOG_STORE_KEY.fullmatch(key) and not PLAIN_LOG_STORE.fullmatch(name.strip()):
            raise NotSupportedError(f"the log store {name}", "Its other writers would not know of our commits.")
    with Transaction(table.log) as change:
        if must_exist and not change.snapshot.exists:
            raise not_a_table(table)
        change.user_metadata = options.get("usermetadata", state.setting(settings.DELTA_USER_METADATA) or None)
        yield change
    if change.snapshot.exists and not is_readable_as(change.metadata, change.snapshot.metadata):
        state.cache_manager.uncache_readers(lambda each: table.log.url in each.locations)
    elif table.record and change.metadata is not change.snapshot.metadata:
        state.forget(table.record)
    state.refresh_location(table.log.url)


def is_repeated(state: SessionState, change: Transaction, options: Mapping[str, str] = {}) -> bool:
    """Whether the table has had this write of this application, or a later one. If not, it will be noted."""
    name = options.get("txnappid", state.setting(settings.DELTA_APPLICATION) or None)
    number = options.get("txnversion", state.setting(settings.DELTA_APPLICATION_VERSION) or None)
    if name is None and number is None:
        return False
    if name is None or number is None or not re.fullmatch(r"\d+", number):
        raise AnalysisException.of(
            "DELTA_INVALID_IDEMPOTENT_WRITES_OPTIONS", "Give both txnAppId and a whole txnVersion."
        )
    if change.snapshot.transactions.get(name, {}).get("version", -1) >= int(number):
        return True
    change.entries.append(("txn", {"appId": name, "version": int(number), "lastUpdated": actions.now()}))
    return False


def note_own_reads(change: Transaction, plan: Plan) -> None:
    """Rows that come from the table itself depend on all of it."""
    tables = (relation.table for relation in find_all(plan, logical.Relation))
    if any(isinstance(each, DeltaTable) and each.log.url == change.log.url and not each.is_pinned for each in tables):
        change.read_all()
