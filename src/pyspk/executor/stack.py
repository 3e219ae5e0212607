"""Room on the stack for a stage whose streams read one another thousands deep."""

import resource
import sys
import threading
from collections.abc import Callable
from typing import TypeVar

from pyspk.errors import JobError

T = TypeVar("T")

MAX_NESTING = 15_000
SHALLOW = 50
FRAMES_PER_STREAM = 8
BASE_RECURSION_LIMIT = sys.getrecursionlimit()
STACK_BYTES = 120 << 20  # Linux leaves at least 128 MiB below a stack for it to grow into


def allow_nesting(depth: int) -> None:
    if depth > MAX_NESTING:
        raise JobError(f"one stage nests {depth:,} operations, and the limit is {MAX_NESTING:,}; checkpoint on the way")
    if depth > SHALLOW:
        sys.setrecursionlimit(max(sys.getrecursionlimit(), BASE_RECURSION_LIMIT + FRAMES_PER_STREAM * depth))


def with_room_for(depth: int, task: Callable[[], T]) -> T:
    """In this thread where it can be, since users' functions may set signal handlers."""
    if depth <= SHALLOW or _grow_own_stack() >= STACK_BYTES * depth // MAX_NESTING:
        return task()
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as thread:
        usual = threading.stack_size(STACK_BYTES)
        try:
            result = thread.submit(task)
        finally:
            threading.stack_size(usual)
        return result.result()


def _grow_own_stack() -> int:
    """Returns its size. macOS fixes that when a process starts, and Python 3.14 keeps to the size that it found."""
    soft, hard = resource.getrlimit(resource.RLIMIT_STACK)
    if soft == resource.RLIM_INFINITY or soft >= STACK_BYTES:
        return STACK_BYTES
    if sys.platform == "linux" and sys.version_info < (3, 14):
        soft = STACK_BYTES if hard == resource.RLIM_INFINITY else min(STACK_BYTES, hard)
        resource.setrlimit(resource.RLIMIT_STACK, (soft, hard))
    return soft
