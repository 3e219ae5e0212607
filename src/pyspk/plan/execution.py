"""Joins a pipeline's steps into one stream, each in the way chosen for it, as far as the data bears that out."""

import functools
from collections.abc import Sequence
from typing import Any

from pyspk._native.fused import Fused
from pyspk._native.kernels.state import mutable_share
from pyspk._native.stream import Batches, Chain, Settled, Stream
from pyspk.compiler.program import Program
from pyspk.operators.compiled import CompiledStep, Preview
from pyspk.plan.execution_modes import BLOCKING, COMPILING_IS_OFF, WHOLE_PARTITION, ExecutionMode, choose_ways
from pyspk.plan.origins import origin_of
from pyspk.plan.steps import MapPartitions, RecordStep, Step
from pyspk.runtime.workspace import Workspace

MIN_RECORDS = 200  # in a partition, for compiling to pay
MAX_MUTABLE_SHARE = 0.05
DOES_NOT_PAY = "got too few records for compiling to pay, or ones that do not suit columns"


class _Chain:
    def __init__(self, steps: Sequence[Step], source: Stream, index: int, task: Workspace) -> None:
        self._steps, self._source, self._index, self._task = steps, source, index, task
        self._called: list[RecordStep] = []  # waiting to be fused
        self._is_promising: bool | None = None if task.compiles else False  # the data, until the next blocking step

    @functools.cached_property
    def _ways(self) -> list[ExecutionMode]:
        return choose_ways(self._steps)

    def build(self) -> Stream:
        for position, step in enumerate(self._steps):
            program = self._program(position) if isinstance(step, RecordStep) or hasattr(step, "compiled") else None
            if isinstance(step, RecordStep):
                is_compiled = program is not None and self._add_compiled(step, program)
                if not is_compiled:
                    self._called.append(step)
                self._report(position, is_compiled)
                continue
            self._report(position, program is not None)
            runner: Any = step
            apply = runner.apply if program is None else functools.partial(runner.compiled, program)
            self._source = apply(self._stream(), self._index, self._task)
            if isinstance(step, BLOCKING) and self._task.compiles:
                self._is_promising = None
        stream = self._stream()
        stream.original = None
        return stream

    def _report(self, position: int, is_compiled: bool) -> None:
        if origin := origin_of(getattr(self._steps[position], "function", None)):
            self._task.note_function((*origin, "" if is_compiled else self._why_called(position)))

    def _why_called(self, position: int) -> str:
        if isinstance(self._steps[position], MapPartitions):
            return WHOLE_PARTITION
        if not self._task.compiles:
            return COMPILING_IS_OFF
        was_examined = "_ways" in vars(self)
        return (was_examined and self._ways[position].reason) or DOES_NOT_PAY

    def _stream(self) -> Stream:
        if self._called:
            self._source, self._called = Fused(self._source, *zip(*self._called)), []
        return self._source

    def _program(self, position: int) -> Program | None:
        """The step's program, if the records that reach it suit one. Then they come in batches."""
        if self._is_promising is None and self._source.columnar and not self._called:
            preview = Preview(self._source, 2)
            self._is_promising = len(preview.batches) > 1 or sum(map(len, preview.batches)) >= MIN_RECORDS
            self._source = preview.stream()
        if self._is_promising is False or (program := self._ways[position].program) is None:
            return None
        records = self._stream()
        batches = records if records.columnar else Settled(records)
        preview = Preview(batches)
        first = preview.batches[0] if preview.batches else None
        if not records.columnar:  # a short batch means few records, or ones that hold objects
            self._is_promising = first is not None and len(first) >= MIN_RECORDS
        elif first is not None and any(way.has_effects for way in self._ways):
            self._is_promising = mutable_share(first) <= MAX_MUTABLE_SHARE
        self._source = preview.stream()
        if self._is_promising is False and isinstance(batches, Settled):
            self._source = Chain([Batches(preview.seen()), batches.rest()])
            self._source.columnar = False
        return None if self._is_promising is False else program

    def _add_compiled(self, step: RecordStep, program: Program) -> bool:
        compiled, preview = CompiledStep(step.operation, step.function, program), Preview(self._source)
        pays = not preview.batches or compiled.pays_on(preview.batches[0])
        self._source = Batches(compiled.run(preview.again())) if pays else preview.stream()
        self._is_promising = pays
        self._task.cleanup.callback(lambda: self._task.count_compiled(compiled.records))
        return pays


def run_steps(steps: Sequence[Step], source: Stream, index: int, task: Workspace) -> Stream:
    return _Chain(steps, source, index, task).build()
