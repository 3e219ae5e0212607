"""The factorization machine of two classes."""

import functools
from typing import TYPE_CHECKING

from pyspk.ml.algorithms.linear import losses
from pyspk.ml.classification import two_classes
from pyspk.ml.classification.summaries import BinarySummary, HasSummaryMethod, TrainingSummary
from pyspk.ml.stage import factorization
from pyspk.ml.stage.factorization import MachineModel, MachineParams
from pyspk.ml.stage.prediction import ProbabilisticClassificationModel, ProbabilisticClassifier, Scorer

if TYPE_CHECKING:
    from pyspk.sql.api.dataframe import DataFrame


class FMClassificationSummary(BinarySummary):
    pass


class FMClassificationTrainingSummary(FMClassificationSummary, TrainingSummary):
    pass


class FMClassificationModel(
    MachineModel, ProbabilisticClassificationModel, HasSummaryMethod[FMClassificationTrainingSummary]
):
    numClasses = 2

    def _raw_scorer(self) -> Scorer:
        return functools.partial(two_classes.opposed, self._margin())

    def _probability_scorer(self) -> Scorer:
        return losses.sigmoid

    def evaluate(self, dataset: "DataFrame") -> FMClassificationSummary:
        return FMClassificationSummary(self, dataset)

    def __repr__(self) -> str:
        return f"FMClassificationModel: uid={self.uid}, numClasses=2, {self._shape()}"


class FMClassifier(MachineParams, ProbabilisticClassifier[FMClassificationModel]):
    def _learn(self, dataset: "DataFrame") -> FMClassificationModel:
        with self._examples(dataset) as examples:
            self._class_count(examples, most=2)
            parts, history = factorization.fit(self, examples, losses.logistic)
        model = self._copyValues(FMClassificationModel(*parts))
        model._summary = FMClassificationTrainingSummary(model, dataset, history)
        return model
