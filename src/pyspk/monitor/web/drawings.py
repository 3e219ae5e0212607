"""Lays out the stage graph, the task timeline and a stream's charts, for the templates to draw."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from pyspk.monitor import units
from pyspk.monitor.history import History
from pyspk.monitor.records import Job, Stage, Stream, Task

BOX_WIDTH, BOX_FRAME, LINE_HEIGHT, COLUMN_GAP, ROW_GAP, MARGIN = 250, 62, 18, 44, 16, 2
MAX_BOXES, MAX_LINES = 200, 7
LANE_HEIGHT, TICKS, MAX_BARS = 26, 4, 2000
MIN_BAR_PERCENT = 0.2
FIRST_HUE, GOLDEN_ANGLE = 215, 137.508
CHARTED_BATCHES = 200


def colour(stage: int) -> str:
    """Turns by the golden angle never come round to the same hue, and set neighbours far apart."""
    return f"hsl({(FIRST_HUE + stage * GOLDEN_ANGLE) % 360:.0f} 62% {(54, 46, 62)[stage % 3]}%)"


class Box(NamedTuple):
    id: int
    stage: Stage | None  # None if it is no longer kept
    is_reused: bool
    lines: Sequence[str]
    x: int
    y: int


class Graph(NamedTuple):
    boxes: Sequence[Box]
    edges: Sequence[str]  # as SVG paths
    width: int
    height: int
    box_width: int
    box_height: int
    left_out: int


def stage_graph(history: History, job: Job) -> Graph:
    """Each stage stands to the right of all that it reads."""
    known = {stage.facts.stage: stage for stage in history.stages.values()}
    own = {stage.facts.stage: stage for stage in job.stages}
    stages = {each: known.get(each) for each in job.reused_stages} | own
    shown = sorted(stages)[-MAX_BOXES:]
    parents = {each: own[each].facts.parents if each in own else () for each in shown}
    lines = {each: _lines(stages[each]) for each in shown}
    height = BOX_FRAME + LINE_HEIGHT * max(map(len, lines.values()))
    columns: dict[int, int] = {}
    for each in shown:
        columns[each] = 1 + max((columns.get(parent, -1) for parent in parents[each]), default=-1)
    for each in reversed(shown):  # and beside the first that reads it, so that few edges pass behind boxes
        readers = [columns[other] for other in shown if each in parents[other]]
        columns[each] = max(columns[each], min(readers, default=0) - 1)
    sizes, placed = Counter(columns.values()), Counter[int]()
    boxes = {}
    for each, column in columns.items():
        row = placed[column] + (max(sizes.values()) - sizes[column]) / 2
        placed[column] += 1
        x, y = MARGIN + column * (BOX_WIDTH + COLUMN_GAP), MARGIN + int(row * (height + ROW_GAP))
        boxes[each] = Box(each, stages[each], each not in own, lines[each], x, y)
    edges = [_edge(boxes[p], boxes[each], height) for each in shown for p in parents[each] if p in boxes]
    right, bottom = max(box.x for box in boxes.values()) + BOX_WIDTH, max(box.y for box in boxes.values()) + height
    left_out = len(stages) - len(shown)
    return Graph([*boxes.values()], edges, right + MARGIN, bottom + MARGIN, BOX_WIDTH, height, left_out)


def _lines(stage: Stage | None) -> list[str]:
    if stage is None:
        return []
    lines = stage.facts.operators or [site for site in reversed(stage.facts.sites) if site]
    return [*lines] if len(lines) <= MAX_LINES else [lines[0], "…", *lines[2 - MAX_LINES :]]


def _edge(source: Box, target: Box, height: int) -> str:
    start, end = source.x + BOX_WIDTH, target.x - 7
    middle, first, last = (start + end) // 2, source.y + height // 2, target.y + height // 2
    return f"M{start},{first} C{middle},{first} {middle},{last} {end},{last}"


class Bar(NamedTuple):
    task: Task
    x: float
    y: int
    width: float


class Timeline(NamedTuple):
    """Places across it are percentages, so that it fits any window without its text shrinking."""

    lanes: dict[int, int]  # each executor's top
    bars: Sequence[Bar]
    ticks: Sequence[tuple[float, float]]  # a place, and the seconds from the start
    bottom: int
    left_out: int


def timeline(history: History, tasks: Sequence[Task]) -> Timeline | None:
    """A lane for each executor. Of very many tasks it has the longest."""
    if not tasks:
        return None
    first = min(task.started for task in tasks)
    span = max(max(task.ended or history.now for task in tasks) - first, 1e-6)
    scale = 100 / span
    lanes = {each: lane * LANE_HEIGHT for lane, each in enumerate(sorted({task.facts.executor for task in tasks}))}
    longest = sorted(tasks, key=lambda task: history.seconds(task) or 0, reverse=True)[:MAX_BARS]
    bars = [
        Bar(
            task,
            round(min((task.started - first) * scale, 100 - MIN_BAR_PERCENT), 2),
            lanes[task.facts.executor],
            round(max((history.seconds(task) or 0) * scale, MIN_BAR_PERCENT), 2),
        )
        for task in longest
    ]
    ticks = [(100 * step / TICKS, span * step / TICKS) for step in range(TICKS + 1)]
    return Timeline(lanes, bars, ticks, len(lanes) * LANE_HEIGHT, len(tasks) - len(bars))


class Chart(NamedTuple):
    title: str
    points: str  # in a square of 100
    latest: str
    greatest: str
    batches: tuple[int, int]  # the first and the last


def stream_charts(stream: Stream) -> list[Chart]:
    batches = [batch for _, batch in stream.batches][-CHARTED_BATCHES:]

    def chart(title: str, field: str, show: Callable[[float], str]) -> Chart:
        values = [getattr(batch, field) for batch in batches] * (2 if len(batches) == 1 else 1)
        most, step = max(values), 100 / (len(values) - 1)
        points = (f"{place * step:.1f},{100 - 100 * value / (most or 1):.1f}" for place, value in enumerate(values))
        return Chart(title, " ".join(points), show(values[-1]), show(most), (batches[0].batch, batches[-1].batch))

    measures: list[tuple[str, str, Callable[[Any], str]]] = [
        ("Input rate, in rows a second", "input_rate", units.amount),
        ("Process rate, in rows a second", "process_rate", units.amount),
        ("Batch time", "seconds", units.duration),
        ("Rows in state", "state_rows", units.amount),
        ("Size of state", "state_bytes", units.size),
    ]
    return [chart(*each) for each in measures if batches and getattr(batches[0], each[1]) is not None]
