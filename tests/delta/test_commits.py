"""Writers that race, and writers that fail at any step."""

import contextlib
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from delta.exceptions import DeltaConcurrentModificationException

from pyspk.errors import StoreError
from pyspk.files import exclusive

COUNT_UP = """merge into @ t using (select {0} k) s on t.k = s.k
    when matched then update set n = n + 1 when not matched then insert (k, n) values (s.k, 1)"""


def count_up_in_a_race(table, writers=3, keys=3):
    def count_up(_):
        for key in range(keys):
            while True:
                try:
                    table.sql(COUNT_UP.format(key))
                    break
                except DeltaConcurrentModificationException:
                    continue

    table.sql("create table @ (k int, n int) using delta")
    with ThreadPoolExecutor() as threads:
        list(threads.map(count_up, range(writers)))
    assert table.rows() == [(key, writers) for key in range(keys)]


def test_racing_merges_lose_no_update(table):
    count_up_in_a_race(table)


class Killed(BaseException):
    pass


STATEMENTS = {
    "insert into @ values ({0}, 1)": lambda rows, k: [*rows, (k, 1)],
    "delete from @ where k = {0}": lambda rows, k: [row for row in rows if row[0] != k],
    "update @ set n = n * 2 where k = {0}": lambda rows, k: [(own, n * 2 if own == k else n) for own, n in rows],
    COUNT_UP: lambda rows, k: [(own, n + (own == k)) for own, n in rows] + [(k, 1)] * (k not in dict(rows)),
    "optimize @": lambda rows, k: rows,
}


@pytest.mark.parametrize("seed", range(3))
def test_every_version_is_its_statement_run_after_the_one_before(table, monkeypatch, seed):
    """Others may run just before a commit. Its request may fail, or kill the writer, before or after it is done."""
    rng, put, running, models = random.Random(seed), exclusive.put_if_absent, [], [[]]

    def run():
        running.append((statement := rng.choice([*STATEMENTS]), key := rng.randrange(3)))
        with contextlib.suppress(DeltaConcurrentModificationException, StoreError, Killed):
            table.sql(statement.format(key))
        running.pop()

    def unreliable(store, url, data):
        if not url.endswith(".json"):
            return put(store, url, data)
        if len(running) < 3 and rng.random() < 0.4:
            run()
        fault, is_first = rng.choice([None] * 4 + [StoreError("no answer"), Killed()]), rng.random() < 0.5
        if fault and is_first:
            raise fault
        if has_won := put(store, url, data):
            statement, key = running[-1]
            models.append(STATEMENTS[statement](models[-1], key))
        if fault:
            raise fault
        return has_won

    table.sql(
        "create table @ (k int, n int) using delta partitioned by (k) tblproperties (delta.checkpointInterval = 3)"
    )
    monkeypatch.setattr(exclusive, "put_if_absent", unreliable)
    for _ in range(20):
        run()
    assert len(models) > 5
    assert [table.rows(versionAsOf=version) for version in range(len(models))] == [
        sorted(rows, key=repr) for rows in models
    ]


def test_what_cannot_commit_safely_is_refused(spark, table):
    with pytest.raises(NotImplementedError, match="only if that is absent"):
        spark.range(1).write.save("memory://table", "delta")
    spark.conf.set("spark.delta.logStore.s3a.impl", "io.delta.storage.S3DynamoDBLogStore")
    with pytest.raises(NotImplementedError, match="S3DynamoDBLogStore"):
        table.write("select 1 id")
    assert not table.path.exists()
