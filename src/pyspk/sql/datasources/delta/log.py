"""A table's folder `_delta_log`, and the snapshots that it gives."""

import functools
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pyspk.errors import AnalysisException, PathError
from pyspk.files.paths import File, open_file, qualified
from pyspk.files.splits import naming_errors
from pyspk.files.stores import store_of
from pyspk.files.stores.base import StoreOptions
from pyspk.sql.datasources.delta import checkpoints, protocol
from pyspk.sql.datasources.delta.actions import Action, Entry
from pyspk.sql.datasources.delta.snapshot import Snapshot

FOLDER = "_delta_log"
NAME = re.compile(
    r"(\d{20})\.(?:(json)|(\d{20})\.compacted\.json"
    r"|(checkpoint)(?:\.\d{10}\.(\d{10})\.parquet|\.parquet|\.[\w-]{36}\.(?:json|parquet)))"
)
MAX_STEPS_FROM_KNOWN = 20  # commits that are looked for one by one, before the folder is listed
COMMITS_AT_A_TIME = 64


class Listing(NamedTuple):
    commits: dict[int, File]
    compactions: dict[int, tuple[int, File]]  # by its first version, the last and the file
    checkpoints: dict[int, Sequence[File]]  # only whole ones

    @property
    def latest(self) -> int:
        return max([-1, *self.commits, *self.checkpoints])

    @property
    def earliest(self) -> int:
        """That can still be read."""
        return 0 if 0 in self.commits else min(self.checkpoints, default=0)


@functools.lru_cache(maxsize=32)
def _known(url: str) -> list[tuple[Snapshot, File]]:
    """A place for the table's last snapshot, with the commit that it ends in."""
    return []


class DeltaLog:
    def __init__(self, url: str, options: StoreOptions = ()) -> None:
        self.url, self.options, self.folder = url, options, f"{url}/{FOLDER}"
        self.store = store_of(url, options)

    def __str__(self) -> str:
        return qualified(self.url)

    def commit_url(self, version: int) -> str:
        return f"{self.folder}/{version:020}.json"

    def commit_file(self, version: int) -> File | None:
        found = self.store.status(self.commit_url(version))
        return found and found.file._replace(options=self.options)

    def listing(self) -> Listing:
        found, parts = Listing({}, {}, {}), defaultdict[tuple[int, int], list[File]](list)
        for entry in sorted(self.store.children(self.folder)):
            if match := NAME.fullmatch((file := entry.file._replace(options=self.options)).name):
                version = int(match[1])
                if match[2]:
                    found.commits[version] = file
                elif match[3]:
                    found.compactions[version] = int(match[3]), file
                elif file.size:  # an empty one is being written
                    parts[version, int(match[5] or 0)].append(file)
        for (version, count), files in parts.items():
            if count in (0, len(files)):
                found.checkpoints[version] = files if count else files[:1]
        return found

    def entries(self, file: File) -> list[Entry]:
        """Of a commit."""
        with naming_errors(file.url), open_file(file) as opened:
            if not (lines := opened.read().split(b"\n")) or not file.size:
                raise ValueError("it is empty")
            return [
                (kind, action) for line in lines if line.strip() for kind, action in json.loads(line).items() if action
            ]

    def commit_info(self, file: File) -> Action:
        return next((action for kind, action in self.entries(file) if kind == "commitInfo"), {})

    # Snapshots

    def latest(self) -> Snapshot:
        snapshot = self._from_known() or self._replayed(listing := self.listing(), listing.latest, is_latest=True)
        if snapshot.exists:
            protocol.require_readable(snapshot.protocol, str(self))
        return snapshot

    def at(self, version: int) -> Snapshot:
        listing = self.listing()
        if not listing.earliest <= version <= listing.latest:
            raise AnalysisException.of(
                "DELTA_VERSION_NOT_FOUND",
                f"{self} has no version {version}. It has {listing.earliest} to {listing.latest}.",
            )
        protocol.require_readable((snapshot := self._replayed(listing, version)).protocol, str(self))
        return snapshot

    def _from_known(self) -> Snapshot | None:
        """Its last commit has to be the same file still, since a table may be deleted and made anew."""
        for snapshot, last in _known(self.url)[:]:
            if self.commit_file(snapshot.version) != last:
                return None
            newer: list[File] = []
            while file := self.commit_file(snapshot.version + len(newer) + 1):
                newer.append(file)
                if len(newer) > MAX_STEPS_FROM_KNOWN:
                    return None
            if newer:
                snapshot = self._applied(snapshot, snapshot.version + len(newer), newer)
                _known(self.url)[:] = [(snapshot, newer[-1])]
            return snapshot
        return None

    def _replayed(self, listing: Listing, version: int, is_latest: bool = False) -> Snapshot:
        snapshot = Snapshot(self.url)
        if (start := max((each for each in listing.checkpoints if each <= version), default=None)) is not None:
            snapshot = checkpoints.read(snapshot, start, listing.checkpoints[start], self.entries)
        snapshot = self._applied(snapshot, version, [*self._commits(listing, snapshot.version + 1, version)])
        if snapshot.exists and not (snapshot.protocol and snapshot.metadata.action):
            raise PathError.of(
                "DELTA_STATE_RECOVER_ERROR", f"{qualified(self.folder)} lacks the table's schema or protocol."
            )
        if is_latest and version in listing.commits and (last := self.commit_file(version)):
            _known(self.url)[:] = [(snapshot, last)]
        return snapshot

    def _commits(self, listing: Listing, version: int, last: int) -> Iterator[File]:
        while version <= last:
            end, compaction = listing.compactions.get(version, (last + 1, None))
            if compaction and end <= last:
                version, file = end, compaction
            elif found := listing.commits.get(version) or self.commit_file(version):  # a listing may miss a new one
                file = found
            else:
                raise PathError.of(
                    "DELTA_VERSIONS_NOT_CONTIGUOUS", f"{qualified(self.commit_url(version))} is missing."
                )
            yield file
            version += 1

    def _applied(self, snapshot: Snapshot, version: int, commits: Sequence[File]) -> Snapshot:
        for start in range(0, len(commits), COMMITS_AT_A_TIME):
            some = commits[start : start + COMMITS_AT_A_TIME]
            entries = [entry for each in self.store.each(self.entries, some) for entry in each]
            with naming_errors(some[0].url if len(some) == 1 else f"one of {some[0].url} to {some[-1].name}"):
                snapshot = snapshot.after(version, entries)
        return snapshot
