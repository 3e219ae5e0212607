import json
import shutil
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "word_count.py"
PRINT_CONF = """
    import json, sys
    from pyspark import SparkConf, SparkContext
    sc = SparkContext(conf=SparkConf().set("spark.x.code", "code"))
    print(json.dumps({"argv": sys.argv[1:], **dict(sc.getConf().getAll())}))
"""


def test_the_example_counts_words(command, tmp_path):
    (tmp_path / "words.txt").write_text("The cat\nthe dog, the cat\n")
    assert command("submit", EXAMPLE, "words.txt").stdout.split() == ["3", "the", "2", "cat"]


def test_standard_output_is_the_scripts_own_and_tasks_can_import_pyspark_and_its_neighbours(command, tmp_path):
    (tmp_path / "neighbour.py").write_text(
        "from pyspark import TaskContext\ndef part(_): return TaskContext.get().partitionId()"
    )
    script = """
        import findspark; findspark.init()
        import neighbour, pyspark.rdd, pyspark.serializers
        from pyspark.context import SparkContext
        sc = SparkContext(serializer=pyspark.serializers.MarshalSerializer())
        sc.range(1).foreach(lambda _: print("from a task"))
        print(sc.range(2, numSlices=2).map(neighbour.part).collect(), sc.version, sc.appName, __name__)
    """
    done = command("submit", "job.py", script=script)
    assert (done.stdout, done.stderr) == ("[0, 1] 4.3.0 job.py __main__\n", "from a task\n")


def test_an_rdd_script_loads_no_heavy_library(command):
    script = """
        import sys
        from pyspark import SparkContext
        loaded = lambda _=None: sorted({"numpy", "pyarrow", "duckdb", "fsspec"} & set(sys.modules))
        print(SparkContext().range(2).keyBy(str).groupByKey().flatMap(loaded).collect(), loaded())
    """
    assert command("submit", "job.py", script=script).stdout == "[] []\n"


def test_settings_follow_sparks_precedence(command, tmp_path):
    (tmp_path / "conf").mkdir()
    defaults = "\ufeffspark.master  local[3]\r\n# a comment \\\r\nspark.x.flag=file\r\n  spark.x.code : file\r\n"
    (tmp_path / "conf/spark-defaults.conf").write_text(defaults + "spark.x.file a \\\r\n   b\\u00e9 \r\nother=1\r\n")
    (tmp_path / "own.conf").write_text("spark.x.own yes")
    env = {"SPARK_CONF_DIR": "conf"}
    flags = ["--conf", "spark.x.flag=a=b", "-c", "spark.x.code=flag", "--name", "flag", "--conf=spark.app.name=conf"]

    def conf(*arguments):
        return json.loads(command("submit", *arguments, "job.py", "--name", "-x", script=PRINT_CONF, env=env).stdout)

    expected = {"spark.master": "local[3]", "spark.x.flag": "a=b", "spark.x.code": "code", "spark.x.file": "a bé"}
    assert conf(*flags).items() >= (expected | {"spark.app.name": "flag", "argv": ["--name", "-x"]}).items()
    own = conf("--properties-file", "own.conf", "--executor-memory", "1g")
    assert (own["spark.x.own"], own["spark.master"], own["spark.executor.memory"]) == ("yes", "local[*]", "1g")
    assert "spark.x.file" not in own


def test_files_are_shipped_and_jvm_flags_get_one_line(command, tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/zipped.py").write_text("N = 1")
    (tmp_path / "data.txt").write_text("2")
    shutil.make_archive(tmp_path / "bundle", "zip", tmp_path / "lib")
    (tmp_path / "lib/zipped.py").rename(tmp_path / "lib/single.py")
    script = """
        import os, single, zipped
        from pyspark import SparkContext, SparkFiles
        read = lambda name: open(SparkFiles.get(name)).read()
        look = lambda _: (zipped.N, single.N, read("data.txt"), read("kit/zipped.py"))
        print(SparkContext().range(1).map(look).first())
    """
    flags = ["--py-files", "bundle.zip,lib/single.py", "--files", "data.txt", "--archives", "bundle.zip#kit"]
    jvm = ["--jars", "a.jar", "--packages", "g:a:1", "--driver-java-options", "-Dx=1"]
    done = command("submit", *flags, *jvm, "job.py", script=script)
    assert done.stdout == "(1, 1, '2', 'N = 1')\n"
    assert done.stderr == "pyspk has no JVM, so --jars, --packages, --driver-java-options are ignored\n"


def test_a_failed_job_prints_the_users_lines_first_and_exits_with_1(command):
    script = "from pyspark import SparkContext\nSparkContext().range(3).map(lambda n: {}[n // 9]).collect()"
    done = command("submit", "job.py", script=script, check=False)
    assert done.returncode == 1
    assert done.stderr.startswith("KeyError: 0\n  File ")
    assert 'job.py", line 2, in <lambda>' in done.stderr.splitlines()[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["submit"], "name the script"),
        (["submit", "absent.py"], "there is no script absent.py"),
        (["submit", "app.jar"], "only Python"),
        (["submit", "--conf", "key", "job.py"], "KEY=VALUE"),
        (["submit", "--properties-file", "absent.conf", "job.py"], "absent.conf"),
        (["submit", "--colour", "job.py"], "--colour"),
        (["run", "no-such-program"], "cannot run no-such-program"),
        (["sumbit"], "usage: pyspk submit"),
    ],
)
def test_a_bad_command_line_names_the_cause(command, arguments, message):
    done = command(*arguments, check=False)
    assert done.returncode != 0
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_run_serves_a_test_suite_even_beside_another_pyspark(command, tmp_path):
    (tmp_path / "site/pyspark").mkdir(parents=True)
    (tmp_path / "site/pyspark/__init__.py").write_text("raise RuntimeError('the other one')")
    script = """
        from py4j.protocol import Py4JJavaError
        import pyspark
        def double(n): return 2 * n
        def test_it(): assert pyspark.SparkContext().range(3).map(double).sum() == 6
    """
    env = {"PYTHONPATH": str(tmp_path / "site"), "PYSPARK_SUBMIT_ARGS": "--master local[1] pyspark-shell"}
    pytest_path = str(Path(__import__("sys").executable).with_name("pytest"))
    assert "1 passed" in command("run", pytest_path, "-p", "no:cacheprovider", "job.py", script=script, env=env).stdout
