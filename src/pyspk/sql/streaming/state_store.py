"""An operator's state: rows that are found by the hash of their keys, in sorted runs of Arrow files.

A batch replaces all the rows of the hashes that it touches, and writes them as a new run. For each hash the newest run
that has it counts, and a tombstone stands for no rows. Runs of like size are merged, so there are few. They are mapped
from the driver's disk, so state may be larger than memory.
"""

import contextlib
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pyspk.errors import CorruptDataError
from pyspk.files import paths
from pyspk.files.batch_log import Folder
from pyspk.files.stores.base import FolderStore, trying_to
from pyspk.sql import types as t
from pyspk.sql.types import values

NEVER, TOMBSTONE = np.iinfo(np.int64).max, np.iinfo(np.int64).min  # as expiries
BLOCK_ROWS = 1 << 18
GROWTH = 3  # a run is merged into the one before it unless that is so many times larger


class Rows(NamedTuple):
    batch: Any
    hashes: Any
    expiries: Any  # in microseconds

    @classmethod
    def of(cls, whole: Any) -> "Rows":
        """Of a batch whose last two columns are the hashes and the expiries."""
        *own, hashes, expiries = whole.columns
        return cls(
            values.batch_of(own, len(whole)),
            hashes.to_numpy(),
            (expiries.fill_null(NEVER) if expiries.null_count else expiries).to_numpy(),
        )

    def whole(self) -> Any:
        return values.batch_of([*self.batch.columns, pa.array(self.hashes), pa.array(self.expiries)], self.size)

    @property
    def size(self) -> int:
        return len(self.hashes)

    def at(self, places: Any) -> "Rows":
        """By their numbers, or by a mask."""
        places = np.flatnonzero(places) if places.dtype == bool else places
        return Rows(
            values.batch_of([each.take(places) for each in self.batch.columns], len(places)),
            self.hashes[places],
            self.expiries[places],
        )


def joined(parts: Sequence[Rows]) -> Rows:
    return parts[0] if len(parts) == 1 else Rows.of(pa.concat_batches([each.whole() for each in parts]))


def _places(hashes: Any, wanted: Any) -> tuple[Any, Any]:
    """Of the rows that have these hashes, and which of the hashes are there. Both arrays are sorted."""
    first, after = np.searchsorted(hashes, wanted), np.searchsorted(hashes, wanted, "right")
    counts = after - first
    return np.repeat(after - counts.cumsum(), counts) + np.arange(counts.sum()), counts > 0


class _Run:
    """All the rows of a hash are in one of its blocks."""

    def __init__(self, name: str, path: str) -> None:
        try:
            with pa.memory_map(path) as file:
                reader, self.mapped_bytes = pa.ipc.open_file(file), int(file.size())
                self.blocks = [Rows.of(reader.get_batch(at)) for at in range(reader.num_record_batches)]
        except (OSError, pa.ArrowException) as error:
            raise CorruptDataError(f"The state file {name} is missing or damaged: {error}") from None
        self.name, self.size = name, sum(block.size for block in self.blocks)
        self._swept, self._next_expiry = TOMBSTONE, TOMBSTONE + 1

    def due(self, moment: int) -> Iterator[Any]:
        """The hashes of rows that have expired since it was last asked."""
        if moment < self._next_expiry:
            return
        for block in self.blocks:
            yield block.hashes[(self._swept < block.expiries) & (block.expiries <= moment)]
        self._swept = moment
        self._next_expiry = min(
            block.expiries.min(initial=NEVER, where=block.expiries > moment) for block in self.blocks
        )

    def between(self, low: int, high: int) -> Iterator[Rows]:
        for block in self.blocks:
            if (first := np.searchsorted(block.hashes, low)) < (after := np.searchsorted(block.hashes, high, "right")):
                yield Rows(
                    block.batch.slice(first, after - first), block.hashes[first:after], block.expiries[first:after]
                )


