"""Learns words' vectors. In each pass every partition trains a copy, and the rows that they changed are averaged."""

import functools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from pyspk._native.java_random import XorShift
from pyspk._native.ml.skip_gram import LANES, Trainer, randomize
from pyspk.errors import IllegalArgumentException
from pyspk.ml.data import arrays, columns, training
from pyspk.ml.data.blocks import BlockRDD
from pyspk.ml.feature.count_vectorizer import word_counts
from pyspk.ml.feature.words import kept_starts
from pyspk.sql.api import functions as F

if TYPE_CHECKING:
    from pyspk.sql.api.dataframe import DataFrame


MOST_NUMBERS = 2**31 - 1


class Options(NamedTuple):
    vectorSize: int
    minCount: int
    numPartitions: int
    stepSize: float
    maxIter: int
    seed: int
    windowSize: int
    maxSentenceLength: int


def word_vectors(documents: "DataFrame", options: Options) -> tuple[list[str], Any]:
    """The vocabulary of the column `words`, and a matrix with a row for each of it."""
    words, counts = _vocabulary(documents, options)
    parts = options.numPartitions
    documents = documents.repartition(parts) if parts > 1 else documents.coalesce(1)
    weights, tree = _first_weights(len(words), options), _huffman_tree(counts.tolist())
    number = functools.partial(_sentences, words, options.maxSentenceLength)
    with training.batches(documents, columns.find(documents, "words")).map(number) as sentences:
        decay = sentences.rdd.getNumPartitions() / (options.maxIter * int(counts.sum()) + 1)
        for iteration in range(options.maxIter):
            shared = sentences.rdd.context.broadcast((weights, *tree))
            train = functools.partial(_trained, shared, options, iteration, decay)
            _average_into(weights, BlockRDD(sentences.rdd.mapPartitionsWithIndex(train)).each_partition(list))
            shared.destroy()
    return words.to_pylist(), weights[: len(words), : options.vectorSize].copy()


def _vocabulary(documents: "DataFrame", options: Options) -> tuple[Any, Any]:
    """The commonest first."""
    frequent = word_counts(documents).where(F.col("count") >= options.minCount)
    table = frequent.orderBy(F.desc("count"), "word").toArrow()
    if not len(table):
        raise IllegalArgumentException(f"No word occurs {options.minCount} times. Lower minCount.")
    if len(table) * options.vectorSize >= MOST_NUMBERS:
        raise IllegalArgumentException(f"{len(table)} words are too many. Raise minCount, or lower vectorSize.")
    return table["word"].combine_chunks(), table["count"].to_numpy()


def _first_weights(count: int, options: Options) -> Any:
    """Small for the words, and zero for the tree's inner nodes and for the padding of rows."""
    size = options.vectorSize
    weights = np.zeros((2 * count - 1, size + -size % LANES), np.float32)
    randomize(weights[:count, :size], XorShift(options.seed).state)
    return weights


def _huffman_tree(counts: list[int]) -> tuple[Any, Any]:
    """Each node's parent, and its side of that. The counts descend, and so inner nodes are made in ascending order."""
    size = len(counts)
    totals, parents, sides = [*counts, *[math.inf] * size], [0] * (2 * size - 1), [0] * (2 * size - 1)
    leaf, inner = size - 1, size
    for parent in range(size, 2 * size - 1):
        total = 0.0
        for side in (0, 1):
            if leaf >= 0 and totals[leaf] < totals[inner]:
                child, leaf = leaf, leaf - 1
            else:
                child, inner = inner, inner + 1
            parents[child], sides[child] = parent, side
            total += totals[child]
        totals[parent] = total
    return np.array(parents, np.int32), np.array(sides, np.uint8)


def known_words(vocabulary: Any, starts: Any, words: Any) -> tuple[Any, Any]:
    """Where rows start, and the numbers of their words, without those that the vocabulary lacks."""
    numbers = pc.index_in(words, vocabulary).fill_null(-1).to_numpy()
    return kept_starts(starts, numbers >= 0), numbers[numbers >= 0]


def _sentences(vocabulary: Any, longest: int, batch: Any) -> tuple[Any, Any]:
    starts, numbers = known_words(vocabulary, *arrays.lists_of(batch.column(0)))
    within = np.arange(len(numbers)) - np.repeat(starts[:-1], np.diff(starts))
    return np.append(np.flatnonzero(within % longest == 0), len(numbers)).astype(np.int32), numbers


def _trained(
    shared: Any, options: Options, iteration: int, decay: float, partition: int, blocks: Iterable[tuple[Any, Any]]
) -> Iterator[tuple[Any, Any]]:
    """Which rows changed, and to what."""
    weights, parents, sides = shared.value
    weights, changed = weights.copy(), np.zeros(len(weights), np.uint8)
    state = XorShift(options.seed ^ (partition + 1) << 16 ^ (-iteration - 2) << 8).state  # as Spark seeds it
    share = 1 - iteration / options.maxIter
    trainer = Trainer(weights, changed, parents, sides, options.windowSize, options.stepSize, share, decay, state)
    for block in blocks:
        trainer.learn(*block)
    yield (rows := np.flatnonzero(changed)), weights[rows]


def _average_into(weights: Any, results: Sequence[tuple[Any, Any]]) -> None:
    copies = np.zeros(len(weights), np.float32)
    for rows, _ in results:
        copies[rows] += 1
    weights[copies > 0] = 0
    for rows, changed in results:
        weights[rows] += changed / copies[rows, None]
