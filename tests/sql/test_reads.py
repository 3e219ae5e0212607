"""Reading files: splits, what is skipped, and what the log says."""

import csv
import datetime as dt
import io
import math
import os
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pyarrow import orc

from pyspk.errors import NotSupportedError

FROM_PYSPARK = Path(__file__).with_name("from_pyspark")
LOS_ANGELES = {"TZ": "America/Los_Angeles"}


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
    done = command("submit", "job.py", str(FROM_PYSPARK / f"kinds.{kind}"), kind, script=script, env=LOS_ANGELES)
    assert done.stdout.strip().split("|") == [
        *("1", "1.50", "1" * 30, "é", "1500-02-28", "1960-01-02 03:04:05.678901", "2024-11-03 08:30:00"),
        *("INTERVAL '1 00:00:02' DAY TO SECOND", "[{2024-07-01 12:00:00}]", "{k -> [1, null]}"),
    ]


@pytest.mark.parametrize("kind", ["parquet", "orc"])
def test_far_timestamps_that_pyspark_wrote_by_the_hybrid_calendar_in_los_angeles(command, kind):
    script = """
        import sys
        from pyspark.sql import SparkSession

        frame = SparkSession.builder.getOrCreate().read.load(*sys.argv[1:]).dropna(subset="t")
        for own, nested in frame.selectExpr("unix_micros(t)", "unix_micros(a[0].t)").collect():
            assert own == nested
            print(own)
    """
    done = command("submit", "job.py", str(FROM_PYSPARK / f"far.{kind}"), kind, script=script, env=LOS_ANGELES)
    assert [*map(int, done.stdout.split())] == [
        *(-62135568422000000, -14826686821500000, -3773747099000000),
        *(-299833199750000, 1719853200000001, 253402329599999999),
    ]


def test_orc_refuses_the_timestamps_that_it_cannot_keep(spark, tmp_path):
    with pytest.raises(Exception, match="before 1970 with a fraction"):
        spark.sql("select timestamp'1960-01-01 00:00:00.5' t").write.orc(str(tmp_path / "old"))


@pytest.mark.parametrize("codec", ["uncompressed", "zlib", "snappy", "lz4", "zstd"])
@pytest.mark.parametrize("version", ["0.11", "0.12"])
def test_orc_timestamps_come_back_from_many_stripes(spark, tmp_path, codec, version):
    micros = [None if n % 7 == 0 else n * 8_446_743_359_999 for n in range(30_000)]
    instants = pa.array(micros, pa.timestamp("us", "UTC"))
    pairs = pa.MapArray.from_arrays(range(len(micros) + 1), pa.repeat("k", len(micros)), instants)
    table = pa.table({"n": range(len(micros)), "t": instants, "m": pairs})
    orc.write_table(table, tmp_path / "f", compression=codec, file_version=version, stripe_size=1 << 16)
    frame = spark.read.orc(str(tmp_path)).selectExpr("n", "unix_micros(t) as t", "unix_micros(m.k) as m")
    assert frame.toArrow().to_pydict() == {"n": list(range(len(micros))), "t": micros, "m": micros}


def retyped_orc(path, column, old, new):
    """A file whose column has a type that Arrow does not write. The types are given as they lie in the footer."""
    orc.write_table(pa.table({"c": column}), path)
    assert path.read_bytes().count(old) == 1
    path.write_bytes(path.read_bytes().replace(old, new))
    return str(path)


def test_hives_decimals_without_a_scale_have_ten_places(spark, tmp_path):
    stored = [Decimal("1.123456789049"), Decimal("-1.123456789051"), None, Decimal("9" * 26 + ".5")]
    path = retyped_orc(tmp_path / "f", pa.array(stored, pa.decimal128(38, 12)), b"\x28\x26\x30\x0c", b"\x20\0\x20\0")
    frame = spark.read.orc(path)
    assert frame.dtypes == [("c", "decimal(38,10)")]
    assert [row.c for row in frame.collect()] == [Decimal("1.123456789"), Decimal("-1.1234567891"), *stored[2:]]


def test_orcs_char_is_padded(spark, tmp_path):
    path = retyped_orc(tmp_path / "f", ["é", "abcd", None], b"\x08\x07\x20\0", b"\x08\x11\x20\x04")
    assert spark.read.orc(path).collect() == [("é   ",), ("abcd",), (None,)]


