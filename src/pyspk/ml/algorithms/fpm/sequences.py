"""Frequent sequences of sets by PrefixSpan (Pei and others, 2001).

Each frequent item gets the rest of each sequence from where it first occurs, and finds the patterns that it begins.
"""

import functools
import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from pyspk.api.rdd import RDD
from pyspk.ml.algorithms.fpm import items
from pyspk.ml.data.blocks import BlockRDD
from pyspk.runtime.broadcast import Broadcast
from pyspk.sql.types import DataType

Sets = tuple[
    tuple[int, ...], ...
]  # a sequence or a pattern, with each set in order of rank; as in Spark, items may repeat
Match = tuple[Sets, list[int]]  # a sequence, and those of its sets at which the pattern can end


def _census(sequences: Any) -> items.Census:
    owners, sets = items.owners_of(sequences)
    within, flat = items.owners_of(sets)
    return items.census(len(sequences), owners[within], flat)


def census(sequences: BlockRDD[Any], item_type: DataType) -> items.Census:
    """Of Arrow arrays of lists of lists."""
    return items.whole_census(sequences, _census, item_type)


def _ranked(known: Any, sequences: Any) -> Iterator[Sets]:
    owners, sets = items.owners_of(sequences)
    within, flat = items.owners_of(sets)
    ranks = items.ranks_of(flat, known)
    within, ranks = within[ranks >= 0], ranks[ranks >= 0]
    ordered = iter(ranks[np.lexsort((ranks, within))].tolist())
    ranked = (tuple(itertools.islice(ordered, size)) for size in np.bincount(within, minlength=len(sets)).tolist())
    for count in np.bincount(owners).tolist():
        yield tuple(filter(None, itertools.islice(ranked, count)))


def _rests(known: Broadcast[Any], sequences: Any) -> Iterator[tuple[int, Sets]]:
    for sequence in _ranked(known.value, sequences):
        firsts = {item: at for at in reversed(range(len(sequence))) for item in sequence[at]}
        yield from ((item, sequence[at:]) for item, at in firsts.items())


def _extensions(last: tuple[int, ...], matches: list[Match]) -> dict[tuple[bool, int], list[Match]]:
    """By whether an item joins the pattern's last set, which is given, and by the item."""
    found, repeats = defaultdict(list), last.count(last[-1])
    for sequence, ends in matches:
        places = defaultdict(list)
        for at in ends:
            for item in set(sequence[at][sequence[at].index(last[-1]) + repeats :]):
                places[True, item].append(at)
        for at in range(ends[0] + 1, len(sequence)):
            for item in set(sequence[at]):
                places[False, item].append(at)
        for extension, new_ends in places.items():
            found[extension].append((sequence, new_ends))
    return found


def _patterns_from(first: int, rests: Iterable[Sets], least: int, longest: int) -> Iterator[tuple[Sets, int]]:
    matches = [(rest, [at for at, each in enumerate(rest) if first in each]) for rest in rests]
    pending: list[tuple[Sets, list[Match]]] = [(((first,),), matches)]
    while pending:
        pattern, matches = pending.pop()
        yield pattern, len(matches)
        if sum(map(len, pattern)) < longest:
            pending += [
                ((*pattern[:-1], (*pattern[-1], item)) if joins else (*pattern, (item,)), narrowed)
                for (joins, item), narrowed in _extensions(pattern[-1], matches).items()
                if len(narrowed) >= least
            ]


def _mined(known: Broadcast[Any], least: int, longest: int, groups: Iterable[Any]) -> Iterator[Any]:
    found = (each for first, rests in groups for each in _patterns_from(first, rests, least, longest))
    for patterns, counts in items.in_batches(found):
        sets = items.named(known.value, list(itertools.chain.from_iterable(patterns)))
        yield items.nested(patterns, sets), counts


def frequent_sequences(sequences: BlockRDD[Any], frequent: Any, least: int, longest: int) -> RDD[Any]:
    """Pieces of an Arrow array of patterns, which have at most `longest` items, and their counts."""
    known = sequences.rdd.context.broadcast(frequent)
    groups = sequences.rdd.flatMap(functools.partial(_rests, known)).groupByKey()
    return groups.mapPartitions(functools.partial(_mined, known, least, longest))
