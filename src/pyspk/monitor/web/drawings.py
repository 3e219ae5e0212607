"""Lays out the stage graph and the task timeline, for the templates to draw."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from pyspk.monitor.history import History
from pyspk.monitor.records import Job, Stage, Task

BOX_WIDTH, BOX_FRAME, LINE_HEIGHT, COLUMN_GAP, ROW_GAP, MARGIN = 236, 62, 18, 44, 16, 2
MAX_BOXES, MAX_LINES = 200, 5
TIMELINE_WIDTH, LABEL_WIDTH, LANE_HEIGHT, MIN_BAR_WIDTH, TICKS = 1100, 92, 26, 1.5, 5
MAX_BARS = 2000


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
    sites = [site for site in reversed(stage.facts.sites) if site] if stage else []
    return sites if len(sites) <= MAX_LINES else ["…", *sites[1 - MAX_LINES :]]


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
    lanes: dict[int, int]  # each executor's top
    bars: Sequence[Bar]
    ticks: Sequence[tuple[float, float]]  # a place, and the seconds from the start
    width: int
    bottom: int
    left_out: int


def timeline(history: History, tasks: Sequence[Task]) -> Timeline | None:
    """A lane for each executor. Of very many tasks it has the longest."""
    if not tasks:
        return None
    first = min(task.started for task in tasks)
    span = max(max(task.ended or history.now for task in tasks) - first, 1e-6)
    scale = (TIMELINE_WIDTH - LABEL_WIDTH - MARGIN) / span
    lanes = {each: lane * LANE_HEIGHT for lane, each in enumerate(sorted({task.facts.executor for task in tasks}))}
    longest = sorted(tasks, key=lambda task: history.seconds(task) or 0, reverse=True)[:MAX_BARS]
    bars = [
        Bar(
            task,
            round(LABEL_WIDTH + (task.started - first) * scale, 1),
            lanes[task.facts.executor],
            round(max((history.seconds(task) or 0) * scale, MIN_BAR_WIDTH), 1),
        )
        for task in longest
    ]
    ticks = [(round(LABEL_WIDTH + span * step / TICKS * scale, 1), span * step / TICKS) for step in range(TICKS + 1)]
    return Timeline(lanes, bars, ticks, TIMELINE_WIDTH, len(lanes) * LANE_HEIGHT, len(tasks) - len(bars))
