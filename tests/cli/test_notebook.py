"""Cells run in a real Jupyter kernel."""

import pytest
from jupyter_client import KernelManager

FIRST_CELL = """
import time
import pyspk.dropin
from pyspark.sql import SparkSession
spark = SparkSession.builder.master("local[2]").appName("<mine>").getOrCreate()
sc = spark.sparkContext
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("notebook")
    manager = KernelManager(ip="127.0.0.1", connection_file=str(folder / "kernel.json"))
    manager.start_kernel(cwd=folder)
    client = manager.client()

    def run(cell, interrupts=False):
        """The contents of its outputs. An interruption comes when it first displays something."""
        outputs = []

        def receive(message):
            if message["msg_type"] not in ("status", "execute_input"):
                outputs.append(message["content"])
            if interrupts and message["msg_type"] == "display_data":
                manager.interrupt_kernel()

        client.execute_interactive(cell, output_hook=receive, timeout=60, stop_on_error=False)
        return outputs

    try:
        client.start_channels()
        client.wait_for_ready(60)
        assert not [output for output in run(FIRST_CELL) if "ename" in output]
        yield run
    finally:
        client.stop_channels()
        manager.shutdown_kernel()


def printed(outputs):
    return "".join(output["text"] for output in outputs if output.get("name") == "stdout")


def test_tasks_run_a_function_from_an_earlier_cell(run):
    run("def square(n):\n    return n * n")
    assert printed(run("print(sc.range(4).map(square).collect())")) == "[0, 1, 4, 9]\n"


def test_a_frame_is_a_table_when_asked(run):
    frame = "spark.createDataFrame([('<b>&', None), ('x' * 30, 1), ('', 2)], '`<a>` string, n int')"
    assert run(frame)[-1]["data"] == {"text/plain": "DataFrame[<a>: string, n: int]"}
    run("spark.sql('set spark.sql.repl.eagerEval.maxNumRows=2')")
    run("spark.conf.set('spark.sql.repl.eagerEval.enabled', True)")
    shown = run(frame)[-1]["data"]
    assert shown["text/html"].splitlines() == [
        "<table border='1'>",
        "<tr><th>&lt;a&gt;</th><th>n</th></tr>",
        "<tr><td>&lt;b&gt;&amp;</td><td>NULL</td></tr>",
        f"<tr><td>{'x' * 17}...</td><td>1</td></tr>",
        "</table>",
        "only showing top 2 rows",
    ]
    assert "<b>&|NULL|" in shown["text/plain"]


def test_the_session_describes_itself(run):
    shown = run("spark")[-1]["data"]["text/html"]
    assert "<code>&lt;mine&gt;</code>" in shown
    url = printed(run("print(sc.uiWebUrl or '', end='')"))
    assert (f'href="{url}"' in shown) == bool(url)


def test_a_long_job_shows_a_bar_and_can_be_interrupted(run):
    outputs = run("sc.range(2).foreach(lambda _: time.sleep(100))", interrupts=True)
    bars = [output["data"]["text/html"] for output in outputs if "data" in output]
    assert '<progress value="0" max="2">' in bars[0]
    assert bars[-1] == ""
    assert outputs[-1]["ename"] == "KeyboardInterrupt"
    assert printed(run("print(sc.range(5).count())")) == "5\n"
