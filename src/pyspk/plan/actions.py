"""The last steps of actions: each boils a partition down to one record, or to none."""

import functools
import heapq
import itertools
import operator
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from pyspk._native.column import Column, int_range, zip_columns
from pyspk._native.combine import fold_batch
from pyspk._native.kernels.sequences import add_to_sum
from pyspk._native.sorting import is_typed_order, sorted_rows
from pyspk._native.stream import Batches, Records, Stream
from pyspk.compiler.functions import compile_function
from pyspk.compiler.program import Program
from pyspk.operators.compiled import map_batch
from pyspk.plan.steps import Combine, Combiner, Function, counted_folder
from pyspk.runtime.workspace import Workspace


class Count(NamedTuple):
    def apply(self, source: Stream, index: int, task: Workspace) -> Stream:
        return Records([source.count()])


class Sum(NamedTuple):
    def apply(self, source: Stream, index: int, task: Workspace) -> Stream:
        total: Any = 0
        for batch in source.batches() if source.columnar else ():
            if (more := add_to_sum(total, batch)) is None:
                return Records([sum(itertools.chain(batch.tolist(), source), total)])
            total = more
        return Records([sum(source, total)])


class Reduce(NamedTuple):
    function: Combiner

    def apply(self, source: Stream, index: int, task: Workspace) -> Stream:
        return Records([functools.reduce(self.function, source, first) for first in itertools.islice(source, 1)])

    def compiled(self, program: Program, source: Stream, index: int, task: Workspace) -> Stream:
        for first in itertools.islice(source, 1):
            return Fold(first, self.function).compiled(program, source, index, task)
        return Records([])


class Fold(NamedTuple):
    zero: Any
    function: Combiner

    def apply(self, source: Stream, index: int, task: Workspace) -> Stream:
        return Records([functools.reduce(self.function, source, self.zero)])

    def compiled(self, program: Program, source: Stream, index: int, task: Workspace) -> Stream:
        state, folder = self.zero, counted_folder(program, task)
        for batch in source.batches():
            state = fold_batch(state, batch, self.function, folder)
        return Records([state])


class CountByValue(NamedTuple):
    """Gives `(value, count)` for each distinct value."""

    def apply(self, source: Stream, index: int, task: Workspace) -> Stream:
        if not source.columnar or not task.compiles:
            return Records(Counter(source).items())
        ones = Batches(zip_columns(batch, int_range(1, len(batch), 0)) for batch in source.batches())
        return Combine(None, operator.add).compiled(compile_function(operator.add, 2).program, ones, index, task)


class Best(NamedTuple):
    """The largest or smallest records, the earlier of equals first."""

    size: int
    function: Function | None
    largest: bool

    def among(self, records: Iterable[Any]) -> list[Any]:
        return (heapq.nlargest if self.largest else heapq.nsmallest)(self.size, records, key=self.function)

    def apply(self, source: Stream, index: int, task: Workspace) -> Stream:
        return (
            self.compiled(None, source, index, task)
            if source.columnar and not self.function
            else Records([self.among(source)])
        )

    def compiled(self, program: Program | None, source: Stream, index: int, task: Workspace) -> Stream:
        return Records(
            [self.among(record for batch in source.batches() for record in self._contenders(program, batch))]
        )

    def _contenders(self, program: Program | None, batch: Column) -> list[Any]:
        """A batch's own best, in their order in it."""
        if len(batch) > self.size > 0:
            try:
                keys = batch if self.function is None else map_batch(self.function, program, batch)
            except Exception:  # it is raised again in its turn
                return batch.tolist()
            if is_typed_order(keys):
                best = sorted_rows(keys, not self.largest).slice(0, self.size)
                batch = batch.take(best.take(sorted_rows(best)))
        return batch.tolist()


class Take(NamedTuple):
    size: int

    def apply(self, source: Stream, index: int, task: Workspace) -> Stream:
        return Records(itertools.islice(source, self.size))
