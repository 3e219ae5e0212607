import os
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import cloudpickle
import hypothesis
import pytest

import pyspk.dropin  # noqa: F401
from pyspk import SparkConf, SparkContext

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and the programs that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

PYSPK = str(Path(sys.executable).with_name("pyspk"))
SHARED = "shared by tests"


def pytest_addoption(parser):
    parser.addoption("--case", metavar="FILE:LINE", help="of the recorded cases, run only this one")


def pytest_collection_modifyitems(items):
    """Executors cannot import test modules, so their functions and classes travel by value, as a script's do."""
    for module in {item.module for item in items}:
        cloudpickle.register_pickle_by_value(module)


def _stop_context():
    if SparkContext._active_spark_context:
        SparkContext._active_spark_context.stop()


@pytest.fixture
def sc():
    """A context with default settings, kept from test to test."""
    running = SparkContext._active_spark_context
    if running is None or running.appName != SHARED:
        _stop_context()
        running = SparkContext("local[2]", SHARED)
    return running


@pytest.fixture
def start():
    """Makes a context of the test's own. `spark_x_y="z"` sets spark.x.y."""

    def start(master="local[2]", **settings):
        _stop_context()
        return SparkContext(master, conf=SparkConf().setAll((k.replace("_", "."), v) for k, v in settings.items()))

    _stop_context()
    yield start
    _stop_context()


@pytest.fixture
def command(tmp_path):
    """Runs the `pyspk` command in the test's folder, with `script` saved there as job.py."""

    def command(*arguments, script="", env=None, wait=True, check=True, **options):
        (tmp_path / "job.py").write_text(textwrap.dedent(script))
        environment = {key: value for key, value in os.environ.items() if not key.startswith(("SPARK_", "MASTER"))}
        options |= {"cwd": tmp_path, "env": environment | (env or {}), "text": True}
        if not wait:
            return subprocess.Popen([PYSPK, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)
        done = subprocess.run([PYSPK, *arguments], capture_output=True, timeout=100, **options)
        assert not check or done.returncode == 0, done.stderr
        return done

    return command


@pytest.fixture
def eventually():
    def eventually(condition, seconds=20):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, "it never came true"
            time.sleep(0.01)

    return eventually


@pytest.fixture
def stored_files():
    """The names of a context's shuffle files, blocks, results and broadcasts."""

    def stored_files(sc, prefix=("shuffle", "slot", "result", "broadcast", "spill")):
        folders = sc._application.backend.scratch
        return sorted(path for folder in folders for path in Path(folder).iterdir() if path.name.startswith(prefix))

    return stored_files


class Terminal:
    """The user's side of a command that runs on a pseudo-terminal."""

    def __init__(self, arguments, **options):
        self._ours, theirs = os.openpty()
        self.process = subprocess.Popen(arguments, stdin=theirs, stdout=theirs, stderr=theirs, **options)
        os.close(theirs)
        self._shown = b""

    def _read(self):
        try:
            more = os.read(self._ours, 65536)
        except OSError:  # Linux's way to say that the other side has closed
            more = b""
        self._shown += more
        return more

    def expect(self, text):
        while text.encode() not in self._shown:
            assert self._read(), self._shown
        self._shown = self._shown.partition(text.encode())[2]

    def type(self, line):
        os.write(self._ours, f"{line}\n".encode())

    def finish(self):
        """What it has shown since the last text that was expected."""
        while self._read():
            pass
        assert self.process.wait() == 0, self._shown
        return self._shown.decode()

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self._ours)


@pytest.fixture
def terminal(tmp_path):
    """As `command`, on a terminal."""
    opened = []

    def terminal(*arguments, script="", env=None):
        (tmp_path / "job.py").write_text(textwrap.dedent(script))
        environment = {**os.environ, "TERM": "xterm", "HOME": str(tmp_path), **(env or {})}
        opened.append(Terminal([PYSPK, *arguments], cwd=tmp_path, env=environment))
        return opened[-1]

    yield terminal
    for each in opened:
        each.close()
