"""Writers that race, and writers that fail at any step."""

import contextlib
import random

import pytest
from py4j.protocol import Py4JJavaError

from pyspk.files import exclusive

from ..commit_faults import COUNT_UP, EFFECTS, race_to_count_up, rows_after_each_commit
from .conftest import Table, plug

COMPACT = "call lake.system.rewrite_data_files(table => '@', options => map('rewrite-all', 'true'))"
CHANGES = EFFECTS | {
    COMPACT: lambda rows, k: rows,
    "insert overwrite @ select k, n + {0} from @": lambda rows, more: [(k, n + more) for k, n in rows],
    "insert overwrite @ values ({0}, 7)": lambda rows, k: [(k, 7)],
}


def count_up_in_a_race(table, keys=3):
    table.sql("create table @ (k int, n int) using iceberg")
    race_to_count_up(table, lambda error: isinstance(error, Py4JJavaError) and "conflicts with" in str(error), keys)


def test_racing_merges_lose_no_update(table):
    count_up_in_a_race(table)


def test_nor_do_they_in_a_database(spark, tmp_path):
    plug(spark, "shelf", type="jdbc", uri=f"jdbc:sqlite:{tmp_path}/shelf.db", warehouse=tmp_path)
    count_up_in_a_race(Table(spark, "shelf.db.t"))


@pytest.mark.parametrize("layout", ["", "partitioned by (k)", "partitioned by (bucket(2, k))"])
def test_every_snapshot_is_its_statement_run_after_the_one_before(table, monkeypatch, layout):
    table.sql(f"create table @ (k int, n int) {layout} tblproperties ('commit.manifest.min-count-to-merge' = 3)")
    rng, statements = random.Random(layout), [*CHANGES, COUNT_UP]
    expected = rows_after_each_commit(table, monkeypatch, rng, statements, CHANGES, [Py4JJavaError])
    assert [table.rows(f"version as of {snapshot}") for snapshot in table.snapshots()] == expected
    assert table.rows_in_pyiceberg() == expected[-1]


def meanwhile(monkeypatch, action):
    """It runs just before the next commit."""
    put = exclusive.put_if_absent

    def late(*arguments):
        monkeypatch.setattr(exclusive, "put_if_absent", put)
        action()
        return put(*arguments)

    monkeypatch.setattr(exclusive, "put_if_absent", late)


@pytest.mark.parametrize(
    ("ours", "theirs", "conflicts"),
    [
        ("update @ set n = 0 where k = 1", "insert into @ values (2, 5)", False),
        ("update @ set n = 0 where k = 1", "insert into @ values (1, 5)", True),
        ("update @ set n = 0 where k = 1", "alter table @ add column w int", False),
        ("update @ set n = 0 where k = 1", COMPACT, True),
        (COMPACT, "insert into @ values (1, 5)", False),
        ("create or replace table @ as select * from @", "insert into @ values (2, 5)", True),
        ("insert into @ values (3, 3)", "alter table @ rename column n to m", False),
        ("alter table @ add column a int", "alter table @ add column b int", False),
    ],
)
def test_only_a_change_to_what_was_read_is_a_conflict(table, monkeypatch, ours, theirs, conflicts):
    table.sql("create table @ as select 1 k, 1 n")
    meanwhile(monkeypatch, lambda: table.sql(theirs))
    with pytest.raises(Py4JJavaError, match="concurrent change") if conflicts else contextlib.nullcontext():
        table.sql(ours)
    reached = {path for (path,) in table.sql("select file_path from @.all_files")}
    assert {str(path) for path in table.folder.glob("data/*")} == reached
    assert table.rows_in_pyiceberg() == table.rows()


def test_of_two_that_make_a_table_one_fails(table, monkeypatch):
    meanwhile(monkeypatch, lambda: table.sql("create table @ as select 2 k"))
    with pytest.raises(Exception, match="TABLE_OR_VIEW_ALREADY_EXISTS"):
        table.sql("create table @ as select 1 k")
    assert table.rows() == [(2,)]


def test_a_store_without_put_if_absent_is_refused(spark):
    plug(spark, "lake", type="hadoop", warehouse="memory://lake")
    with pytest.raises(NotImplementedError, match="only if that is absent"):
        spark.sql("create table lake.db.t as select 1 k")
