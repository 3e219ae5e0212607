"""Spread plans give what whole ones do. `tests/answers` runs the recorded cases both ways too."""

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from pyspark.sql import functions as F

ROWS = 60_000
FORCED = {"spark.pyspk.sql.distributed": "true", "spark.sql.files.maxPartitionBytes": "300k"}
SHUFFLED = {"spark.sql.autoBroadcastJoinThreshold": "-1", "spark.sql.adaptive.advisoryPartitionSizeInBytes": "1m"}

ORDERED = [
    "select * from facts order by s desc nulls last, x, id",
    "select * from facts order by k nulls last",
    "select id from facts order by struct(k, s) desc, id limit 7 offset 3",
    "select k, count(*) n from facts group by k order by n desc, k limit 5",
    "select id from facts where k = 3 limit 4",
]
UNORDERED = [
    "select k, count(*), count(s), sum(id), min(s), max(d), sum(d), avg(d), bool_or(x > 9) from facts group by k",
    "select count(*), sum(id), stddev(x), corr(x, id), var_pop(7.1d), first(s), last(s, true), bit_xor(id) from facts",
    "select count(*), sum(id), max(x), first(id), stddev(x) from facts where id < 0",
    "select k, first(id), last(s), first(id) filter (where id > 30000), covar_samp(x, id) from facts group by k",
    "select k % 5, count(distinct s), percentile(x, 0.3), hash(collect_list(id)) from facts group by 1",
    "select count(distinct k), count(distinct s), sum(distinct k) from facts",
    "select k % 3 a, length(s) b, grouping_id(), count(*), sum(x) from facts group by cube(k % 3, length(s))",
    "select try_sum(id * 100000000000000), try_sum(-id) from facts",
    "select distinct s, k % 2 from facts",
    "select id, rank() over w, sum(x) over w, lag(id) over w from facts window w as (partition by k order by s)",
    "select id, row_number() over (order by k) from facts where id % 9 = 0",
    *(
        f"select * from facts f {how} join (select * from dims where k > 9) d on f.k = d.k and f.id % 7 <> d.n"
        for how in ("inner", "left", "right", "full", "semi", "anti")
    ),
    "select f.id, d.name from facts f join dims d on f.k <=> d.k",
    "select count(*) from facts f full join dims d on f.id < d.k - 500",
    "select sum(f.id), count(*) from dims a, dims b, facts f where a.k = f.k and b.k = f.id and a.n < b.n",
    "select a.id, b.n from facts a join (select s, count(*) n from facts group by s) b using (s)",
    "select id from facts f where exists (select 1 from facts g where g.id = f.id + 1 and g.x > f.x)",
    "select id from facts f where x > (select avg(x) from facts g where g.k = f.k) and not exists "
    "(select 1 from dims d where d.k = f.k and d.n = 2)",
    "select id from facts f where k < 50 and exists (select * from facts g where g.k = f.id and g.x > 15 and f.x > 1)",
    "select id from facts f where exists (select max(x) from facts where id < 0) and exists (select s from facts "
    "where x > 1 limit 2) and not exists (select s, count(*) from facts g where g.k = f.k group by "
    "s having count(*) > 30)",
    "select id, (select count(*) from dims d where d.k = f.k), (select max(n) from dims) from facts f",
    "select id, k in (select k from dims where n = 1), k not in (select k from dims) from facts",
    "select id, n from facts f, lateral (select n from dims d where d.k = f.k and d.n > f.id % 7)",
    "select k from facts except select k from dims union all select id from range(3)",
    "select part, count(*) from parted where part > 0 group by part",
]


def table_of(frame, is_ordered):
    table = frame.toDF(*map(str, range(len(frame.columns)))).toArrow()
    columns = [pc.round(each, 5) if pa.types.is_floating(each.type) else each for each in table.columns]
    table = pa.table(columns, table.column_names)
    return table if is_ordered else table.sort_by([(name, "ascending") for name in table.column_names])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tables")


