"""Factorization machines: a linear model, plus a product of factors for each pair of features."""

import functools
from typing import Any, NamedTuple, Self

import numpy as np

from pyspk._native.java_random import JavaRandom
from pyspk.ml.algorithms.linear.margins import Loss
from pyspk.ml.algorithms.optimization import descent
from pyspk.ml.data import arrays, matrices
from pyspk.ml.data.arrays import VECTOR
from pyspk.ml.data.blocks import Block, Instances
from pyspk.ml.linalg import DenseMatrix, DenseVector, Matrix, MatrixUDT, Vector
from pyspk.ml.param import rules, shared
from pyspk.ml.persistence import Folder
from pyspk.ml.stage.linear import Penalized
from pyspk.ml.stage.prediction import Scorer, SupervisedModel
from pyspk.sql import types as t


class Machine(NamedTuple):
    factors: Any  # a row for each feature
    linear: Any
    intercept: float

    @classmethod
    def unpacked(cls, x: Any, width: int) -> Self:
        return cls(x[: -width - 1].reshape(width, -1), x[-width - 1 : -1], float(x[-1]))

    def margins(self, matrix: Any) -> Any:
        pairs = np.square(matrix @ self.factors).sum(axis=1) - (matrix * matrix) @ np.square(self.factors).sum(axis=1)
        return self.intercept + matrix @ self.linear + pairs / 2

    def gradient(self, matrix: Any, slopes: Any) -> Any:
        own = (slopes @ (matrix * matrix))[:, None] * self.factors
        by_factor = matrix.T @ (slopes[:, None] * (matrix @ self.factors)) - own
        return np.concatenate([by_factor.ravel(), slopes @ matrix, [slopes.sum()]])


def squared(block: Block, margins: Any) -> tuple[Any, ...]:
    errors = margins - block.label
    return block.weight @ errors[0] ** 2, 2 * errors * block.weight


def _block_sums(loss: Loss, machine: Machine, block: Block) -> tuple[Any, ...]:
    """As in Spark, the rows' weights count only in the summary."""
    rows = len(block.label)
    value, slopes = loss(block._replace(weight=np.ones(rows)), machine.margins(block.features)[None])
    return rows, value, machine.gradient(block.features, slopes[0])


class MachineParams(Penalized, shared.HasSeed, shared.HasStepSize, shared.HasSolver):
    _defaults = {"stepSize": 1.0, "solver": "adamW"}
    _rules = {"solver": rules.one_of("adamW", "gd")}

    factorSize = rules.whole("How many factors each feature has.", 8, rules.above(0))
    fitLinear = rules.flag("Whether the model has a linear part.", True)
    miniBatchFraction = rules.real("The share of the rows that an iteration sees.", 1.0, rules.FRACTION)
    initStd = rules.real("The deviation of the factors at the start.", 0.01, rules.above(0))


def fit(stage: Any, examples: Instances, loss: Loss) -> tuple[tuple[float, Vector, Matrix], list[float]]:
    """What a model is made of, and the history of the objective."""
    values, width = stage._values, examples.summary.width
    factors = JavaRandom(values.seed).normals(width * values.factorSize) * values.initStd
    is_fitted = np.repeat([True, values.fitLinear, values.fitIntercept], [len(factors), width, 1])

    def objective(x: Any, iteration: int) -> tuple[float, Any] | None:
        block_sums = functools.partial(_block_sums, loss, Machine.unpacked(x, width))
        if (sums := descent.sum_over_batch(examples, values.miniBatchFraction, iteration, block_sums)) is None:
            return None
        rows, value, gradient = sums
        return value / rows + values.regParam * (x @ x) / 2, gradient * is_fitted / rows

    update = (descent.slowing if values.solver == "gd" else descent.adam_w)(values.stepSize, values.regParam)
    x, history = descent.descend(objective, np.append(factors, np.zeros(width + 1)), update, stage._stopping())
    machine = Machine.unpacked(x, width)
    return (machine.intercept, arrays.compact_vector(machine.linear), matrices.compact(machine.factors)), history


class MachineModel(MachineParams, SupervisedModel):
    def __init__(self, intercept: float = 0.0, linear: Vector | None = None, factors: Matrix | None = None) -> None:
        super().__init__()
        self.intercept, self.linear = intercept, DenseVector([]) if linear is None else linear
        self.factors = DenseMatrix(0, 0, []) if factors is None else factors
        self.numFeatures = len(self.linear)

    def _margin(self) -> Scorer:
        return Machine(self.factors.toArray(), self.linear.toArray(), self.intercept).margins

    def _save(self, folder: Folder) -> None:
        folder.write_row(
            intercept=(t.DOUBLE, self.intercept), linear=(VECTOR, self.linear), factors=(MatrixUDT(), self.factors)
        )

    @classmethod
    def _load(cls, folder: Folder) -> Self:
        row = folder.read_row()
        return cls(row.intercept, row.linear, row.factors)

    def _shape(self) -> str:
        values = self._values
        flags = (str(flag).lower() for flag in (values.fitLinear, values.fitIntercept))
        return "numFeatures={}, factorSize={}, fitLinear={}, fitIntercept={}".format(
            self.numFeatures, values.factorSize, *flags
        )
