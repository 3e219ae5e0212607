"""Compiling never shows, in a job with real executors: not in results, side effects or exceptions."""

import collections
import functools
import math
import operator
import types

import pytest

from pyspk.errors import JobError

ROWS = 6000
Point = collections.namedtuple("Point", "x y")


def ways(rdd):
    """What the debug string says of each step of the last pipeline, in order."""
    lines = rdd.toDebugString().decode().split("\n")[1:]
    steps = lines[: next(index for index, line in enumerate(lines) if "RDD[" in line)]
    return [line.partition(": ")[2] for line in reversed(steps)]


def counting_compiled(sc, act):
    before = sc.statusTracker().totals.compiled_records
    return act(), sc.statusTracker().totals.compiled_records - before


class Scaler:
    offset = 1

    def __init__(self, factor):
        self.factor = factor

    def scale(self, n):
        return n * self.factor + self.offset


def lines(sc):
    return sc.parallelize([f"{n},{n % 7 or 'é'},{n / 8}" for n in range(ROWS)], 2)


JOBS = {
    "named tuples": lambda sc: (
        lines(sc).map(lambda s: Point(*s.split(",")[:2])).map(operator.attrgetter("y")).collect()
    ),
    "a method": lambda sc: sc.range(ROWS).map(Scaler(3).scale).sum(),
    "a partial": lambda sc: sc.range(ROWS).map(functools.partial(max, 10)).max(key=lambda n: -n % 97),
    "a broadcast": lambda sc: sc.range(ROWS).map(lambda n, b=sc.broadcast({0: [1]}): b.value.get(n % 2)).collect(),  # noqa: B008
    "fold": lambda sc: lines(sc).map(lambda s: float(s.split(",")[2]) / 3).fold(0, operator.add),
    "aggregate": lambda sc: lines(sc).aggregate((0, ""), lambda t, s: (t[0] + len(s), max(t[1], s)), max),
    "countByValue": lambda sc: lines(sc).flatMap(list).countByValue(),
    "top": lambda sc: lines(sc).map(len).zipWithIndex().top(9, key=lambda pair: pair[0]),
    "a sort key": lambda sc: lines(sc).keyBy(str.strip).sortByKey(keyfunc=lambda s: s[::-1]).values().collect(),
    "groups": lambda sc: lines(sc).keyBy(len).groupByKey().flatMapValues(sorted).mapValues(str.upper).collect(),
    "after a called step": lambda sc: (
        lines(sc).map(lambda s: eval("s")).map(len).keyBy(bool).reduceByKey(min).collect()
    ),
    "an overflow": lambda sc: sc.range(1, ROWS).map(lambda n: (n % 2, n**5)).reduceByKey(operator.add).collect(),
}


def test_jobs_are_compiled_unless_that_is_turned_off_and_give_the_same(start):
    sc = start()
    compiled = {name: counting_compiled(sc, functools.partial(job, sc)) for name, job in JOBS.items()}
    sc = start(spark_pyspk_compile="false")
    for name, (result, records) in compiled.items():
        assert records > 0.99 * ROWS, name
        assert repr(counting_compiled(sc, functools.partial(JOBS[name], sc))) == repr((result, 0)), name
    assert ways(sc.range(1).map(str)) == ["called, as it runs with spark.pyspk.compile off"]


def counts(_):
    counts.calls = 1


def loops(n):
    while n > 1:
        n //= 2
    return n


def adds_up(numbers):
    total = 0
    for number in numbers:
        total += number
    return total


def logs_errors(text):
    try:
        return int(text)
    except ValueError:
        print(text)


