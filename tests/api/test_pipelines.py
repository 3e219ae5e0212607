"""Random pipelines of transformations, against a model made of plain lists."""

import itertools
import operator
import random
from collections import Counter

import pytest


def grouped(pairs):
    groups = {}
    for key, value in pairs:
        groups.setdefault(key, []).append(value)
    return groups


def joined(left, right, keep_left, keep_right):
    lefts, rights = grouped(left), grouped(right)
    return [
        (key, (a or 0) - 2 * (b or 0))
        for key in lefts | rights
        for a in lefts.get(key, [None] * keep_right)
        for b in rights.get(key, [None] * keep_left)
    ]


def difference(both):
    return (both[0] or 0) - 2 * (both[1] or 0)


def join_step(method, keep_left, keep_right):
    return (
        lambda rdd, other, n: getattr(rdd, method)(other, n).mapValues(difference),
        lambda rows, other: joined(rows, other, keep_left, keep_right),
    )


def rekey(pair):
    return [pair[1] % 5, str(pair[1] % 3), (pair[1] % 2, "é"), None][pair[1] % 4], pair[1]


def same(rows, other):
    return rows


# Each takes and gives pairs with whole numbers as values: (on an RDD, on a list).
STEPS = {
    "map": (lambda rdd, *_: rdd.map(rekey), lambda rows, _: list(map(rekey, rows))),
    "filter": (lambda rdd, *_: rdd.filter(lambda p: p[1] % 3), lambda rows, _: [p for p in rows if p[1] % 3]),
    "mapValues": (
        lambda rdd, *_: rdd.mapValues(lambda v: v * 7 + 1),
        lambda rows, _: [(k, v * 7 + 1) for k, v in rows],
    ),
    "flatMapValues": (
        lambda rdd, *_: rdd.flatMapValues(lambda v: range(v % 3)),
        lambda rows, _: [(k, n) for k, v in rows for n in range(v % 3)],
    ),
    "glom": (lambda rdd, *_: rdd.glom().flatMap(reversed), same),
    "cache": (lambda rdd, *_: rdd.cache(), same),
    "localCheckpoint": (lambda rdd, *_: rdd.localCheckpoint() or rdd.mapPartitions(iter), same),
    "coalesce": (lambda rdd, _, n: rdd.coalesce(n or 2), same),
    "repartition": (lambda rdd, _, n: rdd.repartition(n or 3), same),
    "partitionBy": (lambda rdd, _, n: rdd.partitionBy(n), same),
    "sortBy": (lambda rdd, _, n: rdd.sortBy(operator.itemgetter(1), n == 2, n), same),
    "distinct": (lambda rdd, _, n: rdd.distinct(n), lambda rows, _: list(set(rows))),
    "reduceByKey": (
        lambda rdd, _, n: rdd.reduceByKey(operator.add, n),
        lambda rows, _: [(k, sum(v)) for k, v in grouped(rows).items()],
    ),
    "aggregateByKey": (
        lambda rdd, _, n: rdd.aggregateByKey(set(), lambda s, v: s.add(v) or s, operator.ior, n).mapValues(len),
        lambda rows, _: [(k, len(set(v))) for k, v in grouped(rows).items()],
    ),
    "groupByKey": (
        lambda rdd, _, n: rdd.groupByKey(n).mapValues(max),
        lambda rows, _: [(k, max(v)) for k, v in grouped(rows).items()],
    ),
    "union": (lambda rdd, other, _: rdd + other, operator.add),
    "intersection": (lambda rdd, other, _: rdd.intersection(other), lambda rows, other: list(set(rows) & set(other))),
    "subtract": (lambda rdd, other, n: rdd.subtract(other, n), lambda rows, other: [p for p in rows if p not in other]),
    "subtractByKey": (
        lambda rdd, other, n: rdd.subtractByKey(other, n),
        lambda rows, other: [p for keys in [grouped(other)] for p in rows if p[0] not in keys],
    ),
    "cogroup": (
        lambda rdd, other, n: rdd.cogroup(other, n).mapValues(lambda sides: sum(sides[0]) + len(sides[1])),
        lambda rows, other: [
            (k, sum(a.get(k, [])) + len(b.get(k, []))) for a, b in [(grouped(rows), grouped(other))] for k in a | b
        ],
    ),
    "join": join_step("join", False, False),
    "leftOuterJoin": join_step("leftOuterJoin", True, False),
    "rightOuterJoin": join_step("rightOuterJoin", False, True),
    "fullOuterJoin": join_step("fullOuterJoin", True, True),
}


@pytest.mark.parametrize("seed", range(150))
def test_a_random_pipeline_gives_what_lists_give(sc, seed):
    rng = random.Random(seed)
    made, story = [], []
    for _ in range(2):
        rows = [(rng.randrange(400), rng.randrange(-9, 50)) for _ in range(rng.choice([0, 1, 20, 700]))]
        made.append((sc.parallelize(rows, rng.choice([1, 2, 3, 7])), rows))
    for _ in range(rng.randint(1, 7)):
        (rdd, rows), (other, other_rows) = rng.choice(made[-2:]), rng.choice(made)
        name = rng.choice(list(STEPS))
        if max(len(rows), len(other_rows)) < 2000 and rdd.getNumPartitions() + other.getNumPartitions() < 40:
            story.append(name)
            on_rdd, on_list = STEPS[name]
            made.append((on_rdd(rdd, other, rng.choice([None, 1, 2, 5])), on_list(rows, other_rows)))
    rdd, rows = made[-1]
    collected = rdd.collect()
    assert Counter(collected) == Counter(rows), story
    assert list(itertools.chain(*rdd.glom().collect())) == list(rdd.toLocalIterator(seed % 2 == 0)) == collected
    assert (rdd.count(), rdd.take(5), rdd.values().sum()) == (len(rows), collected[:5], sum(v for _, v in rows))
    assert rdd.sortBy(lambda pair: pair[1]).collect() == sorted(collected, key=lambda pair: pair[1])