@pytest.fixture
def session(spark, folder):
    facts = spark.range(0, ROWS, 1, 1).selectExpr(
        "id",
        "nullif(cast(pmod(hash(id), 600) as int), 7) k",
        "nullif(substr(md5(string(id % 9000)), 1, id % 4), 'a') s",
        "pmod(hash(id, 1), 1000) / 64 x",
        "cast(id / 7 as decimal(12, 2)) d",
        "sha2(string(id), 256) padding",
    )
    if not (folder / "facts").exists():
        pq.write_table(facts.toArrow(), folder / "facts", row_group_size=4000)
        facts.withColumn("part", F.col("id") % 3).write.partitionBy("part").parquet(str(folder / "parted"))

    def session(settings):
        made = spark.newSession()
        for key, value in settings.items():
            made.conf.set(key, value)
        made.read.parquet(str(folder / "facts")).drop("padding").createTempView("facts")
        made.read.parquet(str(folder / "parted")).createTempView("parted")
        dims = [(None if k == 20 else k, k % 7, f"name{k}") for k in range(5, 700, 3)]
        made.createDataFrame(dims, "k int, n int, name string").createTempView("dims")
        return made

    return session


@pytest.mark.parametrize("query", ORDERED + UNORDERED)
def test_the_rows_are_those_of_one_machine(session, query):
    whole = table_of(session({}).sql(query), query in ORDERED)
    for settings in (FORCED, FORCED | SHUFFLED):
        assert table_of(session(settings).sql(query), query in ORDERED).equals(whole)


@pytest.mark.parametrize(
    ("query", "settings", "exchange"),
    [
        ("select k, sum(x) from facts group by k", {}, "Exchange hashpartitioning(k, 2)"),
        ("select id from facts join dims using (k)", {}, "BroadcastExchange"),
        ("select id from facts join dims using (k)", SHUFFLED, "Exchange hashpartitioning(k"),
        ("select * from facts order by x", {}, "Exchange rangepartitioning(x ASC NULLS FIRST, 2)"),
        ("select rank() over (partition by k order by x) from facts", {}, "Exchange hashpartitioning(k, 2)"),
    ],
)
def test_a_plan_has_exchanges_and_several_tasks_share_each_stage(
    sc, session, capsys, tmp_path, query, settings, exchange
):
    frame, tracker = session(FORCED | settings).sql(query), sc.statusTracker()
    frame.explain()
    assert exchange in capsys.readouterr().out
    sc.setJobGroup(group := f"{query} {settings}", "")
    frame.write.parquet(str(tmp_path / "rows"))
    sc.setLocalProperty("spark.jobGroup.id", None)
    stages = [stage for job in tracker.getJobIdsForGroup(group) for stage in tracker.getJobInfo(job).stageIds]
    assert min(tracker.getStageInfo(stage).numCompletedTasks for stage in stages) > 1


def test_a_join_goes_by_the_measured_size_of_a_side(sc, session):
    spark = session(FORCED | {"spark.sql.autoBroadcastJoinThreshold": "20k"})
    facts = spark.table("facts")

    def shuffles(side):
        """But for the one that gathers the result."""
        return facts.join(side.select("id"), "id").agg(F.max("x")).rdd.toDebugString().decode().count("Shuffled") - 1

    assert shuffles(facts.where("k = 3")) == 0
    assert shuffles(facts.where("k > 3")) == 2


def test_ranges_are_about_even_and_caching_runs_nothing(sc, session, tmp_path):
    frame = session(FORCED | SHUFFLED).sql("select * from facts order by id % 1000, id")
    jobs = sc.statusTracker().getJobIdsForGroup()[:1]
    frame.cache()
    assert sc.statusTracker().getJobIdsForGroup()[:1] == jobs
    frame.unpersist()
    frame.write.parquet(str(tmp_path / "sorted"))
    sizes = [pq.read_metadata(path).num_rows for path in (tmp_path / "sorted").glob("part-*")]
    assert len(sizes) > 2
    assert max(sizes) < 1.5 * ROWS / len(sizes)