class StateStore:
    def __init__(
        self, folder: Folder, cache: str, types: Sequence[t.DataType], names: Sequence[str], count: int
    ) -> None:
        """`cache` is a local folder, for the runs of a remote one. `names` are the runs', the oldest first."""
        self._folder, self._is_local = folder, paths.is_local(folder.url)
        self._home = folder.url if self._is_local else cache
        self._empty = Rows.of(values.empty_batch([*types, t.LONG, t.LONG]))
        os.makedirs(self._home, exist_ok=True)
        self.count, self._runs = count, [*map(self._fetched, names)]

    @property
    def names(self) -> list[str]:
        return [run.name for run in self._runs]

    @property
    def mapped_bytes(self) -> int:
        """They include the rows that newer runs replace."""
        return sum(run.mapped_bytes for run in self._runs)

    def _fetched(self, name: str) -> _Run:
        store, url = self._folder.store, f"{self._folder.url}/{name}"
        if not self._is_local and (found := store.status(url)):
            with trying_to("read", url), store.open(found.file) as source, open(f"{self._home}/{name}", "wb") as copy:
                shutil.copyfileobj(source, copy)
        return _Run(name, f"{self._home}/{name}")

    def get(self, hashes: Any) -> Rows:
        """The hashes are sorted and distinct."""
        found = [self._empty]
        for run in reversed(self._runs):
            is_left = np.ones(len(hashes), bool)
            for block in run.blocks:
                some = slice(
                    np.searchsorted(hashes, block.hashes[0]), np.searchsorted(hashes, block.hashes[-1], "right")
                )
                places, is_there = _places(block.hashes, hashes[some])
                is_left[some] = ~is_there
                if len(places := places[block.expiries[places] != TOMBSTONE]):
                    found.append(block.at(places))
            hashes = hashes[is_left]
        return joined(found[1:] or found)

    def all(self) -> Rows:
        return joined([self._empty, *self._merged(self._runs, keeps_tombstones=False)])

    def due(self, moment: int) -> Any:
        """At least the hashes of the rows that expire by then. The caller has to remove those rows."""
        return np.unique(
            np.concatenate([self._empty.hashes, *(each for run in self._runs for each in run.due(moment))])
        )

    def replace(self, old: Rows, new: Rows) -> None:
        """`old` has all the rows of each hash that is in either."""
        gone = np.setdiff1d(old.hashes, new.hashes)
        nulls = values.batch_of([pa.nulls(len(gone), each.type) for each in new.batch.columns], len(gone))
        changes = joined([new, Rows(nulls, gone, np.full(len(gone), TOMBSTONE))])
        self.count += new.size - old.size
        if not changes.size:
            return
        changes, first, size = changes.at(np.argsort(changes.hashes, kind="stable")), len(self._runs), changes.size
        while first and self._runs[first - 1].size < GROWTH * size:
            first, size = first - 1, size + self._runs[first - 1].size
        run = self._written(self._merged(self._runs[first:], first > 0, changes))
        self._runs[first:] = [run] if run.size else []
        self.remove([] if run.size else [run.name])

    def _merged(self, runs: Sequence[_Run], keeps_tombstones: bool, newest: Rows | None = None) -> Iterator[Rows]:
        """A range of hashes at a time."""
        newest = self._empty if newest is None else newest
        count = (sum(run.size for run in runs) + newest.size) // BLOCK_ROWS + 1
        for at in range(count):
            low, high = (TOMBSTONE + (each << 64) // count for each in (at, at + 1))
            own = newest.at(
                np.arange(np.searchsorted(newest.hashes, low), np.searchsorted(newest.hashes, high - 1, "right"))
            )
            parts = [own, *(joined([self._empty, *run.between(low, high - 1)]) for run in reversed(runs))]
            rows, ages = joined(parts), np.repeat(np.arange(len(parts)), [part.size for part in parts])
            order = np.argsort(rows.hashes, kind="stable")
            hashes, ages = rows.hashes[order], ages[order]
            is_kept = (ages == ages[np.searchsorted(hashes, hashes)]) & (
                (rows.expiries[order] != TOMBSTONE) | keeps_tombstones
            )
            if is_kept.any():
                yield rows.at(order[is_kept])

    def _written(self, blocks: Iterable[Rows]) -> _Run:
        name = f"{uuid.uuid4().hex}.arrow"
        path, url, store = f"{self._home}/{name}", f"{self._folder.url}/{name}", self._folder.store
        with trying_to("write", url), open(path, "w+b") as file:
            with pa.ipc.new_file(file, self._empty.whole().schema) as writer:
                for block in blocks:
                    writer.write_batch(block.whole())
            file.flush()
            if self._is_local:
                os.fsync(file.fileno())
            else:
                if isinstance(store, FolderStore):
                    store.make_folder(self._folder.url)
                file.seek(0)
                with store.create(url) as target:
                    shutil.copyfileobj(file, target)
        return _Run(name, path)

    def remove(self, names: Iterable[str]) -> None:
        for name in names:
            self._folder.remove(name)
            with contextlib.suppress(FileNotFoundError):
                os.remove(f"{self._home}/{name}")
