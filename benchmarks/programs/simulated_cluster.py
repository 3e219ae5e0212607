"""Drives the scheduler through one shuffle. Tasks are pickled as a backend would, and finish in random order."""

import json
import pickle
import random
import resource
import time

from pyspk.plan.node import LineageNode, RDDImpl, Shuffle
from pyspk.plan.sources import Range
from pyspk.plan.work import Environment
from pyspk.runtime.messages import MapOutput, StoredFile, TaskReport
from pyspk.scheduler import protocol
from pyspk.scheduler.machine import Scheduler
from pyspk.scheduler.state import Policy

EXECUTORS, SLOTS_ON_A_NODE, PARTITIONS = 1000, 8, 10_000


class Reduced(RDDImpl):
    def __init__(self, shuffle):
        self.shuffles = [shuffle]

    def count_partitions(self):
        return PARTITIONS

    def operator(self):
        return print


def node_of(executor):
    return f"tls://10.0.0.{executor // SLOTS_ON_A_NODE}:4000#0123456789abcdef"


def main():
    scheduler, running, pickled_work, tasks = Scheduler(Policy()), [], {}, 0
    for executor in range(EXECUTORS):
        scheduler.handle(protocol.ExecutorAdded(executor, node_of(executor), node_of(executor)), 0)
    last = LineageNode(Reduced(Shuffle(LineageNode(Range(range(10**9), PARTITIONS)), PARTITIONS)))
    event, draw, start = (
        protocol.JobSubmitted(0, last, range(PARTITIONS), Environment({})),
        random.Random(0),
        time.perf_counter(),
    )
    while True:
        for command in scheduler.handle(event, time.monotonic()):
            if isinstance(command, protocol.Launch):
                if command.work.key not in pickled_work:
                    pickled_work[command.work.key] = pickle.dumps(command.work)
                pickle.dumps(command.task)
                running.append(command)
            elif isinstance(command, protocol.Finish):
                assert command.abort is None and len(command.results) == PARTITIONS
                peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
                return {"tasks": tasks, "seconds": time.perf_counter() - start, "peak_bytes": peak}
        executor, work, task = running.pop(draw.randrange(len(running)))
        output = MapOutput(StoredFile(node_of(executor), f"shuffle-task{task.id}-0", 1 << 20), task.id)
        report = TaskReport(task.id, b"" if work.shuffle_partitions is None else output)
        event, tasks = protocol.TaskReported(pickle.loads(pickle.dumps(report))), tasks + 1


print(json.dumps(main()))
