"""Runs a compiled function over batches, and the real function on the records that it leaves."""

import itertools
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from pyspk._native.column import MAX_BATCH_ROWS, Column, int_range
from pyspk._native.fused import Fused, Operation
from pyspk._native.kernels.state import EvalState, TooLarge, splice
from pyspk._native.stream import Batches, Records, Stream
from pyspk.compiler.program import Evaluation, Program

MIN_ROWS = 8  # calling is quicker for fewer
MAX_FAILED_SHARE = 0.4
MAX_SLOW_CALLS_PER_ROW = 3  # each costs about as much as calling a small function
FLAT = (Operation.FLAT_MAP, Operation.FLAT_MAP_VALUES)


class Outcome(NamedTuple):
    """What a program made of a batch."""

    records: Column
    origins: Column | None  # the row that each record came from, where any row failed
    failed: list[int]
    slow_calls: int = 0


class CompiledStep:
    def __init__(self, operation: int, function: Callable[[Any], Any] | None, program: Program) -> None:
        self._operation, self._function, self._program = operation, function, program
        self._tried: tuple[Column, Outcome] | None = None
        self.records = 0  # that the program dealt with

    def pays_on(self, batch: Column) -> bool:
        """Try the program on a stream's first batch. That calls no function of the user's."""
        try:
            outcome = self._evaluate(batch)
        except TooLarge:
            return True
        self._tried = batch, outcome
        is_regular = len(outcome.failed) <= MAX_FAILED_SHARE * len(batch)
        return is_regular and outcome.slow_calls <= MAX_SLOW_CALLS_PER_ROW * len(batch)

    def _evaluate(self, batch: Column) -> Outcome:
        frame = EvalState(len(batch))
        evaluation = Evaluation(self._program, frame, [batch])
        result = evaluation.result
        if evaluation.shares_lists:
            frame.fail(None)
        if self._operation in FLAT:
            result, origins = frame.spread(None, result)
        elif self._operation == Operation.FILTER:
            origins = frame.going(result)
            result = batch if len(origins) == len(batch) else batch.take(origins)
        elif frame.failures:
            origins = frame.going(None)
            result = result.take(origins)
        if not frame.failures:
            return Outcome(result, None, [], frame.slow_calls)
        return Outcome(result, origins, frame.failed_rows().tolist(), frame.slow_calls)

    def run(self, batches: Iterable[Column]) -> Iterator[Column]:
        for batch in batches:
            yield from self._results(batch)

    def _results(self, batch: Column) -> Iterator[Column]:
        tried, self._tried = self._tried, None
        outcome = Outcome(Column(), Column(), [*range(min(len(batch), MIN_ROWS))])
        try:
            if tried and tried[0] is batch:
                outcome = tried[1]
            elif len(batch) >= MIN_ROWS:
                outcome = self._evaluate(batch)
        except TooLarge:
            yield from self.run([batch.slice(0, len(batch) // 2), batch.slice(len(batch) // 2, len(batch))])
            return
        self.records += len(batch) - len(outcome.failed)
        if outcome.origins is None:
            yield outcome.records
        else:
            yield from self._with_failed_rows(batch, outcome.records, outcome.origins, outcome.failed)

    def _with_failed_rows(self, batch: Column, records: Column, origins: Column, failed: list[int]) -> Iterator[Column]:
        """An exception is raised only after the records before it, so that later steps' exceptions keep their turn."""
        extras: list[Any] = []
        extra_origins: list[int] = []
        done = 0

        def up_to(row: int) -> Column:
            nonlocal done
            start, done = done, bisect_left(origins, row)
            spliced = splice(
                records.slice(start, done), origins.slice(start, done), Column(extras), Column(extra_origins)
            )
            del extras[:], extra_origins[:]
            return spliced

        for row in failed:
            outputs = Fused(Records([batch[row]]), [self._operation], [self._function])
            while True:  # a flat step's function may yield without end
                try:
                    extras.extend(itertools.islice(outputs, MAX_BATCH_ROWS - len(extras)))
                except Exception:
                    extra_origins += [row] * (len(extras) - len(extra_origins))
                    yield up_to(row)
                    raise
                extra_origins += [row] * (len(extras) - len(extra_origins))
                if len(extras) < MAX_BATCH_ROWS:
                    break
                yield up_to(row)
        yield up_to(len(batch))


def map_batch(function: Callable[[Any], Any], program: Program | None, batch: Column) -> Column:
    """`function` of each row, as one column."""
    if program is None:
        return Column([function(row) for row in batch.tolist()])
    step, mapped = CompiledStep(Operation.MAP, function, program), Column()
    for start in range(0, len(batch), MAX_BATCH_ROWS):
        for piece in step.run([batch.take(int_range(start, min(MAX_BATCH_ROWS, len(batch) - start)))]):
            mapped.extend(piece, share=True)
    return mapped


class Preview:
    """A stream's first batches, and the stream as if they had not been read. An exception waits its turn."""

    def __init__(self, source: Stream, batches: int = 1) -> None:
        self.batches: list[Column] = []
        self._source = source
        self._error: Exception | None = None
        try:
            self.batches.extend(itertools.islice(source.batches(), batches))
        except Exception as error:
            self._error = error

    def seen(self) -> Iterator[Column]:
        while self.batches:
            yield self.batches.pop(0)
        if self._error is not None:
            raise self._error

    def again(self) -> Iterator[Column]:
        yield from self.seen()
        yield from self._source.batches()

    def stream(self) -> Stream:
        return Batches(self.again())
