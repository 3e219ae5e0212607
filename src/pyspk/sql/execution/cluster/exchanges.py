"""Moves rows from one stage to the next, and chooses how many partitions they get.

A shuffle keeps the order of each key's rows, so `first`, `collect_list` and ties come out as on one machine.
"""

import datetime as dt
import functools
import math
from collections.abc import Sequence

from pyspk import settings
from pyspk.settings.sql_conf import SQLConf
from pyspk.sql import logical
from pyspk.sql import types as t
from pyspk.sql.execution import physical
from pyspk.sql.execution.cluster import ranges
from pyspk.sql.execution.cluster.stages import ExchangeInput, Stage, build_stage, input_stage
from pyspk.sql.execution.errors import unwrapping_errors
from pyspk.sql.execution.physical import PhysicalPlan
from pyspk.sql.execution.rdds import RDDBuilder
from pyspk.sql.logical import SMALL_BYTES, Plan
from pyspk.sql.logical.builders import call, joined
from pyspk.sql.logical.expressions import Expr, SortKey, attribute_for
from pyspk.sql.logical.providers import UNKNOWN_SIZE
from pyspk.sql.optimizer.statistics import estimate

MAX_BROADCAST_BYTES = 128 << 20  # unless the threshold is set higher
PARTITIONS_OF_UNKNOWN_SIZE = 2  # for each slot
SLICE_ROWS = 1 << 21  # in a partition whose bounds can be seen, and so cannot go by the bytes that a query reads


class Exchanges:
    """With a `runner` it runs a stage wherever its size decides what comes next. With none it goes by estimates."""

    def __init__(self, conf: SQLConf, slots: int, now: dt.datetime, runner: RDDBuilder | None) -> None:
        self._conf, self._slots, self._now, self._runner = conf, slots, now, runner

    def build(self, stage: Stage) -> PhysicalPlan:
        return build_stage(stage, self._now)

    def partitions_for(self, *plans: Plan) -> int:
        size, advised = sum(map(estimate, plans)), self._conf.setting(settings.ADVISED_PARTITION_BYTES)
        if size <= min(SMALL_BYTES, advised):
            return 1
        wanted = PARTITIONS_OF_UNKNOWN_SIZE * self._slots if size >= UNKNOWN_SIZE else math.ceil(size / advised)
        most = max(self._slots, self._conf.setting(settings.SHUFFLE_PARTITIONS))
        return min(math.ceil(wanted / self._slots) * self._slots, most)

    def broadcast_limit(self, beside: Stage) -> int:
        """Unless it is set, it grows while copies for all the tasks cost less than shuffling both sides."""
        threshold = self._conf.setting(settings.BROADCAST_THRESHOLD)
        if settings.BROADCAST_THRESHOLD.key in dict(self._conf.settings):
            return threshold
        break_even = (
            2 * estimate(beside.plan) // (beside.partitions - 3) if beside.partitions > 3 else MAX_BROADCAST_BYTES
        )
        return max(threshold, min(break_even, MAX_BROADCAST_BYTES))

    def materialize(self, stage: Stage) -> ExchangeInput:
        """Runs a stage, to know its size."""
        if self._runner is None:
            return ExchangeInput(stage.plan.output, self.build(stage), estimate(stage.plan))
        stored, sizes = self._runner.materialize(self.build(stage))
        return ExchangeInput(
            stage.plan.output, stored, sum(each.bytes for each in sizes), sum(each.rows for each in sizes)
        )

    def gather(self, stage: Stage) -> Stage:
        return stage if stage.partitions == 1 else input_stage(stage.plan, physical.gather(self.build(stage)))

    def by_hash(self, stage: Stage, keys: Sequence[Expr], partitions: int) -> Stage:
        """Rows with equal keys meet."""
        if partitions == 1 or not keys:
            return self.gather(stage)
        target = call(f"CAST(hash({{0}}) % {partitions:d} AS INTEGER)", t.INT, joined(", ", keys), nullable=False)
        return self._by_target(stage, stage.plan, target, partitions, _label("hash", keys, partitions))

    def by_range(self, stage: Stage, keys: Sequence[SortKey]) -> Stage:
        """Each partition's keys come before the next one's. The bounds are taken from a sample of the stored rows."""
        if self.partitions_for(stage.plan) == 1:
            return self.gather(stage)
        stage = stage.with_plan(rows := self.materialize(stage))
        if (partitions := self.partitions_for(rows)) == 1:
            return self.gather(stage)
        column = attribute_for(key := ranges.as_bytes(keys))
        keyed, bounds = logical.project(rows, [*rows.output, column], {column.id: key}), []
        if self._runner is not None:
            step = max(1, rows.rows // (ranges.SAMPLES_FOR_EACH_RANGE * partitions))
            all_keys = self._runner.rdd(self.build(stage.with_plan(keyed.replace(output=(column,)))))
            with unwrapping_errors():
                sample = all_keys.mapPartitions(functools.partial(ranges.every, step)).collect()
            bounds = ranges.bounds_of(sample, partitions)
        return self._by_target(
            stage, keyed, ranges.range_of(column, bounds), partitions, _label("range", keys, partitions)
        )

    def _by_target(self, stage: Stage, rows: Plan, target: Expr, partitions: int, label: str) -> Stage:
        """`rows` is the stage's plan, with what more the target needs."""
        column, width = attribute_for(target), len(stage.plan.output)
        source = self.build(stage.with_plan(logical.project(rows, [*stage.plan.output, column], {column.id: target})))
        return input_stage(stage.plan, physical.Exchange(source, physical.ByColumn(width, width, label), partitions))

    def slices(self, source: PhysicalPlan, partitions: int) -> PhysicalPlan:
        if partitions == 1 or source.partitions <= 1:
            return physical.slice_in_one_task(source, partitions)
        source, sizes = (source, []) if self._runner is None else self._runner.materialize(source)
        counts = [each.rows for each in sizes]
        wanted = min(sum(counts) // SLICE_ROWS, self._conf.setting(settings.SHUFFLE_PARTITIONS))
        return physical.Exchange(source, physical.Slices(counts), max(partitions, wanted))


def _label(scheme: str, keys: Sequence[Expr], partitions: int) -> str:
    return f"{scheme}partitioning({', '.join(key.text for key in keys)}, {partitions})"
