"""The source jdbc, on PostgreSQL, MariaDB and MySQL."""

import contextlib
import datetime as dt
import decimal
import itertools
import os
import re
import threading
import time

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from .databases import LOGIN, Cutter, MariaDb, MySql, Postgres

MANY = 300_000  # enough for tasks to load them
MOMENTS = st.datetimes(dt.datetime(1000, 1, 1))


def decimals(precision, scale):
    return st.integers(1 - 10**precision, 10**precision - 1).map(lambda n: decimal.Decimal(f"{n}e-{scale}"))


# Spark's type: its values, PostgreSQL's type and MariaDB's, and how to read what their clients print.
TYPES = {
    "boolean": (st.booleans(), "bool", "tinyint(1)", lambda text: text in "t1"),
    "smallint": (st.integers(-(2**15), 2**15 - 1), "int2", "smallint", int),
    "int": (st.integers(-(2**31), 2**31 - 1), "int4", "int", int),
    "bigint": (st.integers(-(2**63), 2**63 - 1), "int8", "bigint", int),
    "float": (st.integers(-9999, 9999).map(lambda n: n / 4), "float4", "float", float),
    "double": (st.floats(allow_nan=False, allow_infinity=False), "float8", "double", float),
    "decimal(38,0)": (decimals(38, 0), "numeric(38,0)", "decimal(38,0)", decimal.Decimal),
    "decimal(38,37)": (decimals(38, 37), "numeric(38,37)", "decimal(38,37)", decimal.Decimal),
    "decimal(38,30)": (decimals(38, 30), "numeric(38,30)", "decimal(38,30)", decimal.Decimal),
    "decimal(9,2)": (decimals(9, 2), "numeric(9,2)", "decimal(9,2)", decimal.Decimal),
    "string": (
        st.text(st.characters(min_codepoint=1, codec="utf-8")),
        "text",
        "longtext",
        lambda text: bytes.fromhex(text[1:]).decode(),
    ),
    "binary": (st.binary(), "bytea", "longblob", lambda text: bytes.fromhex(text[1:])),
    "date": (MOMENTS.map(dt.datetime.date), "date", "date", dt.date.fromisoformat),
    "timestamp_ntz": (MOMENTS, "timestamp", "datetime(6)", dt.datetime.fromisoformat),
}
IN_HEX = {
    "postgresql": {"string": "'x' || encode(convert_to(v, 'UTF8'), 'hex')", "binary": "'x' || encode(v, 'hex')"},
    "mysql": dict.fromkeys(("string", "binary"), "concat('x', hex(v))"),
}


@pytest.fixture(scope="module")
def postgres(daemons):
    return Postgres(daemons)


@pytest.fixture(scope="module")
def mariadb(daemons):
    return MariaDb(daemons)


@pytest.fixture(scope="module")
def mysql(daemons):
    return MySql(daemons)


@pytest.fixture(params=["postgres", "mariadb", "mysql"])
def db(request):
    server = request.getfixturevalue(request.param)
    server.sql(
        "".join(f"drop table {name};" for name in server.tables())
        + "create table t (id bigint); insert into t values (-1)"
    )
    return server


@pytest.fixture
def spark(sc):
    return SparkSession.builder.getOrCreate().newSession()


def count(db):
    return int(db.sql("select count(*) from t")[0])


def through_tasks(frame):
    """Its size is unknown."""
    return frame.sparkSession.createDataFrame(frame.rdd, frame.schema)


