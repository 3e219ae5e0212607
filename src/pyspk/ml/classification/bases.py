"""The abstract classifiers, which programs import from this package."""

from pyspk.ml.stage.prediction import (
    ClassificationModel,
    Classifier,
    ProbabilisticClassificationModel,
    ProbabilisticClassifier,
)

__all__ = ["ClassificationModel", "Classifier", "ProbabilisticClassificationModel", "ProbabilisticClassifier"]
