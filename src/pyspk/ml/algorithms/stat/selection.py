"""Which features to keep, by their tests' p-values."""

from typing import Any

import numpy as np


def chosen(p_values: Any, mode: str, threshold: float) -> Any:
    """The features' indices, from the best where the mode ranks them."""
    count, ranked = len(p_values), np.argsort(p_values, kind="stable")
    if mode in ("fpr", "fwe"):
        return np.flatnonzero(p_values < (threshold if mode == "fpr" else threshold / count))
    if mode == "fdr":
        passing = np.flatnonzero(p_values[ranked] <= threshold * np.arange(1, count + 1) / count)
        return ranked[: passing.max(initial=-1) + 1]
    return ranked[: int(count * threshold if mode == "percentile" else threshold)]
