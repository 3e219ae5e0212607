"""A bar for each running stage, on a terminal and in Jupyter.

The thread that waits for a job draws them. So a short job pays nothing, a notebook shows them in the right cell,
and they are gone before the program prints its results.
"""

import math
import os
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from pyspk.monitor.status import SparkStageInfo, StatusTracker

DELAY_SECONDS, REDRAW_SECONDS = 0.5, 0.2
MOST_BARS, BAR_WIDTH, USUAL_COLUMNS = 5, 24, 80
ERASE_BELOW = "\r\x1b[J"


def _counts(stage: SparkStageInfo) -> str:
    failed = f", {stage.numFailedTasks} failed" if stage.numFailedTasks else ""
    return f"{stage.numCompletedTasks}/{stage.numTasks} tasks, {stage.numActiveTasks} running{failed}"


def _line(stage: SparkStageInfo) -> str:
    filled = min(BAR_WIDTH, BAR_WIDTH * stage.numCompletedTasks // max(stage.numTasks, 1))
    name = "".join(filter(str.isprintable, stage.name))
    return f"Stage {stage.stageId} [{'=' * filled:{BAR_WIDTH}}] {_counts(stage)}  {name}"


class _Terminal:
    """The cursor rests where the bars start, so that erasing from there takes nothing else."""

    def draw(self, stages: Sequence[SparkStageInfo]) -> None:
        with suppress(OSError, ValueError):  # a terminal that has gone is no reason to fail a job
            columns = os.get_terminal_size(sys.stderr.fileno()).columns or USUAL_COLUMNS
            lines = "\n".join(_line(stage)[: columns - 1] for stage in stages)
            back_up = f"\x1b[{len(stages) - 1}A" if len(stages) > 1 else ""
            sys.stderr.write(f"{ERASE_BELOW}{lines}{back_up}\r")
            sys.stderr.flush()


class _Notebook:
    def __init__(self) -> None:
        self._handle: Any = None

    def draw(self, stages: Sequence[SparkStageInfo]) -> None:
        from html import escape

        from IPython.display import display

        bars = (
            f'<div>Stage {stage.stageId} <progress value="{stage.numCompletedTasks}" max="{stage.numTasks}">'
            f"</progress> {_counts(stage)} <code>{escape(stage.name)}</code></div>"
            for stage in stages
        )
        bundle = {"text/html": "".join(bars), "text/plain": "\n".join(map(_line, stages))}
        if self._handle is None:
            self._handle = display(bundle, raw=True, display_id=True)
        else:
            self._handle.update(bundle, raw=True)


def _screen() -> _Terminal | _Notebook | None:
    if "ipykernel" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel"):
        return _Notebook()
    with suppress(AttributeError, ValueError):  # standard error may be absent, replaced or closed
        if sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
            return _Terminal()
    return None


class Progress:
    def __init__(self, status: StatusTracker, is_enabled: bool) -> None:
        self._status, self._is_enabled = status, is_enabled
        self._drawing = threading.Lock()  # of the threads that wait, one draws the stages of all

    def show_during(self, wait: Callable[[float | None], bool], timeout: float | None) -> bool:
        """Gives `wait(timeout)`, which tells whether a job has ended."""
        if not self._is_enabled or (timeout is not None and timeout <= DELAY_SECONDS):
            return wait(timeout)
        if wait(DELAY_SECONDS):
            return True
        remaining = None if timeout is None else timeout - DELAY_SECONDS
        if (screen := _screen()) is None:
            return wait(remaining)
        return self._draw_during(wait, time.monotonic() + (remaining or math.inf), screen)

    def _draw_during(self, wait: Callable[[float], bool], deadline: float, screen: _Terminal | _Notebook) -> bool:
        is_drawing = False
        try:
            while (remaining := deadline - time.monotonic()) > 0:
                if is_drawing := is_drawing or self._drawing.acquire(blocking=False):
                    screen.draw(self._running_stages())
                if wait(min(remaining, REDRAW_SECONDS)):
                    return True
            return False
        finally:
            if is_drawing:
                self._drawing.release()
                screen.draw([])

    def _running_stages(self) -> list[SparkStageInfo]:
        stages = filter(None, map(self._status.getStageInfo, self._status.getActiveStageIds()))
        return [stage for stage in stages if stage.numCompletedTasks < stage.numTasks][:MOST_BARS]
