"""Reading files: splits, what is skipped, and what the log says."""

import csv
import io
import math
import os
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st


@pytest.fixture
def read(spark, tmp_path, capfd):
    """The rows of a CSV file, and the lines that reading it logs."""

    def read(content, schema=None, **options):
        (path := tmp_path / "data.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        frame = spark.read.csv(str(path), schema, **options)
        frame.collect()
        return [tuple(row) for row in frame.collect()], capfd.readouterr().err.splitlines()

    return read


@pytest.mark.parametrize(
    ("content", "schema", "advice"),
    [
        ("a,b\n1,2\n", "a int, b int", "header=True"),
        ("1;2\n", "a int, b int", "sep=';'"),
        ('1,"x\ny",2\n', "a int, b string, c int", "multiLine=True"),
        ('1,"x"", y"\n', "a int, b string", "escape='\"'"),
        ("1,NA\n", "a int, b int", "nullValue='NA'"),
        ("1, 2\n", "a int, b int", "ignoreLeadingWhiteSpace"),
        ("1,31/01/2024\n", "a int, b date", "dateFormat"),
        (b"1,caf\xe9\n", "a int, b string", "encoding"),
    ],
)
def test_one_log_line_names_the_likely_option(read, content, schema, advice):
    _, [line] = read(content, schema)
    assert "data.csv has " in line
    assert advice in line


def test_a_clean_file_logs_nothing(read):
    assert read("\ufeffa,b\r\n1,\r\n\r\n", header=True, inferSchema=True) == ([(1, None)], [])


def test_the_log_line_counts_across_tasks(spark, read):
    spark.conf.set("spark.sql.files.maxPartitionBytes", "300k")
    rows, [line] = read("".join(f"{n},{'x' if n % 100 == 0 else n}\n" for n in range(150_000)), "a int, b int")
    assert rows == [(n, None if n % 100 == 0 else n) for n in range(150_000)]
    assert "has 1,500 rows" in line


def test_inference_sees_every_split(spark, read):
    spark.conf.set("spark.sql.files.maxPartitionBytes", "300k")
    rows, _ = read(
        "a,b,c\n" + "1,2,2024-01-01\n" * 100_000 + "1.5,x,2024-01-01 10:00:00", header=True, inferSchema=True
    )
    assert (len(rows), *map(repr, rows[0])) == (100_001, "1.0", "'2'", "datetime.datetime(2024, 1, 1, 0, 0)")


def test_failfast_shows_the_record(read):
    with pytest.raises(Exception, match=r"'x,2' of .*data.csv does not fit"):
        read("1,2\nx,2\n", "a int, b int", mode="FAILFAST")


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.lists(st.text('a,"\n é', min_size=1), min_size=2, max_size=2), min_size=1), st.sampled_from([0, 1]))
def test_what_pythons_csv_module_writes_comes_back(read, rows, quoting):
    csv.writer(text := io.StringIO(), quoting=quoting, lineterminator="\n").writerows(rows)
    assert read(text.getvalue(), multiLine=True, escape='"') == ([tuple(row) for row in rows], [])


def test_records_span_the_blocks_of_a_large_file(read):
    rows, _ = read("".join(f'{n},"é\r\n{n}"\r\n' for n in range(300_000)), "a int, b string", multiLine=True)
    assert rows == [(n, f"é\n{n}") for n in range(300_000)]


def test_pruned_partitions_and_row_groups_are_not_read(spark, tmp_path):
    for key in (1, 2):
        (tmp_path / f"k={key}").mkdir()
        pq.write_table(pa.table({"n": range(2000)}), tmp_path / f"k={key}" / "f", row_group_size=1000)
    frame = spark.read.parquet(str(tmp_path))
    (tmp_path / "k=2" / "f").unlink()
    with open(tmp_path / "k=1" / "f", "r+b") as file:
        file.write(b"PAR1" + b"\xff" * 100)
    wanted = frame.selectExpr("n", "k as key").where("key < 2 and n >= 1998")
    assert wanted.collect() == wanted.rdd.collect() == [(1998, 1), (1999, 1)]
    with pytest.raises(Exception, match=r"FAILED_READ_FILE.*k=2/f"):
        frame.where("k = 2").collect()


@pytest.mark.parametrize("kind", ["parquet", "orc"])
def test_files_that_pyspark_wrote_in_los_angeles(command, kind):
    script = """
        import sys
        from pyspark.sql import SparkSession

        spark = SparkSession.builder.config("spark.sql.session.timeZone", "UTC").getOrCreate()
        frame = spark.read.load(*sys.argv[1:])
        print(*frame.select(*(frame[name].cast("string") for name in frame.columns if name != "b")).first(), sep="|")
    """
    path = str(Path(__file__).with_name("from_pyspark") / f"kinds.{kind}")
    done = command("submit", "job.py", path, kind, script=script, env={"TZ": "America/Los_Angeles"})
    assert done.stdout.strip().split("|") == [
        *("1", "1.50", "1" * 30, "é", "1500-02-28", "1960-01-02 03:04:05.678901", "2024-11-03 08:30:00"),
        *("INTERVAL '1 00:00:02' DAY TO SECOND", "[{2024-07-01 12:00:00}]", "{k -> [1, null]}"),
    ]


def test_orc_refuses_the_timestamps_that_it_cannot_keep(spark, tmp_path):
    with pytest.raises(Exception, match="before 1970 with a fraction"):
        spark.sql("select timestamp'1960-01-01 00:00:00.5' t").write.orc(str(tmp_path / "old"))
    spark.sql("select timestamp'9999-01-01' t").write.orc(str(tmp_path / "far"))
    with pytest.raises(Exception, match="out of range"):
        spark.read.orc(str(tmp_path / "far")).collect()


@pytest.mark.parametrize("in_stages", [False, True])
def test_a_nan_is_found_in_a_large_file(spark, tmp_path, in_stages):
    spark.conf.set("spark.pyspk.sql.distributed", in_stages)
    spark.conf.set("spark.sql.files.maxPartitionBytes", "1m")
    reals = pa.array([math.nan if n == 123_456 else n / 7 for n in range(200_000)])
    table = pa.table({"v": reals, "s": pa.StructArray.from_arrays([reals], ["x"])})
    pq.write_table(table, tmp_path / "f", row_group_size=30_000)
    frame = spark.read.parquet(str(tmp_path))
    for name in ("v", "s.x"):
        assert frame.where(f"{name} > 1e9").count() == 1
        assert repr(tuple(frame.selectExpr(f"min({name})", f"max({name})").first())) == "(0.0, nan)"


@pytest.mark.parametrize(("rows", "in_stages"), [(2, False), (200_000, False), (200_000, True)])
def test_a_file_replaced_with_its_size_and_time_is_read_anew(spark, tmp_path, rows, in_stages):
    spark.conf.set("spark.pyspk.sql.distributed", in_stages)
    path = tmp_path / "f"
    for number, name in enumerate("aabb"):
        start = number * rows
        pq.write_table(pa.table({name: range(start, start + rows)}), path, compression="none", use_dictionary=False)
        os.utime(path, (1e9, 1e9))
        assert spark.read.parquet(str(path)).where(f"{name} >= {start}").count() == rows
