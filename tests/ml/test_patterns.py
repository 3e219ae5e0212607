import itertools
import random
from collections import Counter

import pytest
from pyspark.ml.fpm import FPGrowth, PrefixSpan

pytestmark = pytest.mark.parametrize("partitions", [1, 7])


def subsets(items):
    return [each for size in range(len(items) + 1) for each in itertools.combinations(sorted(items), size)]


def test_sets_rules_and_predictions_are_those_of_counting_everything(spark, partitions):
    draw = random.Random(0)
    baskets = [draw.sample(range(9), draw.randrange(7)) for _ in range(60)]
    counts = Counter(each for basket in baskets for each in subsets(basket) if each)
    counts = {each: count for each, count in counts.items() if count >= 3}
    frame = spark.createDataFrame([(basket,) for basket in baskets], "items array<int>").repartition(partitions)
    model = FPGrowth(minSupport=0.05, minConfidence=0.7).fit(frame)
    assert sorted((tuple(sorted(items)), count) for items, count in model.freqItemsets.collect()) == sorted(
        counts.items()
    )
    rules = {
        (rest, item)
        for each in counts
        for item in each
        if (rest := tuple(other for other in each if other != item)) and counts[each] / counts[rest] >= 0.7
    }
    assert {(tuple(sorted(row.antecedent)), *row.consequent) for row in model.associationRules.collect()} == rules
    for basket, predicted in model.transform(frame).collect():
        assert sorted(predicted) == sorted({item for rest, item in rules if set(rest) <= set(basket)} - set(basket))


def test_sequences_are_those_of_counting_everything(spark, partitions):
    draw = random.Random(0)
    sequences = [[draw.sample(range(4), draw.randrange(4)) for _ in range(draw.randrange(5))] for _ in range(20)]
    counts = Counter(
        pattern
        for sequence in sequences
        for pattern in {tuple(filter(None, parts)) for parts in itertools.product(*map(subsets, sequence))}
        if 0 < sum(map(len, pattern)) <= 4
    )
    frame = spark.createDataFrame([(each,) for each in sequences], "sequence array<array<int>>").repartition(partitions)
    found = PrefixSpan(minSupport=0.1, maxPatternLength=4).findFrequentSequentialPatterns(frame).collect()
    found = sorted((tuple(tuple(sorted(each)) for each in pattern), count) for pattern, count in found)
    assert found == sorted(each for each in counts.items() if each[1] >= 2)
