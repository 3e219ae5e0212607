"""Decides for each step of a pipeline whether its function is compiled or called.

A compiled step works a batch ahead of the steps after it. That cannot show, unless it stands between
two steps that are called, or between one and a `take`, or a called step changes what it captured.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from pyspk.compiler.functions import Compiled, compile_function, compile_record_step
from pyspk.compiler.program import Program, Unsupported
from pyspk.compiler.reach import Reach
from pyspk.plan.actions import Best, Fold, Reduce, Take
from pyspk.plan.steps import Combine, Distinct, Group, MapPartitions, RecordStep, Route, Sort, Step
from pyspk.settings import COMPILE

BLOCKING = (Combine, Distinct, Group, Sort)  # they read all their input before they give anything
WHOLE_PARTITION = "takes a whole partition"
COMPILING_IS_OFF = f"runs with {COMPILE.key} off"


class ExecutionMode(NamedTuple):
    """With neither a program nor a reason, the step has no function of the user's."""

    program: Program | None = None
    reason: str | None = None  # why it is called, as a phrase that follows "it"
    has_effects: bool = False  # for all that the compiler knows


def choose_ways(steps: Sequence[Step]) -> list[ExecutionMode]:
    compiled = [_compile(step) for step in steps]
    called = [step for step, result in zip(steps, compiled) if isinstance(result, str)]
    if called or any(part.may_change_arguments for parts in compiled if not isinstance(parts, str) for part in parts):
        reach = Reach(called)
        conflicts = [None if isinstance(parts, str) else _conflict(reach, parts) for parts in compiled]
    else:
        conflicts = [None] * len(steps)
    ways = [
        ExecutionMode(reason=conflict or str(parts), has_effects=True)
        if conflict or isinstance(parts, str)
        else ExecutionMode(parts[0].program if parts else None)
        for parts, conflict in zip(compiled, conflicts)
    ]
    start = 0
    for stop in [index + 1 for index, step in enumerate(steps) if isinstance(step, BLOCKING)] + [len(steps)]:
        watchers = [i for i in range(start, stop) if ways[i].has_effects or isinstance(steps[i], Take)]
        for index in range(watchers[0], watchers[-1]) if watchers else ():
            if ways[index].program is not None:
                ways[index] = ExecutionMode(reason="stands between steps that go record by record")
        start = stop
    return ways


def _conflict(reach: Reach, parts: Sequence[Compiled]) -> str | None:
    return next(filter(None, (reach.conflict(part.captures) for part in parts)), None)


def _compile(step: Any) -> Sequence[Compiled] | str:
    """A step's functions, the main one first, or why they cannot be compiled."""
    try:
        if isinstance(step, RecordStep):
            return [compile_record_step(step.operation, step.function)]
        if isinstance(step, Combine | Reduce | Fold):
            create = getattr(step, "create", None)
            return [compile_function(step.function, 2), *([compile_function(create, 1)] if create else [])]
        if isinstance(step, Sort | Best) and step.function is not None:
            return [compile_function(step.function, 1)]
    except Unsupported as reason:
        return str(reason)
    if isinstance(step, MapPartitions) and not step.is_ours:
        return WHOLE_PARTITION
    if isinstance(step, Route) and step.partitioner.is_users_own:
        return "is a partition function"
    return []
