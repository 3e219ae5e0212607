"""The abstract regressors, which programs import from this package."""

from pyspk.ml.stage.prediction import RegressionModel, Regressor

__all__ = ["RegressionModel", "Regressor"]
