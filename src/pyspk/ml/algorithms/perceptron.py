"""A network of sigmoid layers. Its weights are one array: each layer's matrix, input by input, and then its biases."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from pyspk.ml.algorithms.linear import losses
from pyspk.ml.data.blocks import Block, BlockRDD

FIRST_WEIGHT_RANGE = 2.4


def _sizes(layers: Sequence[int]) -> list[int]:
    return [(inputs + 1) * outputs for inputs, outputs in itertools.pairwise(layers)]


def weight_count(layers: Sequence[int]) -> int:
    return sum(_sizes(layers))


def first_weights(layers: Sequence[int], uniform: Any) -> Any:
    """From a number between 0 and 1 for each."""
    return (2 * uniform - 1) * np.repeat([FIRST_WEIGHT_RANGE / math.sqrt(each) for each in layers[:-1]], _sizes(layers))


def _matrices(layers: Sequence[int], weights: Any) -> list[Any]:
    """The last row of each is its biases."""
    parts = np.split(weights, np.cumsum(_sizes(layers))[:-1])
    return [part.reshape(-1, outputs) for part, outputs in zip(parts, layers[1:])]


def _activations(matrices: Sequence[Any], features: Any) -> list[Any]:
    found = [features]
    for depth, matrix in enumerate(matrices, 1):
        sums = found[-1] @ matrix[:-1] + matrix[-1]
        found.append(sums if depth == len(matrices) else losses.sigmoid(sums))
    return found


def scores(layers: Sequence[int], weights: Any, features: Any) -> Any:
    return _activations(_matrices(layers, weights), features)[-1]


def _stack_shares(rows: int, stack: int) -> Any:
    """Spark averages over stacks of rows, in which a short last stack counts as much as a full one."""
    full, rest = divmod(rows, stack)
    return np.repeat([1 / stack, 1 / max(rest, 1)], [full * stack, rest])


def _block_sums(layers: Sequence[int], stack: int, weights: Any, block: Block) -> tuple[Any, ...]:
    matrices, shares = _matrices(layers, weights), _stack_shares(len(block.label), stack)
    *inputs, outputs = _activations(matrices, block.features)
    value, slopes = losses.multinomial(block._replace(weight=shares), np.ascontiguousarray(outputs.T))
    slopes, gradients = slopes.T, []
    for depth in reversed(range(len(matrices))):
        gradients += [slopes.sum(axis=0), (inputs[depth].T @ slopes).ravel()]
        if depth:
            slopes = slopes @ matrices[depth][:-1].T * inputs[depth] * (1 - inputs[depth])
    return shares.sum(), value, np.concatenate(gradients[::-1])


def objective(blocks: BlockRDD[Block], layers: Sequence[int], stack: int, weights: Any) -> tuple[float, Any]:
    stacks, value, gradient = blocks.sum(functools.partial(_block_sums, layers, stack, weights))
    return value / stacks, gradient / stacks
