"""One change to a table. Its commit is the writing of the log's next file, if that is absent.

If another was first, this one stands only where it could have run after that one with the same outcome.
"""

import contextlib
import json
import random
import time
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from pyspk import __version__
from pyspk.errors import AnalysisException, PathError, StoreError, UnsupportedOperationException
from pyspk.files import exclusive
from pyspk.sql.datasources.delta import actions, exceptions, history, protocol, retention, statistics
from pyspk.sql.datasources.delta import metadata as m
from pyspk.sql.datasources.delta.actions import Action, Entry
from pyspk.sql.datasources.delta.data_write import discard
from pyspk.sql.datasources.delta.log import DeltaLog

ROW_IDS = "delta.rowTracking"  # the domain that has the highest so far
MAX_RIVALS, PUT_ATTEMPTS = 100_000, 3
PartitionFilter = Callable[[Any], Any]  # from a table of files to those in some partitions


class UnknownOutcome(StoreError):
    """The commit may have been made, so its files have to stay."""


class Transaction(contextlib.AbstractContextManager["Transaction"]):
    """Leaving it without a commit deletes the files that it has written."""

    def __init__(self, log: DeltaLog) -> None:
        exclusive.require_support(log.store, log.url)
        self.log, self.snapshot, self._id = log, log.latest(), str(uuid.uuid4())
        self.protocol = self.snapshot.protocol or protocol.FIRST
        self.metadata = self.snapshot.metadata if self.snapshot.exists else m.Metadata.new()
        protocol.require_writable(self.protocol, str(log))
        self.entries: list[Entry] = []
        self.user_metadata: str | None = None
        self._written: list[Entry] = []
        self._read_filters: list[PartitionFilter | None] = []  # None for all of the table
        self._read_paths: set[str] = set()

    def __exit__(self, *_: object) -> None:
        discard(self.log, self._written)

    # What it depends on

    def note_read(self, wanted: PartitionFilter | None, files: Any) -> None:
        self._read_filters.append(wanted)
        self._read_paths.update(files["path"].to_pylist())

    def read_all(self) -> None:
        self.note_read(None, self.snapshot.files)

    # What it changes

    def add_written(self, entries: Iterable[Entry]) -> None:
        self._written += (entries := [*entries])
        self.entries += entries

    def remove(self, files: Iterable[Action], changes_data: bool = True) -> None:
        self.entries += [("remove", actions.removal_of(file, changes_data)) for file in files]

    def set_domain(self, name: str, content: Mapping[str, Any] | None) -> None:
        action = {"domain": name, "configuration": json.dumps(content or {}), "removed": content is None}
        self.entries.append(("domainMetadata", action))

    def require_features(self, features: Iterable[str]) -> None:
        self.protocol = protocol.upgraded(self.protocol, features)
        protocol.require_writable(self.protocol, str(self.log))

    def require_removable(self) -> None:
        if self.snapshot.metadata.is_on("delta.appendOnly"):
            raise UnsupportedOperationException.of(
                "DELTA_CANNOT_MODIFY_APPEND_ONLY", f"{self.log} has delta.appendOnly, so its rows cannot be changed."
            )

    def files(self, kind: str) -> list[Action]:
        return [action for own, action in self.entries if own == kind]

    # The commit

    @property
    def has_effect(self) -> bool:
        return bool(self.entries) or self.metadata is not self.snapshot.metadata

    def commit(self, operation: str, parameters: Mapping[str, Any], metrics: Mapping[str, int] | None = None) -> int:
        """Gives the new version."""
        self.require_features(protocol.needed_for(self.metadata))
        if protocol.has_defaults(self.metadata) and "allowColumnDefaults" not in protocol.features_of(self.protocol):
            raise AnalysisException.of(
                "WRONG_COLUMN_DEFAULTS_FOR_DELTA_FEATURE_NOT_ENABLED",
                "A DEFAULT needs the table's property 'delta.feature.allowColumnDefaults' = 'supported'.",
            )
        if any(action["dataChange"] for action in self.files("remove")):
            self.require_removable()
        info, base = self._commit_info(operation, parameters, metrics or {}), self.snapshot
        for rivals in range(MAX_RIVALS):
            winner = self._put(version := base.version + 1, self._text(info, base, version))
            if winner is None:
                self._written = []
                retention.after_commit(self.log, self.metadata, version)
                return version
            self._require_no_conflict(winner, version)
            base = base.after(version, [entry for entry in winner if entry[0] == "domainMetadata"])
            time.sleep(random.SystemRandom().uniform(0, 0.002 * min(rivals, 10)))
        raise exceptions.ConcurrentWriteException(f"Other writers keep committing to {self.log} first.")

    @property
    def _changes_data(self) -> bool:
        return any(action.get("dataChange") for _, action in self.entries)

    def _commit_info(self, operation: str, parameters: Mapping[str, Any], metrics: Mapping[str, int]) -> Action:
        def as_text(value: Any) -> str:
            return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))

        is_blind = not self._read_filters and not self.files("remove")
        return {
            "operation": operation,
            "operationParameters": {key: as_text(value) for key, value in parameters.items() if value is not None},
            "readVersion": self.snapshot.version if self.snapshot.exists else None,
            "isolationLevel": "Serializable" if self._changes_data or not self.entries else "SnapshotIsolation",
            "isBlindAppend": is_blind,
            "operationMetrics": {key: str(value) for key, value in metrics.items()},
            "userMetadata": self.user_metadata,
            "tags": {"delta.rowTracking.preserved": "true"} if self.metadata.is_on(m.ROW_TRACKING) else None,
            "engineInfo": f"pyspk/{__version__}",
            "txnId": self._id,
        }

    def _text(self, info: Action, base: Any, version: int) -> bytes:
        info, metadata = {"timestamp": actions.now(), **info}, self.metadata
        if metadata.is_on(m.COMMIT_TIMES):
            info["inCommitTimestamp"] = max(info["timestamp"], self._time_of(version - 1) + 1)
            if version and not self.snapshot.metadata.is_on(m.COMMIT_TIMES):
                since = {history.FIRST_TIMED_VERSION: version, history.FIRST_COMMIT_TIME: info["inCommitTimestamp"]}
                metadata = metadata.with_properties({key: str(value) for key, value in since.items()})
        entries = [("commitInfo", info)]
        entries += [("metaData", metadata.action)] * (metadata.action != self.snapshot.metadata.action)
        entries += [("protocol", self.protocol)] * (self.protocol != self.snapshot.protocol)
        if "rowTracking" in protocol.features_of(self.protocol):
            entries += self._with_row_ids(base.domain(ROW_IDS).get("rowIdHighWaterMark", -1), version)
        else:
            entries += self.entries
        return "".join(json.dumps({kind: actions.without_nulls(action)}) + "\n" for kind, action in entries).encode()

    def _time_of(self, version: int) -> int:
        if version < 0 or (file := self.log.commit_file(version)) is None:
            return 0
        return int(self.log.commit_info(file).get("inCommitTimestamp", file.modified * 1000))

    def _with_row_ids(self, highest: int, version: int) -> list[Entry]:
        entries, before = [], highest
        for kind, action in self.entries:
            if kind == "add":
                if (rows := statistics.live_rows({"stats": action.get("stats")})) is None:
                    raise AnalysisException(
                        f"Row tracking needs the number of rows of {action['path']}, and the log lacks it."
                    )
                action = {"baseRowId": highest + 1, "defaultRowCommitVersion": version, **action}
                highest = max(highest, action["baseRowId"] + rows - 1)
            entries.append((kind, action))
        mark = {"domain": ROW_IDS, "configuration": json.dumps({"rowIdHighWaterMark": highest}), "removed": False}
        return entries + [("domainMetadata", mark)] * (highest != before)

    def _put(self, version: int, text: bytes) -> Sequence[Entry] | None:
        """None if the version is ours, and otherwise its actions. A request that failed may have been carried out."""
        written, self._written, failure = self._written, [], None
        for _ in range(PUT_ATTEMPTS):
            try:
                if exclusive.put_if_absent(self.log.store, self.log.commit_url(version), text):
                    return None
            except PathError as error:
                failure = error
            try:
                winner = (file := self.log.commit_file(version)) and self.log.entries(file)
            except PathError as error:
                failure = error
                continue
            if winner:
                if any(kind == "commitInfo" and action.get("txnId") == self._id for kind, action in winner):
                    return None
                self._written = written
                return winner
        raise UnknownOutcome(
            f"Whether version {version} of {self.log} was committed is unknown; DESCRIBE HISTORY will tell. {failure}"
        ) from failure

    def _require_no_conflict(self, winner: Sequence[Entry], version: int) -> None:
        def theirs(wanted: str) -> list[Action]:
            return [action for kind, action in winner if kind == wanted]

        def shared(kind: str, key: str) -> set[str]:
            return {each[key] for each in theirs(kind)} & {each[key] for each in self.files(kind)}

        operation = next((each.get("operation") for each in theirs("commitInfo")), "commit")
        lead = f"A concurrent {operation}, version {version} of {self.log},"
        if theirs("protocol"):
            raise exceptions.ProtocolChangedException(f"{lead} has made the table or changed its protocol.")
        if theirs("metaData"):
            raise exceptions.MetadataChangedException(f"{lead} has changed the table's columns or properties.")
        if len(added := actions.as_table("add", (each for each in theirs("add") if each["dataChange"]))) and any(
            wanted is None or len(wanted(added)) for wanted in self._read_filters
        ):
            raise exceptions.ConcurrentAppendException(f"{lead} has added files where this one has read.")
        if any(each["path"] in self._read_paths for each in theirs("remove")):
            raise exceptions.ConcurrentDeleteReadException(f"{lead} has removed a file that this one has read.")
        if shared("remove", "path"):
            raise exceptions.ConcurrentDeleteDeleteException(f"{lead} has removed a file that this one removes.")
        if shared("txn", "appId") or shared("domainMetadata", "domain"):
            raise exceptions.ConcurrentTransactionException(
                f"{lead} has the same txnAppId, or changes the same domain."
            )
