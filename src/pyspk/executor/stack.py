"""Room on the stack for a stage whose streams read one another thousands deep."""

import resource
import sys

from pyspk.errors import JobError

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
        soft, hard = resource.getrlimit(resource.RLIMIT_STACK)
        if soft != resource.RLIM_INFINITY and soft < STACK_BYTES:
            wanted = STACK_BYTES if hard == resource.RLIM_INFINITY else min(STACK_BYTES, hard)
            resource.setrlimit(resource.RLIMIT_STACK, (wanted, hard))
