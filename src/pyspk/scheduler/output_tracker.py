"""Where stored data lies: one location for each map output and each cached block.

A function that is not deterministic may rebuild a lost map output with other rows in it. The
*revision* counts such changes, and each output remembers the revision that it was made at, so that
outputs made from the old rows are never mixed with outputs made from the new.
"""

from collections.abc import Iterable
from typing import NamedTuple

from pyspk.runtime.messages import StoredFile


class Output(NamedTuple):
    file: StoredFile
    revision: int
    replicas: tuple[StoredFile, ...] = ()  # of a block, on other nodes


class Dataset:
    """The stored partitions of one shuffle's map side or of one cached RDD."""

    def __init__(self, partitions: int) -> None:
        self.partitions = partitions
        self.outputs: dict[int, Output] = {}
        self.checksums: dict[int, int] = {}  # of map outputs, kept when they are lost
        self.counted: set[int] = set()  # the partitions whose accumulator updates have been taken
        self.changed_at = 0
        self.stage_id: int | None = None  # of a shuffle's map stage
        self.attempts = 0

    @property
    def is_complete(self) -> bool:
        return len(self.outputs) == self.partitions

    def files(self) -> list[StoredFile]:
        return [self.outputs[index].file for index in range(self.partitions)]


class OutputTracker:
    def __init__(self) -> None:
        self.shuffles: dict[int, Dataset] = {}
        self.cached: dict[int, Dataset] = {}
        self.revision = 0
        self._owners: dict[tuple[str, str], tuple[Dataset, int]] = {}

    def add(self, dataset: Dataset, index: int, output: Output) -> None:
        dataset.outputs[index] = output
        for file in (output.file, *output.replicas):
            self._owners[file[:2]] = dataset, index

    def owner(self, file: StoredFile) -> tuple[Dataset, int] | None:
        return self._owners.get(file[:2])

    def drop(self, dataset: Dataset, indices: Iterable[int]) -> list[StoredFile]:
        outputs = [dataset.outputs.pop(index) for index in list(indices)]
        files = [file for output in outputs for file in (output.file, *output.replicas)]
        for file in files:
            del self._owners[file[:2]]
        return files

    def drop_copy(self, file: StoredFile) -> bool:
        """Forget one file. Return whether a replica takes its place, or it was one."""
        dataset, index = self._owners[file[:2]]
        revision = dataset.outputs[index].revision
        others = [each for each in self.drop(dataset, [index]) if each[:2] != file[:2]]
        if others:
            self.add(dataset, index, Output(others[0], revision, tuple(others[1:])))
        return bool(others)

    def drop_older(self, dataset: Dataset, revision: int) -> list[StoredFile]:
        return self.drop(dataset, (index for index, output in dataset.outputs.items() if output.revision < revision))

    def storing_nodes(self) -> set[str]:
        return {node for node, _ in self._owners}

    def files_on(self, node: str) -> list[StoredFile]:
        return [StoredFile(node, name, 0) for at, name in self._owners if at == node]

    def mark_changed(self, dataset: Dataset) -> None:
        self.revision += 1
        dataset.changed_at = self.revision
