import numpy as np
import pytest
from pyspark.errors import SparkRuntimeException
from pyspark.ml.clustering import LDA, BisectingKMeans, GaussianMixture, KMeans, PowerIterationClustering
from pyspark.ml.linalg import Vectors
from scipy.special import digamma
from sklearn import cluster, decomposition, metrics, mixture

each_layout = pytest.mark.parametrize("partitions", [1, 7])


def frame(spark, points, partitions=1):
    rows = [(point if hasattr(point, "toArray") else Vectors.dense(point),) for point in points]
    return spark.createDataFrame(rows, ["features"]).repartition(partitions)


def blobs(seed, spread=1.0):
    labels = np.arange(600) % 5
    centres = np.random.default_rng(0).normal(size=(5, 4)) * 10
    return centres[labels] + np.random.default_rng(seed).normal(size=(600, 4)) * spread, labels


def predictions(spark, model, points):
    return [row.prediction for row in model.transform(frame(spark, points)).collect()]


@each_layout
def test_with_as_many_starts_k_means_is_as_good_as_scikit_learn_and_repeats(spark, partitions):
    (points, _), (held_out, _) = blobs(1, 3), blobs(2, 3)
    data = frame(spark, points, partitions).cache()
    first = min((KMeans(k=5, seed=seed).fit(data) for seed in range(5)), key=lambda model: model.summary.trainingCost)
    second = KMeans(k=5, seed=first.getSeed()).fit(frame(spark, points, partitions))
    centres = np.array(first.clusterCenters())
    cost = ((held_out - centres[predictions(spark, first, held_out)]) ** 2).sum()
    assert cost < -1.01 * cluster.KMeans(5, n_init=5, random_state=0).fit(points).score(held_out)
    assert np.array_equal(centres, second.clusterCenters())


@each_layout
@pytest.mark.parametrize("estimator", [KMeans, BisectingKMeans, GaussianMixture])
def test_clusters_far_from_the_origin_are_found(spark, estimator, partitions):
    labels = np.arange(300) % 2
    points = 1e9 + 10 * labels[:, None] + np.random.default_rng(0).normal(size=(300, 2))
    model = estimator(k=2, seed=1).fit(frame(spark, points[:200], partitions))
    assert metrics.adjusted_rand_score(labels[200:], predictions(spark, model, points[200:])) == 1


@pytest.mark.parametrize("measure", ["euclidean", "cosine"])
@pytest.mark.parametrize("estimator", [KMeans, BisectingKMeans])
def test_wide_sparse_vectors_with_empty_partitions(spark, estimator, measure):
    points = [Vectors.sparse(1 << 18, {n % 2: 9, 100 + n: 1}) for n in range(6)]
    model = estimator(k=2, seed=1, distanceMeasure=measure).fit(frame(spark, points, 8))
    assert metrics.adjusted_rand_score([0, 1] * 3, predictions(spark, model, points)) == 1


def test_a_random_start_is_some_of_the_points(spark):
    points, _ = blobs(1)
    centres = KMeans(k=5, maxIter=0, initMode="random").fit(frame(spark, points, 3)).clusterCenters()
    assert len(set(map(tuple, centres)) & set(map(tuple, points))) == 5


@each_layout
def test_with_as_many_starts_a_mixture_reaches_scikit_learns_likelihood(spark, partitions):
    points, _ = blobs(1, 2)
    data = frame(spark, points, partitions).cache()
    models = (GaussianMixture(k=5, seed=seed, tol=1e-5).fit(data) for seed in range(3))
    model = max(models, key=lambda model: model.summary.logLikelihood)
    expected = mixture.GaussianMixture(5, tol=1e-8, n_init=3, random_state=0).fit(points)
    assert model.summary.logLikelihood == pytest.approx(len(points) * expected.score(points), rel=1e-4)
    held_out, _ = blobs(2, 2)
    assert metrics.adjusted_rand_score(expected.predict(held_out), predictions(spark, model, held_out)) > 0.99


def documents(seed):
    random, topics = np.random.default_rng(seed), np.kron(np.eye(3), np.full(8, 1 / 8))
    return np.array([random.multinomial(40, shares @ topics) for shares in random.dirichlet([0.2] * 3, 150)], float)


@each_layout
@pytest.mark.parametrize(
    "given", [{"subsamplingRate": 0.5, "learningOffset": 2}, {"optimizer": "em", "docConcentration": [1.1]}]
)
def test_lda_finds_planted_topics(spark, given, partitions):
    model = LDA(k=3, seed=1, maxIter=40, **given).fit(frame(spark, documents(1), partitions))
    found = sorted(sorted(row.termIndices) for row in model.describeTopics(8).collect())
    assert found == np.arange(24).reshape(3, 8).tolist()


def test_lda_scores_held_out_documents_as_scikit_learn_does(spark):
    model = LDA(k=3, seed=1, subsamplingRate=1, learningOffset=1, optimizeDocConcentration=False)
    model, held_out = model.fit(frame(spark, documents(1), 2)), documents(2)
    peer = decomposition.LatentDirichletAllocation(3, max_iter=1, max_doc_update_iter=1000).fit(held_out)
    peer.components_ = topics = model.topicsMatrix().toArray().T
    peer.exp_dirichlet_component_ = np.exp(digamma(topics) - digamma(topics.sum(axis=1, keepdims=True)))
    assert model.logPerplexity(frame(spark, held_out)) == pytest.approx(np.log(peer.perplexity(held_out)), rel=1e-5)
    found = [row.topicDistribution.toArray() for row in model.transform(frame(spark, held_out)).collect()]
    assert np.allclose(found, peer.transform(held_out), atol=2e-3)


@each_layout
def test_power_iteration_parts_two_cliques(spark, partitions):
    edges = [(a, b) for group in (range(-9, 0), range(20)) for a in group for b in group if a < b]
    graph = spark.createDataFrame([*edges, (-1, 0)], ["src", "dst"]).repartition(partitions)
    found = PowerIterationClustering().assignClusters(graph).collect()
    assert metrics.adjusted_rand_score([row.id < 0 for row in found], [row.cluster for row in found]) == 1


@pytest.mark.parametrize("estimator", [KMeans, BisectingKMeans, GaussianMixture, LDA])
def test_nan_is_refused_by_its_column(spark, estimator):
    with pytest.raises(SparkRuntimeException, match="features holds NaN"):
        estimator().fit(frame(spark, [[1.0], [np.nan]]))
