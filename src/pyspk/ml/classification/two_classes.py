"""From one margin to the scores of two classes."""

from typing import Any

import numpy as np

from pyspk.ml.algorithms.linear.losses import sigmoid
from pyspk.ml.stage.prediction import Scorer


def opposed(margin: Scorer, matrix: Any) -> Any:
    margins = margin(matrix).ravel()
    return np.column_stack([-margins, margins])


def probabilities(raw: Any) -> Any:
    first = sigmoid(raw[:, 0])
    return np.column_stack([first, 1 - first])


def above(threshold: float, raw: Any) -> Any:
    return (raw[:, 1] > threshold).astype(np.float64)
