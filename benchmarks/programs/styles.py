"""Jobs in the styles that people write. Usage: styles.py FOLDER JOB...; prints each job's time and answer."""

import json
import math
import re
import sys
import time
from collections import namedtuple
from operator import add, itemgetter

from pyspark import SparkContext

PARTITIONS = 4
STOP_WORDS = {"the", "of", "and", "to", "in"}
Request = namedtuple("Request", "host day path status size")


def parse_request(line):
    try:
        head, request, tail = line.split('"')
        host, _, _, stamp = head.split()[:4]
        status, size = tail.split()
        return Request(host, stamp[1:12], request.split(" ")[1], int(status), 0 if size == "-" else int(size))
    except ValueError:
        return None


def access_log(sc, folder):
    requests = sc.textFile(f"{folder}/access.log", PARTITIONS).map(parse_request).filter(lambda r: r is not None)
    served = requests.filter(lambda r: 200 <= r.status < 400 and not r.path.endswith(".png"))
    by_section = served.map(lambda r: (f"{r.day} {r.path.split('/')[1]}", r.size))
    totals = by_section.aggregateByKey(
        (0, 0, 0),
        lambda t, size: (t[0] + 1, t[1] + size, max(t[2], size)),
        lambda a, b: (a[0] + b[0], a[1] + b[1], max(a[2], b[2])),
    )
    return sorted(totals.collect())[::20]


def inverted_index(sc, folder):
    def postings(numbered):
        line, number = numbered
        words = (word.strip(".,").lower() for word in line.split())
        return [(word, number // 100) for word in words if word not in STOP_WORDS]

    index = sc.textFile(f"{folder}/prose.txt", PARTITIONS).zipWithIndex().flatMap(postings).groupByKey()
    documents = index.mapValues(lambda numbers: sorted(set(numbers)))
    return documents.map(lambda entry: (len(entry[1]), entry[0], entry[1][:3])).top(10)


def broadcast_lookup(sc, folder):
    genres = sc.broadcast({film: f"genre {film % 19}" for film in range(0, 60_000, 2)})
    ratings = sc.textFile(f"{folder}/ratings.csv", PARTITIONS)
    header = ratings.first()
    fields = ratings.filter(lambda line: line != header).map(lambda line: line.split(","))
    by_genre = fields.map(lambda f: (genres.value.get(int(f[1]), "unknown"), float(f[2])))
    sums = by_genre.combineByKey(
        lambda stars: (stars, 1), lambda s, stars: (s[0] + stars, s[1] + 1), lambda a, b: (a[0] + b[0], a[1] + b[1])
    )
    return sums.mapValues(lambda s: s[0] / s[1]).sortByKey().collect()


def longest_breaks(sc, folder):
    def parse(line):
        user, _, _, when = line.split(",")
        return int(user), int(when)

    def longest_gap(times):
        ordered = sorted(times)
        return max([later - earlier for earlier, later in zip(ordered, ordered[1:])] or [0])  # noqa: RUF007

    lines = sc.textFile(f"{folder}/ratings.csv", PARTITIONS)
    rows = lines.mapPartitionsWithIndex(lambda index, rows: (next(rows) and rows) if index == 0 else rows)
    return rows.map(parse).groupByKey().mapValues(longest_gap).sortBy(lambda pair: (-pair[1], pair[0])).take(10)


def bigrams(sc, folder):
    def neighbours(words):
        for i in range(len(words) - 1):
            yield (words[i], words[i + 1]), 1

    lines = sc.textFile(f"{folder}/prose.txt", PARTITIONS).map(str.lower).map(lambda line: line.replace(",", ""))
    counts = lines.map(str.split).flatMap(neighbours).reduceByKey(add)
    return counts.filter(lambda pair: pair[1] > 5).top(10, key=itemgetter(1, 0))


def simulation(sc, folder):
    def point(n):
        x, y = (n * 0.7548776662466927) % 1, (n * 0.5698402909980532) % 1
        return x, y, math.sqrt(x * x + y * y)

    inside = sc.range(20_000_000, numSlices=PARTITIONS).map(point).filter(lambda p: p[2] <= 1)
    return inside.map(lambda p: (1, p[0], abs(p[0] - p[1]))).reduce(
        lambda a, b: (a[0] + b[0], a[1] + b[1], max(a[2], b[2]))
    )


def called_throughout(sc, folder):
    """Match objects go from step to step, so the compiler leaves these alone."""
    pattern = re.compile(r'(?P<host>\S+) .*"\w+ (?P<path>\S+) .*" (?P<status>\d+)')
    matches = sc.textFile(f"{folder}/access.log", PARTITIONS).map(pattern.match).filter(bool)
    rows = matches.map(lambda match: match.groupdict()).filter(lambda row: row["status"] != "200")
    return rows.map(lambda row: (row["host"], 1)).reduceByKey(add).takeOrdered(10, lambda pair: (-pair[1], pair[0]))


with SparkContext() as context:
    context.setLogLevel("ERROR")
    context.range(8, numSlices=PARTITIONS).keyBy(str).groupByKey().count()  # starts the workers
    runs = {}
    for job in sys.argv[2:]:
        start = time.perf_counter()
        answer = globals()[job](context, sys.argv[1])
        runs[job] = {"seconds": time.perf_counter() - start, "answer": answer}
    print(json.dumps(runs))
