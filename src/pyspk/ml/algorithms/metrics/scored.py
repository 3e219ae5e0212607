"""What most measures are taken over: predictions beside labels."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from pyspk.errors import BadRowError
from pyspk.ml.data import arrays, columns, training
from pyspk.ml.data.blocks import BlockRDD
from pyspk.sql.logical.expressions import Expr

if TYPE_CHECKING:
    from pyspk.sql.api.dataframe import DataFrame


class Scored(NamedTuple):
    predicted: Any  # an array, or a matrix if the column holds vectors or arrays
    label: Any
    weight: Any


def _block(names: Sequence[str], batch: Any) -> Scored:
    first = batch.column(0)
    predicted = arrays.to_matrix(first, names[0]) if pa.types.is_nested(first.type) else arrays.numbers(first, names[0])
    weight = training.weights(batch.column(2), names[2]) if len(names) > 2 else np.ones(batch.num_rows)
    return Scored(predicted, arrays.numbers(batch.column(1), names[1]), weight)


def scored(frame: "DataFrame", predicted: Expr, label: str, weight: str | None = None) -> BlockRDD[Scored]:
    """Nulls are refused. NaNs are not: they make a measure NaN."""
    wanted = [predicted, *(columns.number(frame, name) for name in (label, weight) if name)]
    return training.batches(frame, *wanted).map(functools.partial(_block, [column.text for column in wanted]))


def second_entries(block: Scored) -> Scored:
    """Of a vector of scores, that of class 1."""
    if block.predicted.ndim == 1:
        return block
    if block.predicted.shape[1] < 2:
        raise BadRowError.of("ML_VECTOR_SIZE", "A vector of scores needs an entry for each of two classes.")
    return block._replace(predicted=arrays.densified(block.predicted[:, 1:2])[:, 0])


def ratio(above: Any, below: Any) -> float:
    """NaN or an infinity where it divides by zero."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return float(np.float64(above) / below)


def ratios(above: Any, below: Any, otherwise: float = 0.0) -> Any:
    """`otherwise` where it divides by zero."""
    return np.divide(above, below, out=np.full(np.broadcast(above, below).shape, otherwise), where=below != 0)


def f_measure(precision: Any, recall: Any, beta: float = 1.0) -> Any:
    return ratios((1 + beta**2) * precision * recall, beta**2 * precision + recall)
