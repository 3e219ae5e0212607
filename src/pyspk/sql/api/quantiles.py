"""Approximate quantiles in bounded memory: Greenwald and Khanna's summary, kept so that it gives Spark's values."""

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from pyspk.api.rdd import RDD
from pyspk.sql.execution.errors import unwrapping_errors

WAITING_VALUES = 50_000  # of one column, before they join its summary
MOST_WAITING_VALUES = 1 << 23  # of all the columns
COMPRESSED_FROM = 10_000
MERGED_IN_DRIVER = 64


class Summary(NamedTuple):
    """Some of the values, in order. A value's rank is the sum of the gaps up to it, or up to its slack more."""

    values: Any = np.empty(0)
    gaps: Any = np.empty(0, np.int64)
    slacks: Any = np.empty(0, np.int64)

    @property
    def seen(self) -> int:
        return int(self.gaps.sum())

    def _among(self, other: "Summary", side: Any) -> "Summary":
        places = np.searchsorted(self.values, other.values, side)
        return Summary(*(np.insert(ours, places, theirs) for ours, theirs in zip(self, other)))

    def with_values(self, values: Any, error: float) -> "Summary":
        if not len(values := np.sort(values)):
            return self
        slacks = (2 * error * (self.seen + np.arange(1, len(values) + 1))).astype(np.int64)
        if not len(self.values) or values[0] < self.values[0]:
            slacks[0] = 0
        if not len(self.values) or values[-1] >= self.values[-1]:
            slacks[-1] = 0
        return self._among(Summary(values, np.ones(len(values), np.int64), slacks), "right")

    def compressed(self, error: float) -> "Summary":
        """From the top down, a value takes in those below it while its rank stays sure enough. The least is kept."""
        widest = math.ceil(2 * error * self.seen) - 1
        if widest < 2 or len(self.values) < 3:
            return self
        ranks = self.gaps.cumsum()
        below = np.searchsorted(ranks, ranks + self.slacks - widest)
        kept = [len(ranks) - 1]
        while kept[-1]:
            kept.append(min(below[kept[-1]], kept[-1] - 1))
        kept.reverse()
        return Summary(self.values[kept], np.diff(ranks[kept], prepend=0), self.slacks[kept])

    def _unsure_by(self, other: "Summary", side: Any, error: float) -> "Summary":
        places = np.searchsorted(other.values, self.values, side)
        is_inside = (places > 0) & (places < len(other.values))
        return self._replace(slacks=self.slacks + is_inside * int(2 * error * other.seen))

    def merged(self, other: "Summary", error: float) -> "Summary":
        ours, theirs = self.compressed(error), other.compressed(error)
        if not len(ours.values) or not len(theirs.values):
            return ours if len(ours.values) else theirs
        both = ours._unsure_by(theirs, "right", error)._among(theirs._unsure_by(ours, "left", error), "left")
        return both.compressed(error)

    def at(self, shares: Sequence[float], error: float) -> list[float]:
        """The first value that is sure to be near enough each share's rank. Nothing if there are no values."""
        if not len(self.values):
            return []
        ranks, leeway = self.gaps.cumsum(), (self.gaps + self.slacks).max() // 2

        def place(share: float) -> int:
            if share <= error or share >= 1 - error:
                return 0 if share <= error else -1
            wanted = math.ceil(share * ranks[-1])
            near = range(np.searchsorted(ranks, wanted - leeway), np.searchsorted(ranks, wanted + leeway, "right"))
            return next((at for at in near if ranks[at] + self.slacks[at] - leeway <= wanted), -1)

        return [float(self.values[place(share)]) for share in shares]


class _Collector:
    def __init__(self, room: float, error: float) -> None:
        self._room, self._error = room, error
        self._summary, self._waiting, self._held = Summary(), [np.empty(0)], 0

    def add(self, numbers: Any) -> None:
        numbers = numbers[~np.isnan(numbers)]
        while self._held + len(numbers) >= self._room:
            taken, numbers = np.split(numbers, [int(self._room) - self._held])
            self._summary = self._summary.with_values(np.concatenate([*self._waiting, taken]), self._error)
            self._waiting, self._held = [], 0
            if len(self._summary.values) >= COMPRESSED_FROM:
                self._summary = self._summary.compressed(self._error)
        self._waiting.append(numbers)
        self._held += len(numbers)

    def finish(self) -> Summary:
        return self._summary.with_values(np.concatenate(self._waiting), self._error).compressed(self._error)


def _summarised(
    columns_of: Callable[[Any], Iterable[Any]], width: int, error: float, batches: Iterable[Any]
) -> list[list[Summary]]:
    # A summary holds about 1 / error values, and adding far fewer at a time would take quadratic time.
    room = max(min(WAITING_VALUES, MOST_WAITING_VALUES // max(width, 1)), 1 // (2 * error) if error else math.inf)
    collectors = [_Collector(room, error) for _ in range(width)]
    for batch in batches:
        for collector, numbers in zip(collectors, columns_of(batch)):
            collector.add(numbers)
    return [[collector.finish() for collector in collectors]]


def _merged(width: int, error: float, parts: Iterable[list[Summary]]) -> list[list[Summary]]:
    summaries = [Summary()] * width
    for part in parts:
        summaries = [ours.merged(theirs, error) for ours, theirs in zip(summaries, part)]
    return [summaries]


def number_columns(batch: Any) -> list[Any]:
    """Of a batch of doubles, with NaN for null."""
    return [column.to_numpy(zero_copy_only=False) for column in batch.columns]


def quantiles(
    batches: RDD[Any], columns_of: Callable[[Any], Iterable[Any]], width: int, shares: Sequence[float], error: float
) -> list[list[float]]:
    """For each of the `width` arrays that `columns_of` finds in a batch. NaNs do not count."""
    parts = batches.mapPartitions(functools.partial(_summarised, columns_of, width, error))
    if (count := parts.getNumPartitions()) > MERGED_IN_DRIVER:
        parts = parts.repartition(math.isqrt(count)).mapPartitions(functools.partial(_merged, width, error))
    with unwrapping_errors():
        [summaries] = _merged(width, error, parts.collect())
    return [summary.at(shares, error) for summary in summaries]
