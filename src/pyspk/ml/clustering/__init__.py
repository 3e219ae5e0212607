"""Clusters of points, of a graph's vertices, and of documents' terms."""

from pyspk.lazy import exports

__all__, __getattr__ = exports(
    __name__,
    {
        "bisecting": ["BisectingKMeans", "BisectingKMeansModel", "BisectingKMeansSummary"],
        "common": ["ClusteringSummary"],
        "kmeans": ["KMeans", "KMeansModel", "KMeansSummary"],
        "lda": ["DistributedLDAModel", "LDA", "LDAModel", "LocalLDAModel"],
        "mixture": ["GaussianMixture", "GaussianMixtureModel", "GaussianMixtureSummary"],
        "power_iteration": ["PowerIterationClustering"],
    },
)
