"""The abstract regressors, which programs import from this package."""

from pyspk.ml.prediction import RegressionModel, Regressor

__all__ = ["RegressionModel", "Regressor"]
