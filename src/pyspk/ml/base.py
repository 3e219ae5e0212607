"""The kinds of stage, which users subclass too."""

import abc
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

from pyspk.ml.param.params import ParamMap, Params
from pyspk.ml.param.shared import HasFeaturesCol, HasInputCol, HasLabelCol, HasOutputCol, HasPredictionCol
from pyspk.sql import types as t

if TYPE_CHECKING:
    from pyspk.sql.api.dataframe import DataFrame

M = TypeVar("M", bound="Transformer")
T = TypeVar("T")
P = TypeVar("P", bound=Params)


def _with(stage: P, params: ParamMap | None) -> P:
    if not isinstance(params, dict | None):
        raise TypeError(f"params is a dict from parameters to values, not a {type(params).__name__}")
    return stage.copy(params) if params else stage


class Transformer(Params, abc.ABC):
    def transform(self, dataset: "DataFrame", params: ParamMap | None = None) -> "DataFrame":
        return _with(self, params)._transform(dataset)

    @abc.abstractmethod
    def _transform(self, dataset: "DataFrame") -> "DataFrame": ...


class Model(Transformer):
    """What an estimator makes."""


class _Fits(Generic[M]):
    """Several threads may take models from it, and each fits the one that it takes."""

    def __init__(self, fit: Callable[[int], M], count: int) -> None:
        self._fit, self._indices, self._lock = fit, iter(range(count)), threading.Lock()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> tuple[int, M]:
        with self._lock:
            index = next(self._indices)
        return index, self._fit(index)


class Estimator(Params, Generic[M], abc.ABC):
    def fit(self, dataset: "DataFrame", params: ParamMap | Sequence[ParamMap] | None = None) -> Any:
        """With a list of maps it gives a list of models."""
        if isinstance(params, Sequence):
            models = dict(self.fitMultiple(dataset, params))
            return [models[index] for index in range(len(params))]
        return _with(self, params)._fit(dataset)

    def fitMultiple(self, dataset: "DataFrame", paramMaps: Sequence[ParamMap]) -> Iterator[tuple[int, M]]:
        estimator = self.copy()
        return _Fits(lambda index: estimator.fit(dataset, paramMaps[index]), len(paramMaps))

    @abc.abstractmethod
    def _fit(self, dataset: "DataFrame") -> M: ...


class Evaluator(Params, abc.ABC):
    def evaluate(self, dataset: "DataFrame", params: ParamMap | None = None) -> float:
        return _with(self, params)._evaluate(dataset)

    @abc.abstractmethod
    def _evaluate(self, dataset: "DataFrame") -> float: ...

    def isLargerBetter(self) -> bool:
        return True


class UnaryTransformer(HasInputCol, HasOutputCol, Transformer):
    """Adds a column with a Python function of another."""

    def setInputCol(self, value: str) -> Self:
        return self._set(inputCol=value)

    def setOutputCol(self, value: str) -> Self:
        return self._set(outputCol=value)

    @abc.abstractmethod
    def createTransformFunc(self) -> Callable[..., Any]: ...

    @abc.abstractmethod
    def outputDataType(self) -> t.DataType: ...

    @abc.abstractmethod
    def validateInputType(self, inputType: t.DataType) -> None: ...

    def transformSchema(self, schema: t.StructType) -> t.StructType:
        self.validateInputType(schema[self.getOrDefault("inputCol")].dataType)
        if (output := self.getOrDefault("outputCol")) in schema.names:
            raise ValueError(f"Output column {output} already exists.")
        return t.StructType([*schema, t.StructField(output, self.outputDataType(), False)])

    def _transform(self, dataset: "DataFrame") -> "DataFrame":
        from pyspk.sql.api.udf import udf

        self.transformSchema(dataset.schema)
        function = udf(self.createTransformFunc(), self.outputDataType())
        return dataset.withColumn(self.getOrDefault("outputCol"), function(dataset[self.getOrDefault("inputCol")]))


class _PredictorParams(HasLabelCol, HasFeaturesCol, HasPredictionCol):
    def setLabelCol(self, value: str) -> Self:
        return self._set(labelCol=value)

    def setFeaturesCol(self, value: str) -> Self:
        return self._set(featuresCol=value)

    def setPredictionCol(self, value: str) -> Self:
        return self._set(predictionCol=value)


class Predictor(Estimator[M], _PredictorParams):
    """An estimator of labels from features."""


class PredictionModel(Model, _PredictorParams, Generic[T]):
    @abc.abstractmethod
    def predict(self, value: T) -> float: ...
