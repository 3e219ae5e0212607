"""Numbers as people read them, and how they spread over a stage's tasks."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from pyspk.monitor.history import History
from pyspk.monitor.records import Task

QUARTILES = (0, 0.25, 0.5, 0.75, 1)
SKEWED = 3  # times the median
NOTICEABLE_SECONDS = 0.1
MEASURES = {
    "Shuffle read": "shuffle_read_bytes",
    "Shuffle written": "shuffle_written_bytes",
    "Spilled": "spilled_bytes",
    "Result": "result_bytes",
}


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "–"
    if seconds < 1:
        return f"{seconds * 1000:.{1 if seconds < 0.01 else 0}f} ms"
    if seconds < 60:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 3600 else f"{seconds / 3600:.1f} h"


def size(count: int | None) -> str:
    if not count:
        return "–"
    power = min((count.bit_length() - 1) // 10, 4)
    return f"{count / 1024**power:.1f} {' KMGT'[power]}iB" if power else f"{count} B"


def clock(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(moment))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quantiles(values: Sequence[float], fractions: Sequence[float]) -> list[float]:
    ordered = sorted(values)
    return [ordered[min(int(fraction * len(ordered)), len(ordered) - 1)] for fraction in fractions]


def spread(history: History, tasks: Sequence[Task]) -> dict[str, list[str]]:
    """The quartiles of each measure that the successful tasks have any of."""
    done = [task for task in tasks if task.status == "succeeded"]
    if not done:
        return {}
    rows = {"Duration": [duration(each) for each in quantiles([history.seconds(t) or 0 for t in done], QUARTILES)]}
    for title, name in MEASURES.items():
        if any(values := [getattr(task.metrics, name) for task in done]):
            rows[title] = [size(int(each)) for each in quantiles(values, QUARTILES)]
    return rows


class Skew(NamedTuple):
    slowest: Task
    times_the_median: float


def skew(history: History, tasks: Sequence[Task]) -> Skew | None:
    """If one task holds its stage up."""
    timed = sorted(((history.seconds(task) or 0, task) for task in tasks), key=lambda pair: pair[0])
    if not timed:
        return None
    longest, slowest = timed[-1]
    median = timed[len(timed) // 2 if len(timed) > 2 else 0][0]  # of two, the other one
    is_skewed = median > 0 and longest >= max(SKEWED * median, median + NOTICEABLE_SECONDS)
    return Skew(slowest, longest / median) if is_skewed else None