@pytest.mark.parametrize(
    ("function", "way"),
    [
        (lambda s: s.split(",")[0].strip(), "compiled"),
        (lambda n: print(n), "called, as it calls print"),
        (lambda items: items.append(1), "called, as it calls the method append"),
        (lambda n: {"n": n}, "compiled"),
        (lambda n: {n: n}, "called, as it makes a dict"),
        (lambda n, table=collections.defaultdict(int): table[n], "called, as it indexes a defaultdict"),
        (lambda n: (m for m in n), "called, as it uses an iterator"),
        (counts, "called, as it assigns to calls"),
        (loops, "compiled"),
        (adds_up, "compiled"),
        (logs_errors, "called, as it does more in an except block"),
    ],
)
def test_the_debug_string_says_which_way_and_why(sc, function, way):
    assert ways(sc.range(1).map(function))[0].startswith(way)


def test_slices_with_constant_bounds_travel_and_are_compiled(sc):
    """From Python 3.14 they are constants of the code."""
    parts = lines(sc).map(lambda s: (s[:2], [word[1:] for word in s.split(",")[::-1]]))
    expected = [(s[:2], [word[1:] for word in s.split(",")[::-1]]) for s in lines(sc).collect()]
    assert counting_compiled(sc, parts.collect) == (expected, ROWS)
    with pytest.raises(JobError, match=r"test_stages\.py"):
        lines(sc).map(lambda s: s[:2] + 1).count()


def test_a_shadowed_builtin_is_the_users(sc):
    function = eval("lambda s: len(s)", {"len": lambda s: s[0]})
    assert lines(sc).map(function).collect() == [str(n)[0] for n in range(ROWS)]


def test_called_steps_keep_their_order_and_take_stays_lazy(sc):
    seen, calls = [], sc.accumulator(0)
    noted = sc.range(ROWS, numSlices=1).map(lambda n: n + 1).map(lambda n: seen.append(n) or calls.add(1) or n)
    checked = noted.map(lambda n: n * 2).map(lambda n: seen.pop() * 2 == n and not seen).map(int)
    assert [way.partition(",")[0] for way in ways(checked)] == ["compiled", "called", "called", "called", "compiled"]
    assert checked.sum() == ROWS
    calls.value = 0
    assert noted.filter(lambda n: n % 2).map(str).take(3) == ["1", "3", "5"]
    assert calls.value == 5


