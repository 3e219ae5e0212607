import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent / "programs"


@pytest.fixture(scope="session")
def submit():
    """Runs one of programs/ on an engine, and returns the JSON that it prints last."""

    def submit(engine, program, *arguments, conf=(), master="local[2]"):
        environment = dict(os.environ)
        command = [Path(sys.executable).with_name("pyspk"), "submit"]
        if engine == "pyspark":
            spark_submit = environment.get("SPARK_SUBMIT") or shutil.which("spark-submit")
            if not spark_submit:
                pytest.skip("PySpark is not installed: put spark-submit on PATH, or name it in SPARK_SUBMIT")
            command = [spark_submit, "--driver-memory", "4g", "--conf", "spark.ui.enabled=false"]
            environment["SPARK_LOCAL_IP"] = "127.0.0.1"
            if (python := Path(spark_submit).with_name("python")).exists():
                environment["PYSPARK_PYTHON"] = str(python)
        command += ["--master", master, *(word for setting in conf for word in ("--conf", setting))]
        done = subprocess.run(
            [*command, PROGRAMS / program, *arguments], env=environment, text=True, capture_output=True
        )
        assert done.returncode == 0, done.stderr[-3000:]
        return json.loads(done.stdout.splitlines()[-1])

    return submit


@pytest.fixture(scope="session")
def figures(request):
    """Collects lines for the end of the report: ratios and sizes, which a table of times does not show."""
    return request.config.stash.setdefault(FIGURES, [])


FIGURES = pytest.StashKey[list]()


def pytest_terminal_summary(terminalreporter, config):
    if lines := config.stash.get(FIGURES, []):
        terminalreporter.section("figures")
        terminalreporter.write_line("\n".join(lines))
