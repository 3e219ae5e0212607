"""The directions in which the data varies most."""

from typing import Any

import numpy as np

from pyspk.errors import IllegalArgumentException
from pyspk.ml.algorithms.stat import moments
from pyspk.ml.data import training
from pyspk.ml.data.blocks import BlockRDD


def principal_components(matrices: BlockRDD[Any], k: int, name: str) -> tuple[Any, Any]:
    """As columns, and each one's share of the variance."""
    covariance = training.finite(moments.scatter(matrices).covariance, name)
    if k > len(covariance):
        raise IllegalArgumentException(f"k is {k}, and the column {name} has only {len(covariance)} features.")
    directions, variances, _ = np.linalg.svd(covariance)  # as in Spark; the signs depend on LAPACK's version
    with np.errstate(invalid="ignore"):
        return directions[:, :k], variances[:k] / variances.sum()
