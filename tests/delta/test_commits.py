"""Writers that race, and writers that fail at any step."""

import random

import pytest
from delta.exceptions import DeltaConcurrentModificationException

from pyspk.errors import StoreError

from ..commit_faults import EFFECTS, race_to_count_up, rows_after_each_commit

CHANGES = EFFECTS | {"optimize @": lambda rows, k: rows}


def count_up_in_a_race(table, keys=3):
    table.sql("create table @ (k int, n int) using delta")
    race_to_count_up(table, lambda error: isinstance(error, DeltaConcurrentModificationException), keys)


def test_racing_merges_lose_no_update(table):
    count_up_in_a_race(table)


@pytest.mark.parametrize("seed", range(3))
def test_every_version_is_its_statement_run_after_the_one_before(table, monkeypatch, seed):
    table.sql(
        "create table @ (k int, n int) using delta partitioned by (k) tblproperties (delta.checkpointInterval = 3)"
    )
    errors = (DeltaConcurrentModificationException, StoreError)
    expected = [[], *rows_after_each_commit(table, monkeypatch, random.Random(seed), [*CHANGES], CHANGES, errors)]
    assert [table.rows(versionAsOf=version) for version in range(len(expected))] == expected


def test_what_cannot_commit_safely_is_refused(spark, table):
    with pytest.raises(NotImplementedError, match="only if that is absent"):
        spark.range(1).write.save("memory://table", "delta")
    spark.conf.set("spark.delta.logStore.s3a.impl", "io.delta.storage.S3DynamoDBLogStore")
    with pytest.raises(NotImplementedError, match="S3DynamoDBLogStore"):
        table.write("select 1 id")
    assert not table.path.exists()
