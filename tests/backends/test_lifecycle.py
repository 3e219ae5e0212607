"""However a driver ends, it leaves no process and no file."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

SCRIPT = """
    import json, os, sys, time
    from pyspark import SparkContext

    sc = SparkContext("local[2]")
    kept = sc.range(100).keyBy(str).groupByKey().cache(), sc.broadcast(1)
    pids = sc.range(8, numSlices=8).flatMap(lambda _: [os.getpid(), os.getppid()]).distinct().collect()
    kept[0].count()
    print(json.dumps([pids, sc._application.backend.scratch]), flush=True)

    def spin(_):
        open("spinning", "w").close()
        while True:
            pass
"""


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def nothing_is_left(pids, folders):
    return all(map(is_gone, pids)) and not any(map(os.path.exists, folders))


@pytest.mark.parametrize("ending", ["sc.stop()", "pass", "raise SystemExit(3)", "1 / 0"])
def test_an_ending_script_cleans_up_before_it_exits(command, ending):
    done = command("submit", "job.py", script=f"{SCRIPT}\n    {ending}", check=False)
    assert nothing_is_left(*json.loads(done.stdout))


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_driver_that_is_stopped_in_mid_job_cleans_up(command, tmp_path, eventually, how):
    with command("submit", "job.py", script=f"{SCRIPT}\n    sc.range(2).foreach(spin)", wait=False) as driver:
        left = json.loads(driver.stdout.readline())
        eventually((tmp_path / "spinning").exists)
        driver.send_signal(how)
    eventually(lambda: nothing_is_left(*left))


def test_after_ctrl_c_the_next_job_runs(command, tmp_path, eventually):
    ending = """
    try:
        sc.range(2).foreach(spin)
    except KeyboardInterrupt:
        print(kept[0].count())
    """
    with command("submit", "job.py", script=SCRIPT + ending, wait=False, start_new_session=True) as driver:
        eventually((tmp_path / "spinning").exists)
        os.killpg(driver.pid, signal.SIGINT)  # as a terminal sends it
        out, err = driver.communicate()
    assert (out.splitlines()[-1], err) == ("100", "")


def test_ctrl_c_while_a_job_is_handed_over_cancels_it(start, tmp_path, eventually, monkeypatch):
    sc = start("local[1]")
    backend = sc._application.backend

    def spin(_):
        (tmp_path / "spinning").touch()
        while True:
            pass

    def interrupted():
        monkeypatch.undo()
        backend.wake()
        eventually((tmp_path / "spinning").exists)
        raise KeyboardInterrupt

    job = sc.range(1).map(spin)
    monkeypatch.setattr(backend, "wake", interrupted)
    with pytest.raises(KeyboardInterrupt):
        job.collect()
    assert sc.range(3).count() == 3


def test_scratch_that_nobody_could_remove_goes_at_a_later_start(command, start, eventually):
    with command("submit", "job.py", script=f"{SCRIPT}\n    time.sleep(60)", wait=False) as driver:
        pids, folders = json.loads(driver.stdout.readline())
        start().range(2).count()
        assert all(map(os.path.exists, folders))
        driver.send_signal(signal.SIGSTOP)
        for pid in sorted(pids, key=lambda pid: psutil.Process(pid).ppid() != driver.pid)[:1]:
            os.kill(pid, signal.SIGKILL)
        driver.kill()
    eventually(lambda: all(map(is_gone, pids)))
    assert all(map(os.path.exists, folders))
    start()
    eventually(lambda: nothing_is_left(pids, folders))


def test_scratch_is_private_and_without_the_ui_no_port_is_open(start):
    sc = start(spark_ui_enabled="false")
    sc.range(2).count()
    assert {Path(folder).stat().st_mode & 0o777 for folder in sc._application.backend.scratch} == {0o700}
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    assert not [connection for process in processes for connection in process.net_connections("inet")]


def test_it_works_from_an_interactive_prompt(tmp_path):
    lines = [
        "import pyspk.dropin",
        "from pyspark import *",
        "sc = SparkContext('local')",
        "def twice(n): return 2 * n",
        "",
    ]
    typed = "\n".join([*lines, "sc.range(4).map(twice).collect()"])
    done = subprocess.run([sys.executable, "-i"], input=typed, text=True, capture_output=True, cwd=tmp_path)
    assert done.stdout == "[0, 2, 4, 6]\n", done.stderr


def test_a_process_that_the_script_forks_leaves_the_context_alone(command):
    script = """
        import os, sys
        from pyspark import SparkContext
        sc = SparkContext("local[2]")
        shared = sc.broadcast(5)
        if not os.fork():
            sys.exit()
        os.wait()
        print(sc.range(3).map(lambda n: n * shared.value).sum())
    """
    assert command("submit", "job.py", script=script).stdout == "15\n"


@pytest.mark.parametrize(("master", "slots"), [("local", 1), ("local[3]", 3), ("local[2, 4]", 2)])
def test_executors_are_as_many_as_asked_for_and_long_lived(start, master, slots):
    sc = start(master)
    pids = {pid for _ in range(3) for pid in sc.range(6, numSlices=6).map(lambda _: os.getpid()).collect()}
    assert len(pids) == sc.defaultParallelism == slots
    assert os.getpid() not in pids