@pytest.mark.parametrize("kind", TYPES)
@settings(max_examples=6, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_any_values_go_there_and_back(spark, db, kind, data):
    if isinstance(db, MySql) and kind == "decimal(38,37)":
        pytest.skip("MySQL's decimals have at most 30 places")
    strategy, *natives, parse = TYPES[kind]
    cells = [*data.draw(st.lists(strategy, min_size=20, max_size=40)), None]
    frame = spark.createDataFrame([*enumerate(cells)], f"k int, v {kind}")
    for rows in (frame, through_tasks(frame)):
        db.sql(f"drop table t; create table t (k int, v {natives[db.scheme == 'mysql']})")
        rows.write.jdbc(db.url(), "t", "append", LOGIN)
        printed = db.sql(f"select {IN_HEX[db.scheme].get(kind, 'v')} from t order by k")
        assert [None if text == "NULL" else parse(text) for text in printed] == cells
    read = spark.read.jdbc(db.url(), "t", properties=LOGIN | {"preferTimestampNTZ": "true"})
    assert (read.dtypes, read.sort("k").collect()) == (frame.dtypes, frame.collect())
    assert (0,) in read.where(
        F.col("v").eqNullSafe(
            F.lit(frame.selectExpr("string(v)").first()[0]).cast(kind) if kind != "binary" else cells[0]
        )
    ).select("k").collect()


@pytest.mark.parametrize("route", [lambda frame: frame, through_tasks])
def test_postgres_converts_what_it_is_given(spark, postgres, route):
    postgres.sql("drop table if exists t; create table t (a float8, b int8[], c text[][], d timestamp, e numeric(6,2))")
    rows = spark.sql(
        "select 5 a, array(1, null) b, array(array('x'), array(null)) c, timestamp'2024-01-02 03:04:05' d, 2.675d e"
    )
    route(rows).write.jdbc(postgres.url(), "t", "append", LOGIN)
    assert postgres.sql("select * from t") == ["5|{1,NULL}|{{x},{NULL}}|2024-01-02 03:04:05|2.68"]
    assert spark.read.jdbc(postgres.url(), "t", properties=LOGIN).first()[:4] == rows.first()[:4]
    with pytest.raises(PySparkException, match="is of type"):
        route(spark.sql("select '1234' a")).write.jdbc(postgres.url(), "t", "append", LOGIN)


@pytest.mark.parametrize("route", [lambda frame: frame, through_tasks])
@pytest.mark.parametrize(("mode", "truncate"), [("append", False), ("overwrite", False), ("overwrite", True)])
def test_a_connection_that_is_cut_at_any_step_leaves_the_old_rows_or_the_new(spark, db, route, mode, truncate):
    rows, whole = route(spark.range(0, 100, 1, 2)), 100 + (mode == "append")
    changes = re.compile(rb"CREATE|ALTER|INSERT|COPY|DROP|RENAME|DELETE|TRUNCATE|COMMIT|lock\(")
    with Cutter(db.port, changes.search) as proxy:
        url, outcomes = db.url(proxy.port) + "?sslMode=disable", set()
        for step, passes_it in ((step, passes_it) for step in itertools.count(1) for passes_it in (False, True)):
            db.sql("delete from t; insert into t values (-1)")
            proxy.seen, proxy.cut_at, proxy.passes_it, has_ended = 0, step, passes_it, False
            with contextlib.suppress(PySparkException):
                rows.write.jdbc(url, "t", mode, LOGIN | {"truncate": truncate})
                has_ended = True
            while db.sql(db.connections) != ["0"]:
                time.sleep(0.01)
            assert count(db) in ((whole,) if has_ended else (1, whole)), step
            outcomes.add(count(db))
            if proxy.seen < step:
                break
    assert (outcomes, db.tables()) == ({1, whole}, ["t"])


def test_a_task_that_runs_again_adds_its_rows_once(spark, db, tmp_path):
    def dies_once(batches):
        yield from batches
        with contextlib.suppress(FileExistsError):
            (tmp_path / "died").mkdir()
            os._exit(1)

    spark.range(0, MANY, 1, 4).mapInArrow(dies_once, "id long").write.jdbc(db.url(), "t", "append", LOGIN)
    assert (count(db), db.tables(), (tmp_path / "died").exists()) == (MANY + 1, ["t"], True)


def test_a_user_who_may_only_insert_appends_whole(spark, db):
    db.sql(f"drop table t; create table t (id bigint check (id < {MANY})); {db.add_user}; grant insert on t to clerk")
    clerk = {"user": "clerk", "password": "c"}
    with pytest.raises(PySparkException, match=r"(?i)constraint"):
        spark.range(0, MANY + 1, 1, 4).write.jdbc(db.url(), "t", "append", clerk)
    assert count(db) == 0
    spark.range(0, MANY, 1, 4).write.jdbc(db.url(), "t", "append", clerk)
    assert count(db) == MANY


def test_a_staging_table_is_cleared_once_its_owner_is_dead(spark, db, command, eventually):
    script = f"""
        import time
        from pyspark.sql import SparkSession
        spark = SparkSession.builder.getOrCreate()
        rows = spark.sparkContext.range(2).map(lambda n: time.sleep(100) or (n,))
        spark.createDataFrame(rows, "id long").write.jdbc("{db.url()}", "t", "append", {LOGIN})
    """
    with command("submit", "job.py", script=script, wait=False) as owner:
        eventually(lambda: len(db.tables()) == 3)
        spark.range(1).write.jdbc(db.url(), "t", "append", LOGIN)
        assert len(db.tables()) == 3
        owner.kill()
    eventually(lambda: db.sql(db.connections) == ["0"])
    spark.range(1).write.jdbc(db.url(), "t", "append", LOGIN)
    assert (db.tables(), count(db)) == (["t"], 3)


@pytest.mark.parametrize("most", [1, 3])
def test_num_partitions_caps_the_connections(start, db, most):
    start("local[4]")
    seen, rows = [], SparkSession.builder.getOrCreate().range(0, MANY, 1, 8)
    writer = threading.Thread(
        target=rows.write.jdbc, args=(db.url(), "t", "overwrite", LOGIN | {"numPartitions": most})
    )
    writer.start()
    while writer.is_alive():
        seen += map(int, db.sql(db.connections))
    assert count(db) == MANY and max(seen) <= most + 1  # one that was closed may not have ended yet


def test_cancelling_a_job_ends_its_statement(spark, db, eventually):
    spark.range(10_000).write.jdbc(db.url(), "t", "overwrite", LOGIN)
    # It has groups, since MySQL runs a subquery of one row as soon as it is asked for the columns.
    triples = "(select count(*) n from t a, t b, t c where a.id + b.id + c.id = -7 group by a.id) q"
    slow = spark.read.jdbc(db.url(), triples, properties=LOGIN)

    def is_running():
        return any("-7" in line for line in db.sql(db.statements))

    canceller = threading.Thread(target=lambda: eventually(is_running) or spark.sparkContext.cancelAllJobs())
    canceller.start()
    with pytest.raises(PySparkException, match="cancelled"):
        slow.collect()
    canceller.join()
    eventually(lambda: not is_running())


def test_a_read_that_breaks_off_is_an_error(spark, db):
    spark.range(MANY).write.jdbc(db.url(), "t", "overwrite", LOGIN)
    last_fails = f"(select (select a.id from t a where a.id >= 0 and t.id = {MANY - 1}) n from t) q"
    if db.scheme == "mysql":
        last_fails = f"(select if(id = {MANY - 1}, exp(id), 0) n from t) q"
    with pytest.raises(PySparkException, match="The database answered"):
        spark.read.jdbc(db.url(), last_fails, properties=LOGIN).agg(F.count("n")).collect()
    assert len(spark.read.jdbc(db.url(), "t", properties=LOGIN).rdd.take(3)) == 3


def test_tls_is_verified_as_asked(spark, db):
    authority = {"postgresql": "sslrootcert", "mysql": "serverSslCert"}[db.scheme] + f"={db.authority}"
    assert (
        spark.read.jdbc(f"{db.url(host='localhost')}?sslMode=verify-full&{authority}", "t", properties=LOGIN).count()
        == 1
    )
    assert spark.read.jdbc(f"{db.url()}?sslMode=verify-ca&{authority}", "t", properties=LOGIN).count() == 1
    implied = "ssl=true" if db.scheme == "postgresql" else "verifyServerCertificate=true"
    for query in (f"sslMode=verify-full&{authority}", "sslMode=verify-ca", implied):  # another name, or no authority
        with pytest.raises(AnalysisException, match="certificate"):
            spark.read.jdbc(f"{db.url()}?{query}", "t", properties=LOGIN)
    with pytest.raises(NotImplementedError, match="trustCertificateKeyStoreUrl"):
        spark.read.jdbc(f"{db.url()}?trustCertificateKeyStoreUrl=file:a.jks", "t", properties=LOGIN)


def test_a_password_shows_nowhere(start, db, tmp_path, capsys):
    start(spark_eventLog_enabled="true", spark_eventLog_dir=str(tmp_path))
    spark, url = SparkSession.builder.getOrCreate(), f"{db.url()}?user=spark&password=s3cret"
    spark.sql(f"create temporary view v using jdbc options (url '{url}', dbtable 't')")
    spark.sql("insert into v select * from v")
    spark.read.jdbc(url, "t").where("id = 1").explain(extended=True)
    with pytest.raises(PySparkException) as caught:
        spark.read.jdbc(url, "t", predicates=["no_such_column"]).collect()
    spark.stop()
    logs = "".join(path.read_text() for path in tmp_path.rglob("*") if path.is_file())
    assert "jdbc" in logs and "s3cret" not in logs + capsys.readouterr().out + str(caught.value)


def test_mysql_refuses_what_could_not_be_whole_or_would_reach_other_tables(spark, mariadb):
    mariadb.sql("create or replace table m (id bigint) engine = MyISAM; create table p (id bigint primary key)")
    mariadb.sql(
        "create table c (id bigint references p (id) on delete cascade); "
        "insert into p values (1); insert into c values (1)"
    )
    with pytest.raises(NotImplementedError, match="MyISAM"):
        spark.range(1).write.jdbc(mariadb.url(), "m", "append", LOGIN)
    for truncate in (True, False):
        with pytest.raises(PySparkException, match="foreign key"):
            spark.range(1).write.jdbc(mariadb.url(), "p", "overwrite", LOGIN | {"truncate": truncate})
    assert mariadb.sql("select * from c; drop table c, p, m") == ["1"]


def test_mysql_takes_a_first_login_without_tls(spark, mysql):
    mysql.sql(f"{mysql.add_user}; grant select on shop.* to clerk")
    url = f"{mysql.url()}?useSSL=false&allowPublicKeyRetrieval=true"
    assert spark.read.jdbc(url, "(select 7 n) q", properties={"user": "clerk", "password": "c"}).collect() == [(7,)]


def test_a_server_that_wants_a_key_for_every_table_takes_an_append(spark, mysql):
    mysql.sql("create table keyed (id bigint primary key); set global sql_require_primary_key = on")
    try:
        through_tasks(spark.range(0, MANY, 1, 4)).write.jdbc(mysql.url(), "keyed", "append", LOGIN)
    finally:
        mysql.sql("set global sql_require_primary_key = off")
    assert mysql.sql("select count(*) from keyed; drop table keyed") == [str(MANY)]


def test_on_a_cluster_a_write_is_whole_or_absent(start, db):
    spark = SparkSession(start("local-cluster[2,1,512]"))
    failing = spark.range(0, MANY, 1, 4).selectExpr(f"if(id = {MANY - 1}, raise_error('the last row'), id) id")
    with pytest.raises(PySparkException, match="the last row"):
        through_tasks(failing).write.jdbc(db.url(), "t", "append", LOGIN)
    assert (db.tables(), count(db)) == (["t"], 1)
    through_tasks(spark.range(0, MANY, 1, 4)).write.jdbc(db.url(), "t", "append", LOGIN)
    read = spark.read.jdbc(db.url(), "t", "id", 0, MANY, 4, properties=LOGIN)
    assert read.agg(F.count("*"), F.sum("id")).first() == (MANY + 1, sum(range(-1, MANY)))
