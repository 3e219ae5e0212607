"""The losses of margins, in the form that `margins.Problem` takes."""

from typing import Any

import numpy as np

from pyspk.ml.data.blocks import Block


@np.errstate(over="ignore")
def sigmoid(margins: Any) -> Any:
    return 1 / (1 + np.exp(-margins))


@np.errstate(invalid="ignore")
def softmax(scores: Any) -> Any:
    """Of each row. An infinite score takes all."""
    highest = scores.max(axis=1, keepdims=True)
    powers = np.exp(np.where(scores == highest, 0.0, scores - highest))
    return powers / powers.sum(axis=1, keepdims=True)


def logistic(block: Block, margins: Any) -> tuple[Any, ...]:
    margin = margins[0]
    positive = np.maximum(margin, 0)
    losses = np.log1p(np.exp(-np.abs(margin))) + (positive - block.label * margin)
    return block.weight @ losses, (sigmoid(margins) - block.label) * block.weight


def multinomial(block: Block, margins: Any) -> tuple[Any, ...]:
    own = block.label.astype(np.intp), np.arange(len(block.label))
    margins = margins - margins.max(axis=0)
    slopes = np.exp(margins)
    totals = slopes.sum(axis=0)
    slopes *= block.weight / totals
    slopes[own] -= block.weight
    return block.weight @ (np.log(totals) - margins[own]), slopes


def hinge(block: Block, margins: Any) -> tuple[Any, ...]:
    sign = 2 * block.label - 1
    shortfall = np.maximum(1 - sign * margins, 0)
    return block.weight @ shortfall[0], (shortfall > 0) * -sign * block.weight


def squared(centre: float, unit: float, block: Block, margins: Any) -> tuple[Any, ...]:
    errors = margins - (block.label - centre) / unit
    slopes = errors * block.weight
    return slopes[0] @ errors[0] / 2, slopes


def huber(epsilon: float, block: Block, margins: Any, scale: float) -> tuple[Any, ...]:
    errors = margins[0] - block.label
    pull = np.clip(errors / scale, -epsilon, epsilon)
    by_scale = block.weight @ (1 - pull**2) / 2
    return scale * by_scale + block.weight @ (pull * errors), (pull * block.weight)[None], by_scale


def weibull(block: Block, margins: Any, log_scale: float) -> tuple[Any, ...]:
    """The label is a time, and the block's other column is 1 where the event was seen then."""
    seen, scale = block.others[0], np.exp(log_scale)
    errors = (np.log(block.label) - margins) / scale
    hazards = np.exp(errors)
    value = (seen * (log_scale - errors) + hazards).sum()
    return value, (seen - hazards) / scale, (seen + (seen - hazards) * errors).sum()
