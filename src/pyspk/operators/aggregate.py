"""Runs pairs through a keyed table, and through disk when the table outgrows its memory.

From that point the table's contents and all further pairs are sorted by the hash of their key, and
aggregated a few hashes at a time. Each pair carries its position in the input, and a last sort by
the position where each key first came puts the results in the order that memory would have given.
A key's values are never regrouped, so even a sum of floats comes out the same.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Protocol

from pyspk._native.column import Column, int_range, zip_columns
from pyspk._native.frames import FrameFile
from pyspk._native.group import GroupTable
from pyspk._native.grouped import ResultIterable
from pyspk._native.hashing import portable_hashes
from pyspk._native.stream import Pairs
from pyspk.operators.sort import Cursor, Sorter, merge
from pyspk.runtime.workspace import Opener, Workspace

POSITION, PAIR = 1, 2  # the fields of a spilled row, after its hash
LARGE_GROUP_SHARE = 1 / 32  # of the memory pool; one key's values beyond it stay on disk


class Table(Protocol):
    sides: int
    nbytes: int

    def __len__(self) -> int: ...
    def absorb(self, side: int, pairs: Pairs) -> bool: ...
    def add(self, side: int, pairs: Column) -> Column: ...
    def contents(self) -> Iterator[tuple[int, Column, Column]]: ...
    def results(self) -> Iterator[Column]: ...


def aggregate(
    new_table: Callable[[], Table], inputs: Sequence[tuple[int, Opener]], task: Workspace
) -> Iterator[Column]:
    """Feed each input to its side of a table, and yield the table's results."""
    table, memory = new_table(), task.memory.reserve()
    spill = None
    for side, open_input in inputs:
        pairs = Pairs(open_input())
        while spill is None and table.absorb(side, pairs):
            if not memory.resize(table.nbytes):
                spill = _Spill(table, task)
                table = new_table()
                memory.resize(0)
        if spill is not None:
            spill.add(side, pairs.batches())
    yield from table.results() if spill is None else spill.results(new_table)


class _Spill:
    def __init__(self, table: Table, task: Workspace) -> None:
        self._task = task
        self._sorters = [Sorter(task) for _ in range(table.sides)]
        self._position = len(table)
        for side, key_ids, pairs in table.contents():
            self._add(side, key_ids, pairs)
        for sorter in self._sorters:
            sorter.spill()

    def _add(self, side: int, positions: Column, pairs: Column) -> None:
        self._sorters[side].add(zip_columns(portable_hashes(pairs.field(0)), positions, pairs))

    def add(self, side: int, batches: Iterable[Column]) -> None:
        for pairs in batches:
            self._add(side, int_range(self._position, len(pairs)), pairs)
            self._position += len(pairs)
        self._sorters[side].spill()

    def results(self, new_table: Callable[[], Table]) -> Iterator[Column]:
        ordered = Sorter(self._task)
        large = _LargeGroups(self._task)
        cursors = [Cursor(sorter.sorted()) for sorter in self._sorters]
        while open_cursors := [cursor for cursor in cursors if cursor.has_rows()]:
            bound = min(cursor.last_key for cursor in open_cursors)
            # Rows below the bound are all in hand. Those at it may go on for any number of batches.
            window = _Window(new_table())
            for side, cursor in enumerate(cursors):
                window.add(side, cursor.take_until(bound, inclusive=False))
            window.move_to(ordered)
            window = _Window(new_table())
            for side, cursor in enumerate(cursors):
                while cursor.has_rows() and len(rows := cursor.take_until(bound, inclusive=True)):
                    window.add(side, rows)
                    if large.should_take(window):
                        large.take(window)
                        window = _Window(new_table())
            if large.is_open:
                large.take(window)
                large.close_hash()
            else:
                window.move_to(ordered)
        for batch in merge([ordered.sorted(), large.results()]):
            yield batch.field(1)


class _Window:
    """A table for some of the hashes, and where in the input each of its keys first came."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.positions = Column()

    def add(self, side: int, rows: Column) -> None:
        if len(rows):
            self.positions.extend(rows.field(POSITION).take(self.table.add(side, rows.field(PAIR))))

    def move_to(self, sorter: Sorter) -> None:
        done = 0
        for results in self.table.results():
            sorter.add(zip_columns(self.positions.slice(done, done + len(results)), results))
            done += len(results)


class SpilledValues:
    """One key's values on disk, readable until the task ends."""

    def __init__(self, file: FrameFile) -> None:
        self._file = file
        self._extents: list[tuple[int, int]] = []
        self._count = 0

    def extend(self, values: Column) -> None:
        start = self._file.size
        self._file.write(values)
        self._extents.append((start, self._file.size))
        self._count += len(values)

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Any]:
        for start, stop in self._extents:
            for batch in self._file.read(start, stop):
                yield from batch.tolist()


class _LargeGroups:
    """The groups of the hashes that have too many values to hold. There are few of them."""

    def __init__(self, task: Workspace) -> None:
        self._task = task
        self._file: FrameFile | None = None
        self._open: dict[Any, tuple[int, list[SpilledValues]]] = {}  # the keys of the hash being read
        self._closed: list[tuple[int, Any]] = []

    @property
    def is_open(self) -> bool:
        return bool(self._open)

    def should_take(self, window: _Window) -> bool:
        table = window.table
        return isinstance(table, GroupTable) and table.nbytes > LARGE_GROUP_SHARE * self._task.memory.size

    def take(self, window: _Window) -> None:
        file = self._file = self._file or self._task.spill_file()
        for side, key_ids, pairs in window.table.contents():
            rows_by_id: dict[int, list[int]] = {}
            for row, key_id in enumerate(key_ids.tolist()):
                rows_by_id.setdefault(key_id, []).append(row)
            for key_id, rows in rows_by_id.items():
                key = pairs.field(0)[rows[0]]
                if key not in self._open:
                    self._open[key] = window.positions[key_id], [SpilledValues(file) for _ in range(window.table.sides)]
                self._open[key][1][side].extend(pairs.field(1).take(Column(rows)))

    def close_hash(self) -> None:
        for key, (position, sides) in self._open.items():
            self._closed.append((position, (key, tuple(ResultIterable(values) for values in sides))))
        self._open = {}

    def results(self) -> Iterator[Column]:
        for position, result in sorted(self._closed, key=lambda entry: entry[0]):
            yield zip_columns(Column([position]), Column([result]))
