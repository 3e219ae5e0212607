import fsspec
import pytest

from pyspk.api.inputs import Input
from pyspk.files.stores.base import Block
from pyspk.files.stores.others import FsspecStore
from pyspk.plan.pipeline import piped
from pyspk.plan.steps import map_step
from pyspk.plan.work import Environment
from pyspk.runtime.messages import StoredFile, TaskReport
from pyspk.runtime.storage_level import StorageLevel
from pyspk.scheduler import protocol
from pyspk.scheduler.machine import Scheduler
from pyspk.scheduler.state import Policy


@pytest.fixture(autouse=True)
def each_file_lies_on_the_host_of_its_name(monkeypatch):
    monkeypatch.setattr(FsspecStore, "blocks", lambda store, file: [Block(0, file.size, [file.name])])


@pytest.fixture
def scheduler():
    scheduler = Scheduler(Policy(locality_wait=3))
    for executor, host in enumerate(["east", "west"]):
        scheduler.handle(protocol.ExecutorAdded(executor, f"node-{host}", host), 0)
    return scheduler


def lines_on(*hosts):
    for host in hosts:
        fsspec.filesystem("memory").pipe(f"/data/{host}", b"line")
    node = piped(Input(",".join(f"memory://data/{host}" for host in hosts), "/", {}).lines(1), map_step(len))
    node.resolve()
    return node


def submit(scheduler, node, job=0):
    return launches(scheduler, protocol.JobSubmitted(job, node, range(node.num_partitions), Environment({})))


def launches(scheduler, event, now=0):
    commands = scheduler.handle(event, now)
    return {command.task.partition: command.executor for command in commands if isinstance(command, protocol.Launch)}


def test_tasks_go_to_the_hosts_of_their_splits(scheduler):
    assert submit(scheduler, lines_on("west", "east")) == {0: 1, 1: 0}


def test_a_task_waits_a_while_for_its_host_and_then_goes_anywhere(scheduler):
    assert submit(scheduler, lines_on("west", "west")) == {0: 1}
    assert launches(scheduler, protocol.Tick(), now=2) == {}
    assert launches(scheduler, protocol.Tick(), now=3) == {1: 0}


def test_nobody_waits_for_a_host_without_executors(scheduler):
    assert len(submit(scheduler, lines_on("north", "south"))) == 2


def test_a_cached_block_outweighs_the_split(scheduler):
    node = lines_on("east")
    node.level = StorageLevel.MEMORY_ONLY
    assert submit(scheduler, node) == {0: 0}
    cached = (((node.id, 0), StoredFile("node-west", "block", 1)),)
    scheduler.handle(protocol.TaskReported(TaskReport(0, b"", cached=cached)), 0)
    assert submit(scheduler, node, job=1) == {0: 1}