def test_parquets_legacy_lists(spark):
    frame = spark.read.parquet(str(FROM_PYSPARK / "legacy_lists.parquet"))
    expected = [(1,), (2,)], [(1,), None], [[1], [2, 3]], [1, None], {"k": [(1,)]}, [(1, 2)]
    assert tuple(frame.select(name).first()[0] for name in frame.columns) == expected


@pytest.mark.parametrize("zone", [None, "UTC"])
def test_nanoseconds_are_cut(spark, tmp_path, zone):
    nanos = pa.array([1999, -1, -1000, -1001, None], pa.timestamp("ns", zone))
    pq.write_table(pa.table({"t": nanos, "s": pa.StructArray.from_arrays([nanos], ["t"])}), tmp_path / "f")
    spark.conf.set("spark.sql.session.timeZone", "UTC")
    for name in ("t", "s.t"):
        frame = spark.read.parquet(str(tmp_path)).selectExpr(f"unix_micros(timestamp({name}))")
        assert frame.collect() == frame.rdd.collect() == [(1,), (-1,), (-1,), (-2,), (None,)]


def test_the_rebase_mode_for_reading_also_goes_by_its_older_name(spark, tmp_path):
    spark.conf.set("spark.sql.parquet.datetimeRebaseModeInWrite", "LEGACY")
    spark.sql("select date'1200-02-23' d").write.parquet(str(tmp_path / "written"))
    stored = pq.read_table(tmp_path / "written")
    assert stored["d"].to_pylist() == [dt.date(1200, 3, 1)]
    pq.write_table(stored.replace_schema_metadata(), tmp_path / "bare")
    spark.conf.set("spark.sql.legacy.parquet.datetimeRebaseModeInRead", "LEGACY")
    assert spark.read.parquet(str(tmp_path / "bare")).collect() == [(dt.date(1200, 2, 23),)]


@pytest.mark.parametrize("rows", [1, 200_000])
def test_parquet_with_invalid_utf8_can_be_aggregated_into_a_file(spark, tmp_path, rows):
    texts = pa.array([b"a\xff"] * rows).view(pa.string())
    pq.write_table(pa.table({"n": range(rows), "s": texts}), tmp_path / "f", compression="none")
    spark.read.parquet(str(tmp_path / "f")).groupBy("s").count().write.json(str(tmp_path / "out"))
    assert spark.read.json(str(tmp_path / "out")).collect() == [(rows, "a\ufffd")]


@pytest.mark.parametrize("in_stages", [False, True])
def test_large_reads_skip_missing_and_damaged_files(spark, tmp_path, in_stages):
    spark.conf.set("spark.pyspk.sql.distributed", in_stages)
    for name in "abc":
        pq.write_table(pa.table({"n": range(100_000)}), tmp_path / name, compression="none")
    frame = spark.read.parquet(str(tmp_path), ignoreMissingFiles=True, ignoreCorruptFiles=True)
    assert frame.count() == 300_000
    (tmp_path / "a").unlink()
    with open(tmp_path / "b", "r+b") as file:
        file.write(b"PAR1" + b"\xff" * 100)
    assert frame.selectExpr("count(n)", "max(n)").collect() == [(100_000, 99_999)]


@pytest.mark.parametrize(
    ("kind", "option"), [("parquet", "parquet.encryption.column.keys"), ("orc", "orc.encrypt"), ("csv", "locale")]
)
def test_a_writer_refuses_an_option_that_it_would_ignore(spark, tmp_path, kind, option):
    with pytest.raises(NotSupportedError, match=option):
        spark.range(1).write.format(kind).option(option, "de").save(str(tmp_path / "out"))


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


def test_orc_from_before_the_version_mark_keeps_its_old_timestamps(command):
    script = """
        import sys
        from pyspark.sql import SparkSession

        spark = SparkSession.builder.config("spark.sql.session.timeZone", "UTC").getOrCreate()
        spark.read.orc(sys.argv[1]).write.orc("again")
        for path in (sys.argv[1], "again"):
            print(*sorted(row[0] for row in spark.read.orc(path).selectExpr("string(t)").collect()), sep=", ")
    """
    stored = Path(__file__).with_name("orc_version_1.orc")  # written in Los Angeles
    printed = command("submit", "job.py", str(stored), script=script, env=LOS_ANGELES).stdout
    assert printed.splitlines() == ["1850-06-01 12:00:00, 2020-06-01 12:00:00"] * 2
