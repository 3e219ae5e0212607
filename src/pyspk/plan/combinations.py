"""The recipes that put other nodes' partitions together."""

import bisect
import functools
import itertools
from collections.abc import Iterable, Sequence
from typing import Any

from pyspk._native.column import Column
from pyspk._native.group import GroupTable, join_groups
from pyspk._native.pickling import dump_objects
from pyspk._native.stream import Batches, Chain, Records, Stream
from pyspk.operators.aggregate import aggregate
from pyspk.plan.node import LineageNode, Operator, RDDImpl, Shuffle
from pyspk.plan.pipeline import frozen
from pyspk.runtime.workspace import Opener, Workspace

GROWING_BATCH_BYTES = 1 << 16  # PySpark doubles its batches until one pickles to this
MAX_UNION_DEPTH = 16  # a union built in a loop is flattened here, or planning its tasks would take quadratic time


def concatenate(index: int, inputs: Sequence[Opener], task: Workspace) -> Stream:
    return Chain(open_input() for open_input in inputs)


class Union(RDDImpl):
    """The partitions of one parent after those of another."""

    kind = "UnionRDD"

    def __init__(self, parents: Iterable[LineageNode]) -> None:
        self.parents = [part for parent in parents for part in _flattened(frozen(parent))]
        self.depth: int = 1 + max((_union_depth(parent) for parent in self.parents), default=0)
        sizes = {parent.impl.batch_size for parent in self.parents}
        self.batch_size = sizes.pop() if len(sizes) == 1 else 0
        self._starts = [0, *itertools.accumulate(parent.num_partitions for parent in self.parents)]

    def count_partitions(self) -> int:
        return self._starts[-1]

    def inputs(self, index: int) -> Sequence[tuple[LineageNode, int]]:
        position = bisect.bisect_right(self._starts, index) - 1
        return [(self.parents[position], index - self._starts[position])]

    def operator(self) -> Operator:
        return concatenate


def _union_depth(node: LineageNode) -> int:
    is_plain = node.level is None and not node.will_be_checkpointed
    return node.impl.depth if is_plain and isinstance(node.impl, Union) else 0


def _flattened(node: LineageNode, depth: int = MAX_UNION_DEPTH) -> list[LineageNode]:
    if _union_depth(node) < depth:
        return [node]
    return [part for parent in node.impl.parents for part in _flattened(parent, 1)]


class Coalesced(RDDImpl):
    """Each partition is a run of the parent's."""

    kind = "CoalescedRDD"

    def __init__(self, parent: LineageNode, partitions: int) -> None:
        self.parents = (frozen(parent),)
        self._wanted = partitions
        self.batch_size = parent.impl.batch_size

    def count_partitions(self) -> int:
        return min(self._wanted, self.parents[0].num_partitions)

    def inputs(self, index: int) -> Sequence[tuple[LineageNode, int]]:
        total, count = self.parents[0].num_partitions, self.count_partitions()
        return [(self.parents[0], part) for part in range(index * total // count, (index + 1) * total // count)]

    def operator(self) -> Operator:
        return concatenate


class Cartesian(RDDImpl):
    kind = "CartesianRDD"

    def __init__(self, left: LineageNode, right: LineageNode) -> None:
        self.parents = (frozen(left), frozen(right))

    def count_partitions(self) -> int:
        return self.parents[0].num_partitions * self.parents[1].num_partitions

    def inputs(self, index: int) -> Sequence[tuple[LineageNode, int]]:
        return list(zip(self.parents, divmod(index, self.parents[1].num_partitions)))

    def operator(self) -> Operator:
        return functools.partial(_pair_all, self.parents[0].impl.batch_size, self.parents[1].impl.batch_size)


def _pair_all(left_size: int, right_size: int, index: int, inputs: Sequence[Opener], task: Workspace) -> Stream:
    """Pairs each batch of the left with each of the right, which is computed once and read back."""

    def pairs() -> Iterable[tuple[Any, Any]]:
        stored = None
        for lefts in _in_batches(inputs[0](), left_size):
            if stored is None:
                stored = task.spill_file()
                for batch in inputs[1]().batches():
                    stored.write(batch)
            for rights in _in_batches(Batches(stored.read(0, stored.size)), right_size):
                yield from itertools.product(lefts, rights)
        if stored is not None:
            stored.close()

    return Records(pairs())


def _in_batches(records: Stream, fixed_size: int) -> Iterable[list[Any]]:
    size = fixed_size or 1
    while batch := list(itertools.islice(records, size)):
        yield batch
        if not fixed_size and len(dump_objects(batch)[0]) < GROWING_BATCH_BYTES:
            size *= 2


class Aligned(RDDImpl):
    """Each partition is made from the same partition of every parent."""

    def __init__(self, kind: str, parents: Iterable[LineageNode], operator: Operator) -> None:
        self.kind, self.parents, self._operator = kind, [frozen(parent) for parent in parents], operator

    def count_partitions(self) -> int:
        return self.parents[0].num_partitions

    def operator(self) -> Operator:
        return self._operator


def zip_records(index: int, inputs: Sequence[Opener], task: Workspace) -> Stream:
    def pairs() -> Iterable[tuple[Any, Any]]:
        missing = object()
        for pair in itertools.zip_longest(inputs[0](), inputs[1](), fillvalue=missing):
            if pair[0] is missing or pair[1] is missing:
                raise ValueError(
                    f"zip needs the same number of records in each partition, and partition {index} differs"
                )
            yield pair

    return Records(pairs())


def _cogrouped(inputs: Sequence[Opener], task: Workspace) -> Iterable[Column]:
    return aggregate(lambda: GroupTable(len(inputs)), list(enumerate(inputs)), task)


def cogroup(index: int, inputs: Sequence[Opener], task: Workspace) -> Stream:
    return Batches(_cogrouped(inputs, task))


def join(keep_left: bool, keep_right: bool, index: int, inputs: Sequence[Opener], task: Workspace) -> Stream:
    return Batches(pairs for groups in _cogrouped(inputs, task) for pairs in join_groups(groups, keep_left, keep_right))


class Shuffled(RDDImpl):
    kind = "ShuffledRDD"

    def __init__(self, routed: LineageNode, partitions: int) -> None:
        if partitions < 0:
            raise ValueError(f"the number of partitions cannot be {partitions}")
        self.shuffles = (Shuffle(frozen(routed), partitions),)

    def count_partitions(self) -> int:
        return self.shuffles[0].partitions

    def operator(self) -> Operator:
        return functools.partial(_read_shuffle, self.shuffles[0].id)


def _read_shuffle(shuffle: int, index: int, inputs: Sequence[Opener], task: Workspace) -> Stream:
    return task.read_shuffle(shuffle, index)
