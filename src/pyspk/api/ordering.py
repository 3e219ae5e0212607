"""Chooses the bounds of a sort's partitions from a sample of its keys."""

import functools
import itertools
from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

from pyspk._native.column import int_range
from pyspk._native.stream import Stream
from pyspk.plan.partitioners import KeyFunction
from pyspk.plan.steps import Summarize

Sample = tuple[int, list[Any]]  # keys, and how many records each stands for

KEYS_PER_PARTITION = 100  # of the output
MIN_KEYS = 20  # from each partition of the input


def sampler(inputs: int, outputs: int) -> Summarize:
    return Summarize(functools.partial(_sample, max(MIN_KEYS, KEYS_PER_PARTITION * outputs // max(inputs, 1))))


def _sample(wanted: int, keys: Stream) -> Sample:
    """Every key at a stride that doubles whenever there are too many."""
    sample: list[Any] = []
    stride, seen = 1, 0
    for batch in keys.batches():
        while seen + len(batch) > 2 * wanted * stride:
            sample, stride = sample[::2], 2 * stride
        rows = range(-seen % stride, len(batch), stride)
        sample += batch.take(int_range(rows.start, len(rows), stride)).tolist()
        seen += len(batch)
    return stride, sample


def last_keys(samples: Sequence[Sample], partitions: int, keyfunc: KeyFunction | None) -> list[Any]:
    """The greatest key of each partition but the last."""
    weighted = [(key, stride) for stride, keys in samples for key in keys]
    weighted.sort(key=lambda entry: keyfunc(entry[0]) if keyfunc else entry[0])
    ranks = list(itertools.accumulate(stride for _, stride in weighted))
    return [weighted[bisect_left(ranks, ranks[-1] * part / partitions)][0] for part in range(1, partitions)]
