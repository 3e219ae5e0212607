"""The last steps of actions: each boils a partition down to one record, or to none."""

import functools
import heapq
import itertools
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from pyspk._native.stream import Records, Stream
from pyspk.plan.steps import Combiner, Function
from pyspk.runtime.workspace import Workspace


class Count(NamedTuple):
    def apply(self, source: Stream, index: int, task: Workspace) -> Stream:
        return Records([source.count()])


class Sum(NamedTuple):
    def apply(self, source: Stream, index: int, task: Workspace) -> Stream:
        return Records([sum(source)])


class Reduce(NamedTuple):
    function: Combiner

    def apply(self, source: Stream, index: int, task: Workspace) -> Stream:
        return Records([functools.reduce(self.function, source, first) for first in itertools.islice(source, 1)])


class Fold(NamedTuple):
    zero: Any
    function: Combiner

    def apply(self, source: Stream, index: int, task: Workspace) -> Stream:
        return Records([functools.reduce(self.function, source, self.zero)])


class CountByValue(NamedTuple):
    """Gives `(value, count)` for each distinct value."""

    def apply(self, source: Stream, index: int, task: Workspace) -> Stream:
        return Records(Counter(source).items())


class Best(NamedTuple):
    """The largest or smallest records, the earlier of equals first."""

    size: int
    function: Function | None
    largest: bool

    def among(self, records: Iterable[Any]) -> list[Any]:
        return (heapq.nlargest if self.largest else heapq.nsmallest)(self.size, records, key=self.function)

    def apply(self, source: Stream, index: int, task: Workspace) -> Stream:
        return Records([self.among(source)])


class Take(NamedTuple):
    size: int

    def apply(self, source: Stream, index: int, task: Workspace) -> Stream:
        return Records(itertools.islice(source, self.size))
