"""Plans and expressions are walked recursively, and are as deep as programs are long."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

RECURSION_LIMIT = 20_000  # plans are as deep as programs are long
_limits_to_restore: list[int] = []  # one for each context that is open, in any thread
_limits_lock = threading.Lock()


@contextmanager
def deep_recursion() -> Iterator[None]:
    with _limits_lock:
        _limits_to_restore.append(sys.getrecursionlimit())
        sys.setrecursionlimit(max(_limits_to_restore[-1], RECURSION_LIMIT))
    try:
        yield
    finally:
        with _limits_lock:
            sys.setrecursionlimit(_limits_to_restore.pop())
