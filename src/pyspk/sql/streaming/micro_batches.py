"""Runs one query's batches, each exactly as its log has it."""

import contextlib
import time
from typing import Any

from pyspk import settings
from pyspk.errors import SparkRuntimeException
from pyspk.files.batch_log import as_line
from pyspk.sql.datasources.streams import Offset, SourceSetup, StreamTable
from pyspk.sql.logical import streams
from pyspk.sql.streaming.checkpoint import Checkpoint
from pyspk.sql.streaming.incremental import IncrementalPlan, MicroBatch
from pyspk.sql.streaming.operator import Times
from pyspk.sql.streaming.progress import SinkProgress, SourceProgress, StateOperatorProgress, iso_time
from pyspk.sql.streaming.scratch import scratch_folder
from pyspk.sql.streaming.sinks import Sink
from pyspk.sql.streaming.state_versions import StateVersions


class MicroBatches:
    def __init__(
        self, plan: IncrementalPlan, sink: Sink, checkpoint: Checkpoint, trigger: str, cleanup: contextlib.ExitStack
    ) -> None:
        self._plan, self._sink, self._checkpoint, self._session = plan, sink, checkpoint, plan.session
        self._watermark = self._late = 0
        self._ends: list[Offset] = [None] * len(plan.relations)  # of the last batch that was committed
        self._unfinished: tuple[list[Offset], int] | None = None  # a batch's ends and its time
        self._wants_batch, self.number = False, self._recover()
        cache = f"{scratch_folder(self._session, cleanup)}/state"
        self._versions = StateVersions(checkpoint, [*plan.operators.values()], self.number - 1, cache)
        self._oldest, self._sources = min(checkpoint.offsets.numbers(), default=0), []
        for at, relation in enumerate(plan.relations):
            assert isinstance(relation.table, StreamTable)
            setup = SourceSetup(checkpoint.folder.within(f"sources/{at}"), trigger == "availableNow", trigger != "once")
            self._sources.append(relation.table.start(setup))
            cleanup.callback(self._sources[-1].stop)

    def _logged(self, number: int) -> tuple[dict[str, Any], list[Offset]]:
        facts, *ends = self._checkpoint.offsets.entries(number)
        if len(ends) != len(self._ends):
            raise SparkRuntimeException(
                f"The checkpoint {self._checkpoint} has {len(ends)} sources, and the query {len(self._ends)}."
            )
        return facts, ends

    def _recover(self) -> int:
        """Gives the number of the next batch."""
        last, committed = self._checkpoint.offsets.latest(), self._checkpoint.commits.latest()
        number = last + 1 if committed >= last else last
        if number > 0:
            facts, self._ends = self._logged(number - 1)
            self._late = self._watermark = facts.get("batchWatermarkMs", 0)
        if number == last:
            facts, ends = self._logged(last)
            self._unfinished, self._watermark = (ends, facts["batchTimestampMs"]), facts.get("batchWatermarkMs", 0)
        elif last >= 0:
            self._watermark = max(
                self._watermark, self._checkpoint.commits.entries(last)[0].get("nextBatchWatermarkMs", 0)
            )
        return number

    def plan_next(self) -> bool:
        """Logs the next batch, if there is cause for one."""
        if self._unfinished is None:
            ends = [source.next_offset(start) for source, start in zip(self._sources, self._ends)]
            if ends == self._ends and not self._wants_batch:
                return False
            now, conf = (
                time.time_ns() // 1_000_000,
                {settings.SHUFFLE_PARTITIONS.key: str(self._session.shuffle_partitions)},
            )
            self._checkpoint.offsets.add(
                self.number, [{"batchWatermarkMs": self._watermark, "batchTimestampMs": now, "conf": conf}, *ends]
            )
            self._unfinished = ends, now
            for source, end in zip(self._sources, self._ends):
                if end is not None:
                    source.commit(end)
        return True

    @property
    def has_data(self) -> bool:
        return self._unfinished is not None and self._unfinished[0] != self._ends

    def run(self) -> dict[str, Any]:
        """The batch that was planned. It gives what the report of progress has of it."""
        assert self._unfinished is not None
        (ends, now), plan, number = self._unfinished, self._plan, self.number
        tables = {
            relation: None if start == end else source.batch(start, end)
            for relation, source, start, end in zip(plan.relations, self._sources, self._ends, ends)
        }
        batch = MicroBatch(plan, dict(tables.items()), Times(self._late, self._watermark, now), number)
        written = self._sink.add_batch(number, batch.plan)
        report, following = self._report(batch, ends, written), plan.watermark_after(batch, self._watermark)
        self._versions.save(number)
        self._checkpoint.commits.add(number, [{"nextBatchWatermarkMs": following}])
        has_moved = following > self._watermark
        has_work = any(each.follows_clock or (each.follows_watermark and has_moved) for each in plan.operators.values())
        self._wants_batch = has_work and self._session.setting(settings.NO_DATA_BATCHES)
        self._late, self._watermark, self._ends, self._unfinished, self.number = (
            self._watermark,
            following,
            ends,
            None,
            number + 1,
        )
        self._clear_old()
        return report

    def _clear_old(self) -> None:
        self._versions.clear_old()
        while self._oldest < self.number - max(self._session.setting(settings.RETAINED_BATCHES), 2):
            self._checkpoint.offsets.remove(self._oldest)
            self._checkpoint.commits.remove(self._oldest)
            self._oldest += 1

    def _report(self, batch: MicroBatch, ends: list[Offset], written: int) -> dict[str, Any]:
        plan, times = self._plan, {"watermark": iso_time(self._watermark)} if self._plan.has_watermark else {}
        for node in (node for node in batch.measured if isinstance(node, streams.EventTimeWatermark)):
            if len(times) == 1 and (found := batch.measured[node]())[0] is not None:
                times |= {name: iso_time(value // 1000) for name, value in zip(("max", "min", "avg"), found[:3])}
        sources = [
            SourceProgress(
                description=source.description,
                **{
                    f"{name}Offset": None if each is None else as_line(each)
                    for name, each in {"start": start, "end": end, "latest": source.newest}.items()
                },
                numInputRows=batch.input_rows(relation),
                metrics={},
            )
            for relation, source, start, end in zip(plan.relations, self._sources, self._ends, ends)
        ]
        operators = [
            StateOperatorProgress(
                operatorName=each.name,
                numRowsTotal=sum(store.count for store in each.stores),
                numRowsUpdated=each.counts.updated,
                numRowsRemoved=each.counts.removed,
                memoryUsedBytes=sum(store.mapped_bytes for store in each.stores),
                numRowsDroppedByWatermark=each.counts.late,
                numStateStoreInstances=len(each.stores),
                customMetrics={},
            )
            for each in plan.operators.values()
        ]
        return {
            "batchId": self.number,
            "numInputRows": sum(each["numInputRows"] for each in sources),
            "eventTime": times,
            "stateOperators": operators,
            "sources": sources,
            "sink": SinkProgress(description=self._sink.description, numOutputRows=written, metrics={}),
            "observedMetrics": {
                node.name: row() for node, row in batch.measured.items() if isinstance(node, streams.CollectMetrics)
            },
        }
