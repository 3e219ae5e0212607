"""Learning to predict numbers."""

from pyspk.lazy import exports

__all__, __getattr__ = exports(
    __name__,
    {
        "bases": ["RegressionModel", "Regressor"],
        "factorization": ["FMRegressionModel", "FMRegressor"],
        "generalized": ["GeneralizedLinearRegression", "GeneralizedLinearRegressionModel"],
        "generalized_summary": ["GeneralizedLinearRegressionSummary", "GeneralizedLinearRegressionTrainingSummary"],
        "isotonic": ["IsotonicRegression", "IsotonicRegressionModel"],
        "linear": [
            "LinearRegression",
            "LinearRegressionModel",
            "LinearRegressionSummary",
            "LinearRegressionTrainingSummary",
        ],
        "survival": ["AFTSurvivalRegression", "AFTSurvivalRegressionModel"],
        "trees": [
            "DecisionTreeRegressionModel",
            "DecisionTreeRegressor",
            "GBTRegressionModel",
            "GBTRegressor",
            "RandomForestRegressionModel",
            "RandomForestRegressor",
        ],
    },
)
