"""What the stages of these models share."""

import functools
import uuid
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self, TypeVar

from pyspk.errors import BadRowError
from pyspk.ml.algorithms.linear.margins import Penalty
from pyspk.ml.algorithms.optimization.quasi_newton import Stopping
from pyspk.ml.data.arrays import VECTOR
from pyspk.ml.data.blocks import Instances
from pyspk.ml.linalg import DenseVector, Vector
from pyspk.ml.param import shared
from pyspk.ml.param.params import Params
from pyspk.ml.persistence import Folder
from pyspk.ml.stage.declared import Stage
from pyspk.ml.stage.prediction import Scorer, SupervisedModel
from pyspk.sql import types as t

if TYPE_CHECKING:
    from pyspk.sql.api.dataframe import DataFrame

P = TypeVar("P", bound=Params)


class Iterative(Stage, shared.HasMaxIter, shared.HasTol):
    _defaults = {"maxIter": 100, "tol": 1e-6}

    def _stopping(self) -> Stopping:
        return Stopping(self.getOrDefault("maxIter"), self.getOrDefault("tol"))


class Penalized(Iterative, shared.HasRegParam, shared.HasFitIntercept, shared.HasWeightCol):
    _defaults = {"regParam": 0.0}


class Standardized(Penalized, shared.HasStandardization, shared.HasAggregationDepth, shared.HasMaxBlockSizeInMB):
    def _penalty(self) -> Penalty:
        share = self.getOrDefault("elasticNetParam") if self.hasParam("elasticNetParam") else 0.0
        return Penalty(self.getOrDefault("regParam"), share, self.getOrDefault("standardization"))


def refuse_labels(examples: Instances, wanted: str) -> BadRowError:
    assert examples.label is not None
    return BadRowError.of(
        "ML_INVALID_LABEL",
        f"The labels in the column {examples.label.text} have to be {wanted}, and they go from "
        f"{examples.summary.least_label} to {examples.summary.most_label}.",
    )


def unused_name(start: str) -> str:
    return f"{start}_{uuid.uuid4()}"


def with_columns(model: P, names: Sequence[str]) -> P:
    """A copy that makes the columns of these parameters, even those that were turned off."""
    twin = model.copy()
    return twin._set(**{name: unused_name(name.removesuffix("Col")) for name in names if not twin.getOrDefault(name)})


def _linear(coefficients: Any, intercept: float, matrix: Any) -> Any:
    return matrix @ coefficients + intercept


class LinearModel(SupervisedModel):
    def __init__(self, coefficients: Vector | None = None, intercept: float = 0.0) -> None:
        super().__init__()
        self.coefficients = DenseVector([]) if coefficients is None else coefficients
        self.intercept, self.numFeatures = float(intercept), len(self.coefficients)

    def _margin(self) -> Scorer:
        return functools.partial(_linear, self.coefficients.toArray(), self.intercept)

    def _save(self, folder: Folder) -> None:
        folder.write_row(intercept=(t.DOUBLE, self.intercept), coefficients=(VECTOR, self.coefficients))

    @classmethod
    def _load(cls, folder: Folder) -> Self:
        row = folder.read_row()
        return cls(row.coefficients, row.intercept)

    def __repr__(self) -> str:
        return f"{type(self).__name__}: uid={self.uid}, numFeatures={self.numFeatures}"


class ScaledModel(LinearModel):
    def __init__(self, coefficients: Vector | None = None, intercept: float = 0.0, scale: float = 1.0) -> None:
        super().__init__(coefficients, intercept)
        self.scale = float(scale)

    @classmethod
    def _load(cls, folder: Folder) -> Self:
        row = folder.read_row()
        return cls(row.coefficients, row.intercept, row.asDict().get("scale", 1.0))


def require_frame(dataset: "DataFrame") -> None:
    from pyspk.sql.api.dataframe import DataFrame

    if not isinstance(dataset, DataFrame):
        raise TypeError(f"the dataset has to be a DataFrame, not a {type(dataset).__name__}")
