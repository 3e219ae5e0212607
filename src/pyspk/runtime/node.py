"""A node's private scratch space, and what its executors need to know."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from pyspk._native.column import Column
from pyspk._native.frames import read_batches
from pyspk.runtime.messages import StoredFile

PREFIX = "pyspk-scratch-"
IN_USE_MARK = "locked"  # written once the folder is locked, so that a sweep cannot take a folder being made
SHARED_MEMORY = "/dev/shm"


class Scratch(NamedTuple):
    """Two folders. A stored file's name is the same in either, since eviction moves blocks to disk."""

    disk: str
    memory: str

    @property
    def user_files(self) -> str:
        return os.path.join(self.disk, "files")

    def paths(self, name: str) -> tuple[str, str]:
        return os.path.join(self.memory, name), os.path.join(self.disk, name)

    def batches_of(self, file: StoredFile) -> Iterator[Column]:
        with open(os.path.join(self.disk, file.name), "rb", buffering=0) as opened:
            yield from read_batches(opened.fileno(), 0, file.size)

    def delete(self, name: str) -> None:
        for path in self.paths(name):
            with suppress(FileNotFoundError):
                os.unlink(path)

    def delete_files_of_task(self, task: int) -> None:
        for folder in self:
            with suppress(FileNotFoundError):
                for name in os.listdir(folder):
                    if task_label(task) in name:
                        self.delete(name)

    def remove(self) -> None:
        for folder in self:
            shutil.rmtree(folder, ignore_errors=True)


class NodeConfig(NamedTuple):
    node: str
    scratch: Scratch
    pool_bytes: int  # for each slot
    conf: dict[str, str]
    has_peers: bool = False


def task_label(task: int) -> str:
    """What the name of each file that a task writes holds."""
    return f"-task{task}-"


class ScratchOwner:
    """Makes a scratch space, and holds the locks that tell other applications it is in use."""

    def __init__(self, parent: str | None, memory_bytes: int) -> None:
        self._locks: list[int] = []
        if parent:
            os.makedirs(parent, exist_ok=True)
        disk = self._make_folder(parent)
        has_room = os.access(SHARED_MEMORY, os.W_OK) and shutil.disk_usage(SHARED_MEMORY).free >= memory_bytes
        self.scratch = Scratch(disk, self._make_folder(SHARED_MEMORY if has_room else parent))
        os.mkdir(self.scratch.user_files)

    def _make_folder(self, parent: str | None) -> str:
        folder = os.path.abspath(tempfile.mkdtemp(prefix=PREFIX, dir=parent))
        self._locks.append(os.open(folder, os.O_RDONLY))
        fcntl.flock(self._locks[-1], fcntl.LOCK_EX)
        with open(os.path.join(folder, IN_USE_MARK), "x"):
            return folder

    def close(self) -> None:
        self.scratch.remove()
        while self._locks:
            os.close(self._locks.pop())


def sweep_abandoned(parent: str) -> None:
    """Remove this user's scratch folders whose drivers are gone."""
    for entry in os.scandir(parent):
        if entry.name.startswith(PREFIX):
            with suppress(OSError):  # locked, someone else's, or just removed
                _remove_if_abandoned(entry.path)


def _remove_if_abandoned(folder: str) -> None:
    lock = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        if os.fstat(lock).st_uid == os.getuid() and IN_USE_MARK in os.listdir(lock):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(folder)
    finally:
        os.close(lock)


_local: Scratch | None = None


def set_local_scratch(scratch: Scratch | None) -> None:
    global _local
    _local = scratch


def local_scratch() -> Scratch:
    """The scratch space of the machine that this process is on."""
    if _local is None:
        raise RuntimeError("no SparkContext is running")
    return _local
