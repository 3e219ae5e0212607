import re

import pytest

SLOW_JOB = """
    import time
    from pyspark import SparkContext
    sc = SparkContext("local[2]")
    print("answer", sc.range(3, numSlices=3).map(lambda n: time.sleep(n / 2) or n).sum())
"""


def test_a_terminal_shows_a_bar_and_erases_it_before_the_results(terminal):
    shown = terminal("submit", "job.py", script=SLOW_JOB).finish()
    assert re.search(r"Stage 0 \[=+ +\] [12]/3 tasks, [12] running  sum at job.py:5", shown)
    assert shown.rpartition("\r\x1b[J")[2].strip() == "answer 3"
    assert shown.count("\n") == 1


@pytest.mark.parametrize(
    ("options", "env"), [(["--conf", "spark.ui.showConsoleProgress=false"], {}), ([], {"TERM": "dumb"})]
)
def test_it_can_be_off(terminal, options, env):
    assert terminal("submit", *options, "job.py", script=SLOW_JOB, env=env).finish() == "answer 3\r\n"


def test_piped_output_has_no_bar(command):
    done = command("submit", "job.py", script=SLOW_JOB)
    assert (done.stdout, done.stderr) == ("answer 3\n", "")


def test_stages_that_run_together_have_a_bar_each(terminal):
    script = """
        import time
        from pyspark import SparkContext
        sc = SparkContext("local[2]")
        left, right = (sc.range(1, numSlices=1).keyBy(lambda _: time.sleep(1)).groupByKey(n) for n in (1, 2))
        print(left.union(right).count())
    """
    shown = terminal("submit", "job.py", script=script).finish()
    assert re.search(r"Stage \d .* 1 running.*\nStage \d .* 1 running.*\x1b\[1A", shown)
    assert shown.endswith("\r\x1b[J\r2\r\n")
