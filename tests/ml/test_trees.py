"""Trees against scikit-learn on held-out data, and on the shapes of data that take other paths."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from py4j.protocol import Py4JJavaError
from sklearn import datasets, ensemble, tree

from pyspk.errors import IllegalArgumentException
from pyspk.ml import classification, regression
from pyspk.ml.linalg import Vectors


def frame(spark, vectors, labels, partitions):
    rows = [(vector, float(label)) for vector, label in zip(vectors, labels)]
    return spark.createDataFrame(spark.sparkContext.parallelize(rows, partitions), ["features", "label"])


def predictions(model, data):
    return np.array([row.prediction for row in model.transform(data).select("prediction").collect()])


def nodes(model):
    return model.toDebugString.partition("\n")[2]


@pytest.mark.parametrize(
    ("ours", "theirs", "partitions"),
    [
        (classification.DecisionTreeClassifier, tree.DecisionTreeClassifier(), 1),
        (classification.RandomForestClassifier, ensemble.RandomForestClassifier(20), 11),
        (classification.GBTClassifier, ensemble.GradientBoostingClassifier(n_estimators=20), 1),
        (regression.DecisionTreeRegressor, tree.DecisionTreeRegressor(), 11),
        (regression.RandomForestRegressor, ensemble.RandomForestRegressor(20, max_features=2), 1),
        (regression.GBTRegressor, ensemble.GradientBoostingRegressor(n_estimators=20), 3),
    ],
)
def test_held_out_error_is_near_scikit_learns(spark, ours, theirs, partitions):
    xs, ys = datasets.make_friedman1(3000, 6, noise=0.5, random_state=0)
    ys = ys > np.median(ys) if "Classifier" in ours.__name__ else ys
    train, test = (frame(spark, map(Vectors.dense, xs[at::2]), ys[at::2], partitions) for at in (0, 1))
    found = predictions(ours(maxDepth=4, seed=1).fit(train), test)
    peer = theirs.set_params(max_depth=4, random_state=0).fit(xs[::2], ys[::2]).predict(xs[1::2])
    assert np.mean((found - ys[1::2]) ** 2) < 1.25 * np.mean((peer * 1.0 - ys[1::2]) ** 2)


def test_a_seed_decides_a_forest(spark):
    xs, ys = datasets.make_friedman1(200, 6, random_state=0)
    data = frame(spark, map(Vectors.dense, xs), ys, 3)
    first, again, other = (nodes(regression.RandomForestRegressor(numTrees=3, seed=n).fit(data)) for n in (1, 1, 2))
    assert first == again != other


def test_empty_partitions_change_nothing(spark):
    one, many = (frame(spark, map(Vectors.dense, range(5)), [0, 1, 1, 0, 0], count) for count in (1, 8))
    learner = classification.DecisionTreeClassifier()
    assert nodes(learner.fit(one)) == nodes(learner.fit(many))
    assert predictions(learner.fit(many), many).tolist() == [0, 1, 1, 0, 0]


@pytest.mark.parametrize("learner", [classification.DecisionTreeClassifier, regression.DecisionTreeRegressor])
def test_wide_blocks_that_stay_sparse_give_the_tree_of_small_ones_that_do_not(spark, learner):
    draw, width = np.random.default_rng(0), 1 << 18
    words = [{int(n): 1.0 for n in draw.integers(2, 6000, 8) * 40} for _ in range(2000)]
    signs = draw.integers(-1, 2, (len(words), 2))
    vectors = [
        Vectors.sparse(width, own | {n: float(x) for n, x in enumerate(two) if x}) for own, two in zip(words, signs)
    ]
    labels = (signs[:, 0] < 0) | (signs[:, 1] == 0)
    whole, pieces = (frame(spark, vectors, labels ^ (np.arange(2000) % 20 == 0), count) for count in (1, 8))
    model = learner(maxDepth=4).fit(whole)
    assert nodes(model) == nodes(learner(maxDepth=4).fit(pieces))
    assert np.mean(predictions(model, whole).round() == labels) > 0.99


def test_more_bins_than_a_byte_holds(spark):
    data = frame(spark, map(Vectors.dense, range(600)), np.arange(600) > 500, 2)
    assert "feature 0 <= 500.5" in nodes(classification.DecisionTreeClassifier(maxBins=600).fit(data))


def test_constant_features_give_one_leaf(spark):
    model = regression.GBTRegressor(maxIter=2).fit(frame(spark, [Vectors.dense(0, 3)] * 4, [1, 2, 3, 6], 2))
    assert (model.totalNumNodes, model.predict(Vectors.dense(5, 5)), model.featureImportances.numNonzeros()) == (
        2,
        3,
        0,
    )


def test_a_value_that_is_no_category_is_named(spark):
    marks = {"ml_attr": {"num_attrs": 2, "attrs": {"binary": [{"idx": 1}]}}}
    data = frame(spark, [Vectors.sparse(2, {1: n}) for n in (1, 2)], [0, 1], 1).withMetadata("features", marks)
    with pytest.raises(Py4JJavaError, match=r"Feature 1 of the column features .* holds 2\.0"):
        classification.DecisionTreeClassifier().fit(data)


@pytest.mark.parametrize("change", [{"rightChild": 0}, {"leftChild": 9}, {"impurityStats": []}])
def test_a_damaged_saved_tree_is_refused(spark, tmp_path, change):
    model = regression.DecisionTreeRegressor().fit(frame(spark, map(Vectors.dense, range(2)), range(2), 1))
    model.save(str(tmp_path / "model"))
    table = pq.read_table(file := next(tmp_path.rglob("*.parquet")))
    root, *rest = table.to_pylist()
    pq.write_table(pa.Table.from_pylist([root | change, *rest], table.schema), file)
    with pytest.raises(IllegalArgumentException, match="damaged"):
        type(model).load(str(tmp_path / "model"))
