"""Choosing an estimator's parameters by how its models do on rows that they were not fitted on."""

from pyspk.lazy import exports

__all__, __getattr__ = exports(
    __name__,
    {
        "grid": ["ParamGridBuilder"],
        "validators": ["CrossValidator", "CrossValidatorModel", "TrainValidationSplit", "TrainValidationSplitModel"],
    },
)
