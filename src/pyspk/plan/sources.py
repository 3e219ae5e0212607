"""The recipes with no parents: collections from the driver, and files."""

import functools
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from pyspk._native.column import MAX_BATCH_ROWS, int_range
from pyspk._native.frames import batches_in, dumps
from pyspk._native.stream import Batches, Chain, Records, Stream
from pyspk.errors import JobError
from pyspk.files.splits import Split, SplitReader, hosts_of, open_split
from pyspk.plan.node import Operator, RDDImpl
from pyspk.runtime.logs import warn_once
from pyspk.runtime.workspace import Opener, Workspace

SLICING_BATCH = 1024  # PySpark slices a list between its batches, which have at most this many records


class Collection(RDDImpl):
    """Slices of a collection, serialized when it is made."""

    kind = "ParallelCollectionRDD"

    def __init__(self, items: Iterable[Any], slices: int, batch_size: int = 0) -> None:
        records = items if type(items) is list else list(items)
        size = self.batch_size = max(1, min(len(records) // slices, batch_size or SLICING_BATCH))
        batches = -(-len(records) // size)
        bounds = [index * batches // slices * size for index in range(slices + 1)]
        self._slices = [dumps(records, start, stop) for start, stop in itertools.pairwise(bounds)]

    def count_partitions(self) -> int:
        return len(self._slices)

    def split(self, index: int) -> bytes:
        return self._slices[index]

    def operator(self) -> Operator:
        return _read_slice


def _read_slice(frames: bytes, inputs: Sequence[Opener], task: Workspace) -> Stream:
    return Batches(batches_in(frames))


class Range(RDDImpl):
    kind = "ParallelCollectionRDD"

    def __init__(self, numbers: range, slices: int) -> None:
        self._numbers, self._slices = numbers, slices

    def count_partitions(self) -> int:
        return self._slices

    def split(self, index: int) -> range:
        start, stop = (int(at * len(self._numbers) / self._slices) for at in (index, index + 1))
        return self._numbers[start : stop if index + 1 < self._slices else None]

    def operator(self) -> Operator:
        return _read_range


def _read_range(numbers: range, inputs: Sequence[Opener], task: Workspace) -> Stream:
    if max(abs(numbers.start), abs(numbers.stop), abs(numbers.step)) >= 2**62:
        return Records(numbers)
    pieces = (numbers[at : at + MAX_BATCH_ROWS] for at in range(0, len(numbers), MAX_BATCH_ROWS))
    stream = Batches(int_range(piece.start, len(piece), piece.step) for piece in pieces)
    stream.original = numbers
    return stream


class Empty(RDDImpl):
    kind = "EmptyRDD"

    def count_partitions(self) -> int:
        return 0

    def operator(self) -> Operator:
        return _read_slice


class FileScan(RDDImpl):
    """Each partition reads some splits. The files are listed when the partitions are first needed."""

    kind = "FileRDD"
    batch_size = 1

    def __init__(
        self, list_partitions: Callable[[], Sequence[Sequence[Split]]], reader: SplitReader, locates: bool = False
    ) -> None:
        self._list_partitions, self._reader, self._locates = list_partitions, reader, locates
        self._hosts: Sequence[Sequence[str]] = ()

    @functools.cached_property
    def _partitions(self) -> Sequence[Sequence[Split]]:
        """The hosts are asked for here, since the scheduler does no I/O."""
        partitions = self._list_partitions()
        self._hosts = hosts_of(partitions) if self._locates else ()
        return partitions

    def count_partitions(self) -> int:
        return len(self._partitions)

    def split(self, index: int) -> Sequence[Split]:
        return self._partitions[index]

    def preferred_hosts(self, index: int) -> Sequence[str]:
        return self._hosts[index] if self._hosts else ()

    def operator(self) -> Operator:
        return functools.partial(_read_splits, self._reader)


def _read_splits(reader: SplitReader, splits: Sequence[Split], inputs: Sequence[Opener], task: Workspace) -> Stream:
    def streams() -> Iterable[Stream]:
        for split in splits:
            with open_split(split, reader.decompresses) as file:
                warning = f"{split.file.url} is not valid UTF-8: the bytes that do not decode were replaced with U+FFFD"
                yield reader.read(file, split, functools.cache(functools.partial(warn_once, warning)))

    opened: Any = streams()
    task.cleanup.callback(opened.close)
    return Chain(opened)


class StoredOnly(RDDImpl):
    """What is left of a locally checkpointed RDD: its blocks, and no way to make them again."""

    kind = "LocalCheckpointRDD"

    def __init__(self, partitions: int) -> None:
        self._partitions = partitions

    def count_partitions(self) -> int:
        return self._partitions

    def operator(self) -> Operator:
        return _report_lost


def _report_lost(index: int, inputs: Sequence[Opener], task: Workspace) -> Stream:
    raise JobError(
        f"partition {index} of a locally checkpointed RDD was unpersisted or lost, and its lineage is gone; "
        "checkpoint() writes one that survives"
    )
