"""One executor serves two jobs of many tasks. Each task notes its pool in a file."""

import threading
import time

import pytest

TASKS = 24
POOLS = """<allocations>
<pool name="heavy"><weight>3</weight></pool><pool name="owed"><minShare>2</minShare></pool>
</allocations>"""


def order_of_tasks(sc, eventually, folder, pools):
    """No task ends until both jobs are submitted."""
    log, gate = folder / "log", folder / "gate"

    def run(pool):
        def note(_):
            while not gate.exists():
                time.sleep(0.01)
            with open(log, "a") as file:
                file.write(f"{pool}\n")

        sc.setLocalProperty("spark.scheduler.pool", pool)
        sc.range(TASKS, numSlices=TASKS).foreach(note)

    threads = [threading.Thread(target=run, args=[pool]) for pool in pools]
    for count, thread in enumerate(threads, 1):
        thread.start()
        eventually(lambda count=count: len(sc.statusTracker().getActiveJobsIds()) == count)
    gate.touch()
    for thread in threads:
        thread.join()
    return log.read_text().split()


def test_by_default_the_earlier_job_goes_first(start, eventually, tmp_path):
    assert order_of_tasks(start("local[1]"), eventually, tmp_path, "ab") == [*"a" * TASKS, *"b" * TASKS]


def test_fair_pools_take_turns(start, eventually, tmp_path):
    sc = start("local[1]", spark_scheduler_mode="FAIR")
    assert order_of_tasks(sc, eventually, tmp_path, "ab") == [*"ab" * TASKS]


def test_a_pool_below_its_minimum_share_goes_first(start, eventually, tmp_path):
    (tmp_path / "pools.xml").write_text(POOLS)
    sc = start("local[1]", spark_scheduler_mode="FAIR", spark_scheduler_allocation_file=str(tmp_path / "pools.xml"))
    order = order_of_tasks(sc, eventually, tmp_path, ["heavy", "owed"])
    assert order == ["heavy", *["owed"] * TASKS, *["heavy"] * (TASKS - 1)]


@pytest.mark.parametrize("text", ["<allocations>", POOLS.replace("3", "0"), POOLS.replace(' name="owed"', "")])
def test_a_bad_allocation_file_is_named(start, tmp_path, text):
    (tmp_path / "pools.xml").write_text(text)
    with pytest.raises(ValueError, match=r"pools\.xml"):
        start(spark_scheduler_mode="FAIR", spark_scheduler_allocation_file=str(tmp_path / "pools.xml"))