def test_the_first_record_to_raise_is_the_one_reported_and_take_may_stop_before_it(sc):
    rdd = (
        sc.range(ROWS, numSlices=1)
        .map(lambda n: (n, 1 // (3000 - n)))
        .map(lambda pair: "a" * 10 + "abc"[pair[0] // 500])
    )
    with pytest.raises(JobError, match=r"(?s)^IndexError: string index out of range.*test_stages.py"):
        rdd.count()
    assert len(rdd.take(1500)) == 1500


def test_a_flat_step_may_yield_more_than_memory_holds(sc):
    assert sc.range(ROWS, numSlices=1).flatMap(lambda n: range(n * 10**12)).take(3) == [0, 1, 2]
    pairs = sc.range(300, numSlices=1).flatMap(lambda n: [(a, b) for a in range(150) for b in range(150)])
    assert counting_compiled(sc, pairs.count) == (300 * 150 * 150, 300)


def leaves_by_raising(n):
    try:
        for k in range(30):
            if n < 10**10**k:
                raise ValueError
    except ValueError:
        return n
    return 0


def reads_in_one_branch(n):
    squares = (a * b for a in range(n) for b in range(n))
    return sum(squares) if n < 0 else n


def never_reads(n):
    _ = (math.factorial(n * k) for k in range(100))
    return n


# Each takes hours if the items after the deciding one are computed.
STOPPING_EARLY = {
    "a long range": lambda n: any(n % d == 0 for d in range(2, n)),
    "a range with a step": lambda n: all(n % d for d in range(2, n, 2)),
    "loops in loops": lambda n: any(n > a + b + c for a in range(120) for b in range(120) for c in range(120)),
    "costly items": lambda n: any(n < 10**10**k for k in range(30)),
    "map and enumerate": lambda n: any(map(lambda pair: pair[1], enumerate(range(n)))),  # noqa: C417
    "filter": lambda n: all(filter(lambda d: d % 3 == 0, range(n))),
    "zip": lambda n: list(zip((n - d for d in range(n)), "ab")),
    "next": lambda n: next(d for d in range(2, n) if n % d == 0),
    "in": lambda n: 0 in (n % d for d in range(2, n)),
    "an exception": leaves_by_raising,
    "a branch": reads_in_one_branch,
    "no reader": never_reads,
}


@pytest.mark.parametrize("function", STOPPING_EARLY.values(), ids=STOPPING_EARLY)
def test_an_iterator_that_python_leaves_early_is_not_run_to_its_end(sc, function):
    evens = range(1_000_000, 1_200_000, 2)
    assert sc.parallelize(evens, 1).map(function).collect() == list(map(function, evens))


def test_a_short_search_is_compiled_and_a_long_one_beside_it_is_called(sc):
    def is_prime(n):
        return all(n % d for d in range(2, n))

    numbers = [10**9 if n % 100 == 0 else n % 200 for n in range(ROWS)]
    primes = sc.parallelize(numbers, 1).filter(is_prime)
    assert counting_compiled(sc, primes.collect) == (list(filter(is_prime, numbers)), ROWS - ROWS // 100)


def test_a_container_that_a_called_step_changes_is_not_read_ahead(sc):
    seen = set()
    firsts = (
        sc.range(ROWS, numSlices=1)
        .map(lambda n: n % 10)
        .filter(lambda n: n not in seen)
        .map(lambda n: seen.add(n) or n)
    )
    assert firsts.collect() == list(range(10))
    assert ways(firsts)[1] == "called, as it reads a set that a called step can reach"


def test_nor_is_a_variable_that_a_called_step_assigns(sc):
    settings = types.SimpleNamespace(limit=0)

    def configure(rows):
        settings.limit = 5
        yield from rows

    rdd = sc.range(ROWS, numSlices=1).map(lambda n: n % 10)
    assert rdd.mapPartitions(configure).filter(lambda n: n < settings.limit).count() == ROWS // 2
    names = {"__name__": "__main__"}
    exec("top = -1\ndef is_new(n): return n > top\ndef keep(n):\n global top\n top = n\n return n", names)
    assert rdd.filter(names["is_new"]).map(names["keep"]).collect() == list(range(10))


def test_a_record_that_its_maker_reuses_is_read_in_time(sc):
    def reuse(numbers):
        row = [0]
        for row[0] in numbers:
            yield row if row[0] % 1000 == 999 or row[0] > 5000 else [row[0]]

    assert sc.range(ROWS, numSlices=1).mapPartitions(reuse).map(lambda row: row[0]).collect() == list(range(ROWS))


@pytest.mark.parametrize(
    "share",
    [
        lambda n: [(box, box) for box in [[n]]],
        lambda n: [([n] * 0, box) for box in [[n]] for _ in range(2)],
        lambda n: [tuple([[n]] * 2)],
        lambda n: [(pair[0], pair[0][:1][0]) for pair in [([[n]],)]],
    ],
)
def test_a_list_that_is_shared_stays_one_list(sc, share):
    def grow(pair):
        pair[1].append(0)
        return repr(pair)

    assert sc.range(ROWS, numSlices=1).flatMap(share).map(grow).collect() == [
        grow(p) for n in range(ROWS) for p in share(n)
    ]


def test_objects_with_operators_of_their_own_are_called_once_each(sc):
    calls = sc.accumulator(0)

    class Counted:
        def __add__(self, other):
            calls.add(1)
            return other

    rdd = sc.range(ROWS, numSlices=1).mapPartitions(lambda ns: (Counted() if n % 500 == 499 else 0 for n in ns))
    assert rdd.map(lambda thing: (thing + 1, "abc"[1])).keys().sum() == ROWS
    assert calls.value == ROWS // 500
