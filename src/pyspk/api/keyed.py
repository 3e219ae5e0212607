"""Builds the lineage of operations that bring equal keys together, shuffling only where they are not already."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

from pyspk._native.column import is_immutable
from pyspk._native.fused import Operation
from pyspk._native.hashing import portable_hash
from pyspk.api.application import Application, call_site
from pyspk.plan import combinations
from pyspk.plan.node import LineageNode, Operator
from pyspk.plan.partitioners import Partitioner
from pyspk.plan.pipeline import piped
from pyspk.plan.steps import Combine, Combiner, Deal, Distinct, Function, Group, RecordStep, Route, Step, map_step
from pyspk.scheduler.protocol import ShuffleReleased

KEYS, VALUES = RecordStep(Operation.KEYS), RecordStep(Operation.VALUES)
FIRST_TWO = map_step(operator.itemgetter(0, 1))  # joins read longer records too


def shuffle(
    application: Application, node: LineageNode, *steps: Step, partitions: int, partitioner: Partitioner | None
) -> LineageNode:
    """Run steps that end by giving each record a partition, and move the records there."""
    site = call_site()
    impl = combinations.Shuffled(piped(node, *steps, site=site), partitions)
    application.when_dropped(impl.shuffles[0], ShuffleReleased(impl.shuffles[0].id))
    return LineageNode(impl, partitioner, site)


def partition_by(application: Application, node: LineageNode, partitioner: Partitioner, *before: Step) -> LineageNode:
    """The node's pairs, after any steps that keep their keys, placed by a partitioner."""
    if node.partitioner == partitioner:
        return piped(node, *before, keeps_partitioning=True, site=call_site()) if before else node
    count = operator.index(partitioner.numPartitions)
    return shuffle(application, node, *before, Route(partitioner), partitions=count, partitioner=partitioner)


def repartition(application: Application, node: LineageNode, partitions: int) -> LineageNode:
    return shuffle(application, node, Deal(partitions), partitions=partitions, partitioner=None)


def combine(
    application: Application,
    node: LineageNode,
    partitioner: Partitioner,
    create: Function | None,
    merge_value: Combiner,
    merge_states: Combiner,
) -> LineageNode:
    combined = partition_by(application, node, partitioner, Combine(create, merge_value))
    return combined if node.partitioner == partitioner else _then(combined, Combine(None, merge_states))


def group(application: Application, node: LineageNode, partitioner: Partitioner) -> LineageNode:
    return _then(partition_by(application, node, partitioner), Group())


def distinct(application: Application, node: LineageNode, partitions: int) -> LineageNode:
    firsts = piped(node, Distinct(), site=call_site())
    placed = partition_by(application, firsts, Partitioner(partitions, portable_hash))
    return piped(placed, KEYS, Distinct(), KEYS, site=call_site())


def union(nodes: Sequence[LineageNode]) -> LineageNode:
    """Inputs that are partitioned alike are joined partition by partition, and stay so."""
    if not _are_partitioned_alike(nodes):
        return LineageNode(combinations.Union(nodes), site=call_site())
    return _aligned("PartitionerAwareUnionRDD", nodes, combinations.concatenate)


def cogroup(
    application: Application, nodes: Sequence[LineageNode], partitions: int | None, how: Operator = combinations.cogroup
) -> LineageNode:
    alike = _are_partitioned_alike(nodes)
    if partitions is None:
        partitions = nodes[0].num_partitions if alike else sum(node.num_partitions for node in nodes)
    partitioner = Partitioner(partitions, portable_hash)
    sides = []
    for node in nodes:
        # PySpark shuffles every side unless all are in place, which hides a false claim to be.
        pairs = piped(node, FIRST_TWO, keeps_partitioning=alike or not node.partitioner_is_claimed, site=call_site())
        sides.append(partition_by(application, pairs, partitioner))
    return _aligned("CoGroupedRDD", sides, how)


def join(
    application: Application,
    left: LineageNode,
    right: LineageNode,
    partitions: int | None,
    keep_left: bool,
    keep_right: bool,
) -> LineageNode:
    return cogroup(application, [left, right], partitions, functools.partial(combinations.join, keep_left, keep_right))


def starting_from(zero: Any, merge: Combiner) -> Function:
    """Makes a key's first state from its own copy of a zero value."""
    if is_immutable(zero):
        return lambda value: merge(zero, value)
    from copy import deepcopy

    return lambda value: merge(deepcopy(zero), value)


def _are_partitioned_alike(nodes: Sequence[LineageNode]) -> bool:
    return all(node.partitioner is not None and node.partitioner == nodes[0].partitioner for node in nodes)


def _aligned(kind: str, nodes: Sequence[LineageNode], how: Callable[..., Any]) -> LineageNode:
    node = LineageNode(combinations.Aligned(kind, nodes, how), nodes[0].partitioner, call_site())
    node.partitioner_is_claimed = any(parent.partitioner_is_claimed for parent in nodes)
    return node


def _then(node: LineageNode, step: Step) -> LineageNode:
    return piped(node, step, keeps_partitioning=True, site=call_site())
