"""Jobs whose time is the engine's own. Usage: engine_bound.py FOLDER JOB…; prints each job's time and answer."""

import json
import sys
import time
from operator import add

import numpy as np
from pyspark import SparkContext

PARTITIONS = 4


def lines(sc, name):
    return sc.textFile(f"{sys.argv[1]}/{name}", PARTITIONS)


def ratings(sc):
    return lines(sc, "ratings.csv").filter(lambda line: line[0] != "u").map(lambda line: line.split(","))


def word_count(sc):
    return lines(sc, "prose.txt").flatMap(str.split).map(lambda word: (word, 1)).reduceByKey(add).top(5, lambda p: p[1])


def totals(sc):
    liked = ratings(sc).filter(lambda row: float(row[2]) >= 3)
    return liked.map(lambda row: (int(row[3]) // 10**7, float(row[2]))).reduceByKey(add).values().sum()


def sort(sc):
    requests = lines(sc, "access.log").filter(lambda line: "/shop/" in line or "/news/" in line)
    return requests.sortBy(lambda line: line).zipWithIndex().filter(lambda pair: pair[1] % 250_000 == 0).collect()


def group(sc):
    return ratings(sc).map(lambda row: (int(row[0]), int(row[1]))).groupByKey().mapValues(len).values().max()


def join(sc):
    ages = sc.range(100_000, numSlices=PARTITIONS).map(lambda user: (user, user % 70))
    stars = ratings(sc).map(lambda row: (int(row[0]), float(row[2])))
    return sorted(ages.join(stars).values().reduceByKey(add).collect())


def page_rank(sc):
    edges = ratings(sc).filter(lambda row: row[2] == "5.0").map(lambda row: (int(row[0]) % 60_000, int(row[1])))
    targets = edges.groupByKey(PARTITIONS).mapValues(list).cache()
    ranks = targets.mapValues(lambda _: 1.0)
    for _ in range(10):
        flows = targets.join(ranks).flatMap(lambda pair: [(to, pair[1][1] / len(pair[1][0])) for to in pair[1][0]])
        ranks = flows.reduceByKey(add, PARTITIONS).mapValues(lambda flow: 0.15 + 0.85 * flow)
    return round(ranks.values().max(), 6)


def k_means(sc):
    rows = ratings(sc).filter(lambda row: row[0].endswith("0"))
    points = rows.map(lambda row: np.array([int(row[0]) / 1e5, int(row[1]) / 6e4, float(row[2]) / 5])).cache()
    centres = np.array(points.take(6))
    for _ in range(6):
        nearest = points.map(lambda point, to=centres: (int(np.argmin(np.sum((to - point) ** 2, axis=1))), (1, point)))
        totals = nearest.reduceByKey(lambda a, b: (a[0] + b[0], a[1] + b[1])).collect()
        centres = np.array([total / count for _, (count, total) in sorted(totals, key=lambda pair: pair[0])])
    return centres.tolist()


def tiny_jobs(sc):
    return [sc.range(size, numSlices=PARTITIONS).map(lambda n: n % 7).distinct().count() for size in range(1, 31)]


with SparkContext() as context:
    context.setLogLevel("ERROR")
    context.range(8, numSlices=PARTITIONS).keyBy(str).groupByKey().count()  # starts the executors
    runs = {}
    for job in sys.argv[2:]:
        start = time.perf_counter()
        answer = globals()[job](context)
        runs[job] = {"seconds": time.perf_counter() - start, "answer": answer}
    print(json.dumps(runs))
