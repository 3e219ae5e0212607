import numpy as np
import pytest
from pyspark.errors import SparkRuntimeException
from pyspark.ml.recommendation import ALS
from scipy.optimize import nnls

from pyspk.errors import NotSupportedError

RANDOM = np.random.default_rng(0)
TRUE = RANDOM.normal(size=(60, 3)) @ RANDOM.normal(size=(3, 150))
IS_SEEN = RANDOM.random(TRUE.shape) < 0.5


def ratings(spark, chosen, partitions=1):
    rows = [(int(user), int(item), float(TRUE[user, item])) for user, item in np.argwhere(chosen)]
    return spark.createDataFrame(rows, ["user", "item", "rating"]).repartition(partitions)


def factors(frame):
    return np.array([row.features for row in sorted(frame.collect())])


@pytest.mark.parametrize("partitions", [1, 7])
def test_held_out_ratings_are_predicted_and_a_seed_repeats(spark, partitions):
    first, second = (ALS(rank=3, regParam=1e-3, seed=1).fit(ratings(spark, IS_SEEN, partitions)) for _ in range(2))
    errors = [row.prediction - row.rating for row in first.transform(ratings(spark, ~IS_SEEN)).collect()]
    assert np.abs(errors).max() < 0.1
    assert first.userFactors.collect() == second.userFactors.collect()


@pytest.mark.parametrize("nonnegative", [False, True])
@pytest.mark.parametrize("implicit", [False, True])
def test_each_users_factor_solves_its_least_squares(spark, implicit, nonnegative):
    estimator = ALS(rank=6, maxIter=2, regParam=0.02, alpha=3, implicitPrefs=implicit, nonnegative=nonnegative)
    model = estimator.fit(ratings(spark, IS_SEEN, 3))
    items = factors(model.itemFactors)
    for found, given, seen in zip(factors(model.userFactors), TRUE, IS_SEEN):
        liked = seen & (given > 0)
        weights, targets, count = (
            (1 + 3 * abs(given) * seen, liked, liked.sum()) if implicit else (seen, given, seen.sum())
        )
        roots = np.sqrt(weights * 1.0)
        problem = np.vstack([items * roots[:, None], np.sqrt(0.02 * count) * np.eye(6)]), [*roots * targets, *[0] * 6]
        assert np.allclose(found, (nnls if nonnegative else np.linalg.lstsq)(*problem)[0], atol=1e-4)


def test_without_a_penalty_too_few_ratings_are_still_fitted(spark):
    few = ratings(spark, np.eye(5, 5) + np.eye(5, 5, 1))
    assert all(abs(row.prediction - row.rating) < 1e-2 for row in ALS(regParam=0).fit(few).transform(few).collect())


def test_recommendations_are_the_highest_scores(spark):
    model = ALS(rank=3, maxIter=2).fit(ratings(spark, IS_SEEN))
    found = [[each.item for each in row.recommendations] for row in sorted(model.recommendForAllUsers(4).collect())]
    assert found == np.argsort(-factors(model.userFactors) @ factors(model.itemFactors).T)[:, :4].tolist()


def test_bad_ids_and_too_many_factors_are_refused(spark):
    with pytest.raises(SparkRuntimeException, match=r"column item holds 0\.5"):
        ALS().fit(spark.createDataFrame([(1, 0.5, 1)], ["user", "item", "rating"]))
    with pytest.raises(NotSupportedError, match="512 MiB"):
        ALS(rank=1 << 20).fit(ratings(spark, IS_SEEN))
