import numpy as np
import pytest
from py4j.protocol import Py4JJavaError

from pyspk.errors import IllegalArgumentException
from pyspk.ml import Pipeline
from pyspk.ml.feature import (
    IDF,
    CountVectorizer,
    HashingTF,
    RFormula,
    StringIndexer,
    Tokenizer,
    VectorIndexer,
    Word2Vec,
)
from pyspk.ml.linalg import Vectors

TOPICS = "abcd"


@pytest.fixture(scope="module")
def lines():
    """Each keeps to the ten words of one topic."""
    draw = np.random.default_rng(0)
    return [" ".join(f"{topic}{n}" for n in draw.integers(10, size=8)) for topic in draw.choice([*TOPICS], 2000)]


def tokenized(spark, lines, partitions):
    frame = spark.createDataFrame([(line,) for line in lines], "line string").repartition(partitions)
    return Tokenizer(inputCol="line", outputCol="words").transform(frame)


@pytest.mark.parametrize("partitions", [1, 3])
def test_word2vec_puts_the_words_of_a_topic_together(spark, lines, partitions):
    words = tokenized(spark, lines, 2)
    learner = Word2Vec(inputCol="words", outputCol="v", vectorSize=10, maxIter=2, numPartitions=partitions, seed=1)
    model = learner.fit(words)
    for topic in TOPICS:
        assert {word[0] for word, _ in model.findSynonymsArray(f"{topic}0", 9)} == {topic}
    vectors = dict(model.getVectors().collect())
    assert vectors == dict(learner.fit(words).getVectors().collect())
    row = model.transform(spark.createDataFrame([(["a0", "b1", "unknown"],)], ["words"])).first()
    assert row.v.toArray() == pytest.approx((vectors["a0"] + vectors["b1"]).toArray() / 3)


@pytest.mark.parametrize("partitions", [1, 5])
def test_tf_idf_is_the_closed_form(spark, lines, partitions):
    words, hashing = tokenized(spark, lines, partitions), HashingTF(inputCol="words", outputCol="tf")
    counting = CountVectorizer(inputCol="words", outputCol="tf").fit(words)
    for counter, place in ((hashing, hashing.indexOf), (counting, counting.vocabulary.index)):
        row = Pipeline(stages=[counter, IDF(inputCol="tf", outputCol="v")]).fit(words).transform(words).first()
        for word in row.words:
            documents = sum(word in line for line in lines)
            assert row.v[place(word)] == pytest.approx(row.words.count(word) * np.log(2001 / (documents + 1)))


def test_categories_are_found_across_partitions_of_which_some_are_empty(spark):
    rows = [(str(n % 3 // 2), Vectors.sparse(1 << 12, {0: n, 7: -(n % 2)})) for n in range(6)]
    frame = spark.createDataFrame(rows, ["s", "v"]).repartition(8)
    assert StringIndexer(inputCol="s").fit(frame).labels == ["0", "1"]
    maps = VectorIndexer(inputCol="v", maxCategories=3).fit(frame).categoryMaps
    assert (0 in maps, maps[1], maps[7]) == (False, {0.0: 0}, {0.0: 0, -1.0: 1})


@pytest.mark.parametrize("learner", [CountVectorizer, Word2Vec])
def test_a_null_document_names_its_column(spark, learner):
    with pytest.raises(Py4JJavaError, match="column tokens holds a null"):
        learner(inputCol="tokens").fit(spark.createDataFrame([(["a"],), (None,)], "tokens array<string>"))


@pytest.mark.parametrize(
    "terms", ["(" * 500 + "a" + ")" * 500, "*".join(f"x{n}" for n in range(40))], ids=["deep", "wide"]
)
def test_a_formula_past_the_limits_is_refused(spark, terms):
    with pytest.raises(IllegalArgumentException, match="more than"):
        RFormula(formula=f"id ~ {terms}").fit(spark.range(1))
