"""Reading files: splits, what is skipped, and what the log says."""

import csv
import io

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
