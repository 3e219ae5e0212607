"""Whole jobs beside PySpark, with the compiler off, and on dirty data. Each time is the best of a few processes."""

import itertools
import math
import random
import statistics
import string

import pytest

COMPILED = ["access_log", "inverted_index", "broadcast_lookup", "longest_breaks", "bigrams", "simulation"]
JOBS = [*COMPILED, "called_throughout"]
ONE_ODD_IN = 1000


def requests(rng, is_odd):
    for _ in range(2_000_000):
        path = f"/{rng.choice(['news', 'shop', 'help', 'img'])}/{rng.randrange(9999)}.{rng.choice(['html', 'png'])}"
        line = (
            f"10.0.{rng.randrange(200)}.{rng.randrange(250)} - - [{rng.randint(1, 28):02}/Mar/2025:10:15:00 +0000] "
            f'"GET {path} HTTP/1.1" {rng.choice([200, 200, 304, 404])} {rng.choice(["-", rng.randrange(99999)])}'
        )
        yield rng.choice([line[:40], line.replace("GET /", "GET /é"), f"{line}kB", ""]) if is_odd() else line


def prose(rng, is_odd):
    words = [
        "the",
        "of",
        "and",
        *("".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 9))) for _ in range(50_000)),
    ]
    frequencies = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
    for _ in range(500_000):
        sentence = rng.choices(words, cum_weights=frequencies, k=12)
        sentence[5] += rng.choice(["É,", "\xa0ß"]) if is_odd() else ","
        yield " ".join(sentence).capitalize() + "."


def ratings(rng, is_odd):
    yield "user,film,stars,time"
    for _ in range(4_000_000):
        user, film, stars = rng.randrange(100_000), rng.randrange(60_000), rng.randint(1, 10) / 2
        when = rng.randrange(10**9)
        yield f"{user:_},{film + 2**64},{stars:e},\t{when}" if is_odd() else f"{user},{film},{stars},{when}"


def write_inputs(folder, dirty):
    for name, lines in {"access.log": requests, "prose.txt": prose, "ratings.csv": ratings}.items():
        dirt = random.Random(0)
        with open(folder / name, "w", encoding="utf-8") as file:
            made = lines(random.Random(name), lambda dirt=dirt: dirty and dirt.randrange(ONE_ODD_IN) == 0)
            file.writelines(f"{line}\n" for line in made)
    return folder


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return write_inputs(tmp_path_factory.mktemp("clean"), dirty=False)


@pytest.fixture(scope="module")
def dirty(tmp_path_factory):
    return write_inputs(tmp_path_factory.mktemp("dirty"), dirty=True)


def best_of(rounds, *contenders):
    """For each contender, each job's best time and its answer. They take turns."""
    runs = [[run() for run in contenders] for _ in range(rounds)]
    return [
        {job: min((run[job] for run in own), key=lambda result: result["seconds"]) for job in own[0]}
        for own in zip(*runs)
    ]


def is_close(ours, theirs):
    if isinstance(ours, list):
        return len(ours) == len(theirs) and all(map(is_close, ours, theirs))
    return math.isclose(ours, theirs) if isinstance(ours, float) else ours == theirs


def test_beside_pyspark(submit, figures, clean):
    spark, compiled, called = best_of(
        2,
        lambda: submit("pyspark", "styles.py", clean, *JOBS),
        lambda: submit("pyspk", "styles.py", clean, *JOBS),
        lambda: submit("pyspk", "styles.py", clean, *JOBS, conf=["spark.pyspk.compile=false"]),
    )
    gains = {job: spark[job]["seconds"] / compiled[job]["seconds"] for job in JOBS}
    for job in JOBS:
        assert compiled[job]["answer"] == called[job]["answer"]
        assert is_close(compiled[job]["answer"], spark[job]["answer"])
        off = spark[job]["seconds"] / called[job]["seconds"]
        figures.append(
            f"{job}: {gains[job]:.1f}x PySpark ({compiled[job]['seconds']:.2f} s), {off:.1f}x with the compiler off"
        )
    figures.append(
        f"geometric mean of the six that compile: {statistics.geometric_mean(map(gains.get, COMPILED)):.1f}x"
    )


def test_dirty_data(submit, figures, clean, dirty):
    jobs = COMPILED[:-1]
    on_clean, on_dirty = best_of(3, *(lambda f=f: submit("pyspk", "styles.py", f, *jobs) for f in (clean, dirty)))
    called = submit("pyspk", "styles.py", dirty, *jobs, conf=["spark.pyspk.compile=false"])
    for job in jobs:
        assert on_dirty[job]["answer"] == called[job]["answer"]
        ratio = on_dirty[job]["seconds"] / on_clean[job]["seconds"]
        figures.append(f"{job}: {ratio:.2f}x its clean time with one odd record in {ONE_ODD_IN:,}")


def test_two_dask_workers_beside_two_local_executors(submit, figures, clean):
    masters = ("local[2]", "local-cluster[2,1,8192]")
    local, cluster = best_of(3, *(lambda m=m: submit("pyspk", "engine_bound.py", clean, m) for m in masters))
    ratios = {job: cluster[job]["seconds"] / local[job]["seconds"] for job in local}
    figures.extend(f"{job}: {ratio:.2f}x its local time on two Dask workers" for job, ratio in ratios.items())
    figures.append(f"geometric mean: {(mean := statistics.geometric_mean(ratios.values())):.2f}x")
    assert all(cluster[job]["answer"] == local[job]["answer"] for job in local)
    assert mean <= 1.5
