import os
import signal

import psutil
import pytest

VALUES = r"""
    select 1, null, 'a\tb', array('x', null), map('k', 1.5, 'a', 2),
    named_struct('a', 1, 'b', 'y', 'c', array(date'2020-01-02')), timestamp'2020-01-02 03:04:05.120', 1e10d,
    cast(0.00000001 as decimal(12,10)), true, x'4142', interval 1 day, interval 14 months;
    create table t (a int, b string) using parquet; show tables; describe t;
    set x=3; select ${x}, '${v}', '${hivevar:v}', '${nope}';
    set spark.sql.cli.print.header=true; select 1 as a, 2 as b
"""
PRINTED_BY_SPARK = [
    '1\tNULL\ta\tb\t["x",null]\t{"a":2.0,"k":1.5}\t{"a":1,"b":"y","c":[2020-01-02]}\t2020-01-02 03:04:05.12\t1.0E10\t'
    "0.0000000100\ttrue\tAB\t1 00:00:00.000000000\t1-2",
    "t",
    f"{'a':20}\t{'int':20}\t{'':20}",
    f"{'b':20}\t{'string':20}\t{'':20}",
    *("x\t3", "3\t7\t7\t", "key\tvalue", "spark.sql.cli.print.header\ttrue", "a\tb", "1\t2"),
]


def test_sql_prints_as_spark_sql_does(command):
    assert command("sql", "-d", "v=7", "-e", VALUES).stdout.splitlines() == PRINTED_BY_SPARK


def test_a_file_stops_at_its_first_error_and_its_tables_last(command, tmp_path):
    script = """-- it's a comment; and more
        create database d; create table d.t (`a;` string); /* one; /* within; */ another; */;;
        insert into d.t values ('é;--\\''), (r'\\');
        select nothing from d.t;
        drop table d.t;"""
    (tmp_path / "load.sql").write_text(script, "utf-8-sig", newline="\r\n")
    failed = command("sql", "--master", "local[1]", "-f", "load.sql", check=False)
    assert failed.returncode == 1
    assert failed.stderr.startswith("pyspk sql: load.sql, line 4: [UNRESOLVED_COLUMN")
    assert failed.stderr.count("\n") == 1
    later = command("run", "spark-sql", "--database", "d", input="select * from t order by 1 -- the end")
    assert later.stdout == "\\\né;--'\n"


def test_the_sql_prompt_outlives_errors_and_interruptions(terminal, eventually):
    prompt = terminal("sql")
    prompt.expect("(default)> ")
    prompt.type("select 1 / 0;")
    prompt.expect("[DIVIDE_BY_ZERO]")
    prompt.expect("(default)> ")
    prompt.type("select 'abandoned")
    prompt.expect("   > ")
    eventually(lambda: psutil.Process(prompt.process.pid).status() == psutil.STATUS_SLEEPING)  # readline now waits
    prompt.process.send_signal(signal.SIGINT)
    prompt.expect("(default)> ")
    prompt.type("select 6 * -- times;\n 7; quit;")
    assert "42\r\n" in prompt.finish()


def test_the_shell_reads_a_pipe(command):
    typed = "def double(n): return 2 * n\n\nfrom pyspark.sql import Row\nsc.range(3).map(double).sum(), sc.master\n"
    assert command("shell", "--master", "local[1]", input=typed).stdout == "(6, 'local[1]')\n"


def test_the_shell_is_ipython_on_a_terminal(terminal):
    prompt = terminal("shell", env={"IPY_TEST_SIMPLE_PROMPT": "1"})
    prompt.expect("In [1]")
    prompt.type("k = 21")
    prompt.type("spark.range(3).rdd.map(lambda row: row.id * k).sum()")
    prompt.expect("Out[2]: 63")
    prompt.type("exit")
    prompt.finish()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["shell", "job.py"], "pyspk shell: job.py is not an option"),
        (["shell", "--master", "k8s://x"], "pyspk shell: pyspk does not support the master 'k8s://x'"),
        (["sql", "-f", "absent.sql"], "pyspk sql: cannot read absent.sql"),
    ],
)
def test_bad_arguments_get_one_line(command, arguments, message):
    done = command(*arguments, check=False, input="")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert done.stderr.startswith(message)


def test_the_shell_is_pythons_console_without_ipython(terminal, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['IPython'] = None")
    prompt = terminal("shell", env={"PYTHONPATH": os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])})
    prompt.expect(">>> ")
    prompt.type("print(sc.range(100).sum()); exit()")
    assert "4950" in prompt.finish()
