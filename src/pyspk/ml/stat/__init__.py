"""Statistics of columns of vectors."""

from pyspk.lazy import exports

__all__, __getattr__ = exports(
    __name__,
    {
        "correlation": ["Correlation"],
        "dependence": ["ChiSquareTest"],
        "distributions": ["KolmogorovSmirnovTest", "MultivariateGaussian"],
        "summarizer": ["Summarizer", "SummaryBuilder"],
    },
)
