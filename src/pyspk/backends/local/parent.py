"""The fresh, thread-free process that executors are forked from. It outlives its driver only to clean up."""

import gc
import multiprocessing
import os
import pickle
import signal
import socket
import sys
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

from pyspk._native.process import die_with_parent
from pyspk.backends.local import control as messages
from pyspk.executor.serve import serve
from pyspk.runtime.node import NodeConfig, sweep_abandoned

POLL_SECONDS = 0.5  # a process that a user forked can hold a dead one's descriptors open


def main() -> None:
    driver, control = int(sys.argv[1]), socket.socket(fileno=int(sys.argv[2]))
    config: NodeConfig = pickle.load(sys.stdin.buffer)
    del sys.argv[1:]
    executors: dict[int, BaseProcess] = {}
    gc.freeze()  # what is loaded now stays shared with the executors
    try:
        with suppress(EOFError, ConnectionError):
            _supervise(driver, control, config, executors)
    finally:
        for process in executors.values():
            kill_group(process.pid)
        for process in executors.values():
            process.join()
    config.scratch.remove()
    os._exit(0)


def _supervise(driver: int, control: socket.socket, config: NodeConfig, executors: dict[int, BaseProcess]) -> None:
    unswept = {os.path.dirname(folder) for folder in config.scratch}
    while os.getppid() == driver:
        ready = wait([control, *(process.sentinel for process in executors.values())], 0 if unswept else POLL_SECONDS)
        if control in ready:
            kind, executor, slot, descriptors = messages.receive(control)
            if kind == messages.START:
                executors[executor] = process = _fork(control, descriptors[0], config, slot)
                messages.send(control, messages.STARTED, executor, process.pid or 0)
            elif executor in executors:
                kill_group(executors[executor].pid)
        elif unswept:
            sweep_abandoned(unswept.pop())
        for executor, process in list(executors.items()):
            if process.exitcode is not None:
                kill_group(process.pid)
                messages.send(control, messages.EXITED, executor, executors.pop(executor).exitcode or 0)


def _fork(control: socket.socket, descriptor: int, config: NodeConfig, slot: int) -> BaseProcess:
    parent = os.getpid()

    def run() -> None:
        os.setpgid(0, 0)
        die_with_parent(parent)
        control.close()
        os.set_inheritable(descriptor, False)
        serve(Connection(descriptor), config, slot)

    process = multiprocessing.get_context("fork").Process(target=run, name=f"pyspk-executor-{slot}")
    process.start()
    with suppress(OSError):  # whichever comes first, so that a kill never finds it without a group
        os.setpgid(process.pid or 0, 0)
    os.close(descriptor)
    return process


def kill_group(leader: int | None) -> None:
    """End an executor and the processes that its tasks started."""
    if leader:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)
