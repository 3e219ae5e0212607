"""A stable sort that spills sorted runs and merges them."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from pyspk._native.column import MAX_BATCH_BYTES, MAX_BATCH_ROWS, Column
from pyspk._native.frames import FrameFile
from pyspk._native.sorting import SORT_BYTES_PER_ROW, sorted_rows
from pyspk.runtime.workspace import Workspace

KeyOf = Callable[[Column], Column]  # a batch's sort keys; they are never stored, since they need not pickle
Run = tuple[FrameFile, int, int]

MERGE_COPIES = 8  # of a batch that a merge holds for each run: its frame, its columns, and their sorted form
RUN_BATCH_BYTES = MAX_BATCH_BYTES // 4  # small, so that many runs can be merged at once


def first_field(batch: Column) -> Column:
    return batch.field(0)


class Sorter:
    def __init__(self, task: Workspace, key_of: KeyOf = first_field, ascending: bool = True) -> None:
        self._task, self._key_of, self._ascending = task, key_of, ascending
        self._memory = task.memory.reserve()
        self._rows = Column()
        self._key_bytes_per_row: float | None = None
        self._file: FrameFile | None = None
        self._runs: list[Run] = []

    def add(self, batch: Column) -> None:
        if self._key_bytes_per_row is None and len(batch):
            self._key_bytes_per_row = _bytes_to_compare(self._key_of(batch.slice(0, 16)))
        self._rows.extend(batch)
        working_bytes = len(self._rows) * (SORT_BYTES_PER_ROW + (self._key_bytes_per_row or 0))
        if not self._memory.resize(self._rows.nbytes + int(working_bytes)):
            self.spill()

    def spill(self) -> None:
        """Write what is in memory as a sorted run."""
        if len(self._rows):
            self._file = self._file or self._task.spill_file()
            self._runs.append(_write_run(self._file, self._drain(RUN_BATCH_BYTES)))
        self._memory.resize(0)

    def sorted(self) -> Iterator[Column]:
        if not self._runs:
            yield from self._drain(MAX_BATCH_BYTES)
        else:
            self.spill()
            yield from self._merge_runs()
        self._memory.resize(0)

    def _drain(self, batch_bytes: int) -> Iterator[Column]:
        rows, self._rows = self._rows, Column()
        if len(rows):
            order = sorted_rows(self._key_of(rows), self._ascending)
            step = max(1, min(MAX_BATCH_ROWS, len(rows) * batch_bytes // (rows.nbytes + 1)))
            for start in range(0, len(rows), step):
                yield rows.take(order.slice(start, start + step))

    def _merge_runs(self) -> Iterator[Column]:
        runs, width = self._runs, len(self._runs)
        while width > 2 and not self._memory.resize(width * MERGE_COPIES * RUN_BATCH_BYTES):
            width = max(2, width * 3 // 4)
        while len(runs) > width:
            file = self._task.spill_file()
            merged = [_write_run(file, self._merge(runs[at : at + width])) for at in range(0, len(runs), width)]
            runs[0][0].close()
            runs = merged
        yield from self._merge(runs)
        runs[0][0].close()

    def _merge(self, runs: list[Run]) -> Iterator[Column]:
        return merge([file.read(start, stop) for file, start, stop in runs], self._key_of, self._ascending)


def _bytes_to_compare(keys: Column) -> float:
    """What keys cost as Python objects in a list, which is how those that are not typed are sorted."""
    typed = not any(mark in keys.shape for mark in ("object", "?", "[", "None"))
    return 0 if typed else 100 + 3 * keys.weight() / len(keys)


def _write_run(file: FrameFile, batches: Iterable[Column]) -> Run:
    start = file.size
    for batch in batches:
        file.write(batch)
    return file, start, file.size


class Cursor:
    """A place in a stream of sorted batches."""

    def __init__(self, batches: Iterable[Column], key_of: KeyOf = first_field, ascending: bool = True) -> None:
        self._batches, self._key_of, self._ascending = iter(batches), key_of, ascending
        self._batch = self._keys = Column()
        self._at = 0

    def has_rows(self) -> bool:
        """Load the next batch if this one is used up."""
        while self._at == len(self._batch):
            batch = next(self._batches, None)
            if batch is None:
                return False
            self._batch, self._keys, self._at = batch, self._key_of(batch), 0
        return True

    @property
    def last_key(self) -> Any:
        """Of the batch in hand."""
        return self._keys[-1]

    def precedes(self, first: Any, second: Any) -> bool:
        return bool(first < second if self._ascending else second < first)

    def take_until(self, bound: Any, inclusive: bool) -> Column:
        """The rows in hand whose keys come before `bound`, or tie with it."""
        low, high = self._at, len(self._batch)
        while low < high:
            key = self._keys[middle := (low + high) // 2]
            if not self.precedes(bound, key) if inclusive else self.precedes(key, bound):
                low = middle + 1
            else:
                high = middle
        start, self._at = self._at, low
        return self._batch.slice(start, low)

    def take_rest(self) -> Column:
        start, self._at = self._at, len(self._batch)
        return self._batch.slice(start, self._at)


def merge(runs: Iterable[Iterable[Column]], key_of: KeyOf = first_field, ascending: bool = True) -> Iterator[Column]:
    """Merge sorted streams, ties in the order of the streams.

    Each round finds the batch that ends first. Every row up to its end is in hand, and is sorted in one go.
    """
    cursors = [Cursor(run, key_of, ascending) for run in runs]
    while cursors := [cursor for cursor in cursors if cursor.has_rows()]:
        first = 0
        for index, cursor in enumerate(cursors):
            if cursor.precedes(cursor.last_key, cursors[first].last_key):
                first = index
        bound = cursors[first].last_key
        parts = [
            cursor.take_rest() if index == first else cursor.take_until(bound, inclusive=index < first)
            for index, cursor in enumerate(cursors)
        ]
        if sum(map(len, parts)) == len(parts[first]):
            yield parts[first]
            continue
        rows = Column()
        for part in parts:
            rows.extend(part, share=True)
        yield from rows.take(sorted_rows(key_of(rows), ascending)).pieces()
