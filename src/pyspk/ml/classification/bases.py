"""The abstract classifiers, which programs import from this package."""

from pyspk.ml.prediction import (
    ClassificationModel,
    Classifier,
    ProbabilisticClassificationModel,
    ProbabilisticClassifier,
)

__all__ = ["ClassificationModel", "Classifier", "ProbabilisticClassificationModel", "ProbabilisticClassifier"]
