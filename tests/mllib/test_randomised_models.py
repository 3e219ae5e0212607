"""The learners that draw at random have to find what the data was made from, and keep it when saved."""

import numpy as np
import pytest

from pyspk.errors import IllegalArgumentException, NotSupportedError
from pyspk.mllib import clustering
from pyspk.mllib.feature import Word2Vec
from pyspk.mllib.random import RandomRDDs
from pyspk.mllib.recommendation import ALS, Rating
from pyspk.mllib.regression import LabeledPoint, LinearRegressionWithSGD
from pyspk.mllib.stat import KernelDensity


@pytest.fixture
def reloaded(sc, tmp_path):
    def saved_and_loaded(model):
        model.save(sc, str(tmp_path / "model"))
        return type(model).load(sc, str(tmp_path / "model"))

    return saved_and_loaded


@pytest.mark.parametrize("learner", [clustering.KMeans, clustering.BisectingKMeans, clustering.GaussianMixture])
def test_two_clouds_are_told_apart(sc, reloaded, learner):
    points = sc.parallelize(list(np.random.default_rng(0).normal(size=(40, 2)) + np.repeat([[0], [20]], 20, 0)), 3)
    model = learner.train(points, 2, seed=1)
    found = (reloaded(model) if hasattr(model, "save") else model).predict(points).collect()
    assert found == [found[0]] * 20 + [1 - found[0]] * 20
    assert model.predict([0, 0]) == found[0]


def test_ratings_of_rank_one_are_recovered(sc, reloaded):
    ratings = sc.parallelize([Rating(user, item, user * item) for user in (1, 2, 3) for item in (1, 2, 4)], 2)
    model = reloaded(ALS.train(ratings, 1, 10, 0.001, seed=2))
    assert model.predict(2, 4) == pytest.approx(8, abs=0.1)
    assert model.predictAll(sc.parallelize([(3, 2), (9, 1)])).collect() == [(3, 2, pytest.approx(6, abs=0.1))]
    assert [each.product for each in model.recommendProducts(1, 2)] == [4, 2]
    assert model.recommendUsersForProducts(1).mapValues(lambda best: best[0][:2]).collectAsMap()[2] == (3, 2)
    assert model.userFeatures().mapValues(len).collect() == [(1, 1), (2, 1), (3, 1)]
    with pytest.raises(IllegalArgumentException, match="no user 9"):
        model.predict(9, 1)


@pytest.mark.parametrize("optimizer", ["em", "online"])
def test_topics_are_kept(sc, reloaded, optimizer):
    documents = sc.parallelize(list(enumerate([[9, 9, 0, 0], [0, 0, 9, 9]] * 20)))
    model = clustering.LDA.train(documents, 2, 5, seed=1, optimizer=optimizer)
    assert reloaded(model).topicsMatrix() == pytest.approx(model.topicsMatrix())
    assert [sum(weights) for _, weights in model.describeTopics()] == pytest.approx([1, 1])


def test_word_vectors_are_kept(sc, reloaded):
    model = Word2Vec().setVectorSize(4).setSeed(1).fit(sc.parallelize([["a", "b", "c"]] * 20))
    assert reloaded(model).transform("a") == model.transform("a")
    assert {word for word, _ in model.findSynonyms("a", 5)} == {"b", "c"}


def test_descent_on_samples_finds_the_line(sc):
    points = sc.parallelize([LabeledPoint(3 * x, [x]) for x in np.linspace(-1, 1, 50)], 2)
    assert LinearRegressionWithSGD.train(points, 40, 2.0, 0.5).weights[0] == pytest.approx(3, abs=0.05)


def test_the_density_of_draws_is_their_law(sc):
    density = KernelDensity()
    density.setSample(RandomRDDs.exponentialRDD(sc, 2.0, 20_000, seed=1))
    density.setBandwidth(0.1)
    assert density.estimate([1.0, 3.0]) == pytest.approx(np.exp([-0.5, -1.5]) / 2, abs=0.02)


def test_streaming_is_refused():
    with pytest.raises(NotSupportedError, match="streaming"):
        clustering.StreamingKMeans()
