"""A compiled function: instructions over columns, each writing the register of its own position.

There are no jumps. Both sides of a branch are computed, each under a *guard* that says which rows
take it, and a `select` joins them. A loop runs its body once, with the items of all rows as its rows. One whose rounds
depend on each other is written out instead, with a guard for each round.
"""

import importlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from pyspk._native.column import Column, record_column
from pyspk._native.kernels.state import EvalState, mutable_depth

Origins = frozenset[int]  # the registers that may have made the lists in a column
NO_LISTS: Origins = frozenset()
SHARED: Origins = frozenset([-1])  # one list may stand in several places


class Unsupported(Exception):
    """Why a function has to be called, as a phrase that follows "it"."""


class Operation(NamedTuple):
    name: str
    function: Callable[..., Any]  # Python's own way, for one row
    kernel: Callable[..., Column | None] | None = None
    detail: Any = None  # what was bound into the function and the kernel
    picks: bool = False  # the result is part of an argument, not something new
    is_fresh: bool = False  # each call makes an object that can change, so two calls are never merged

    def with_keywords(self, count: int, names: tuple[str, ...]) -> "Operation":
        """With the arguments after the first `count` passed under these names."""
        if not names:
            return self
        function = self.function
        return self._replace(
            function=lambda *values: function(*values[:count], **dict(zip(names, values[count:]))),
            kernel=None,
            detail=names,
        )


class Instruction(NamedTuple):
    kind: str
    arguments: tuple[int, ...] = ()
    guard: int | None = None
    detail: Any = None
    screen: Callable[[EvalState, Column | None, Sequence[Column]], None] | None = None  # fails some rows beforehand


class Program(NamedTuple):
    instructions: Sequence[Instruction]
    result: int


class Captures(NamedTuple):
    """What a program read from outside the record, and so takes not to change."""

    names: set[str]  # of globals, cells and attributes
    containers: list[Any]
    looked_into: list[Any]  # containers whose values reach the records


def arrays_module() -> Any:
    """It imports NumPy, so it is asked for only where a function has met one of NumPy's objects."""
    return importlib.import_module("pyspk.compiler.arrays")


def _holds_arrays(column: Column) -> bool:
    return column.record is not None and column.record[0].__module__ == "numpy"


class Evaluation:
    """A program's registers, computed for the rows of one frame."""

    def __init__(self, program: Program, frame: EvalState, inputs: Sequence[Column]) -> None:
        self.frame, self._inputs = frame, inputs
        self.registers: list[Column] = []
        self._origins: list[Origins] = []
        self._admits_any: dict[int | None, bool] = {None: True}  # by guard
        for instruction in program.instructions:
            self._loop_shares = False
            self.registers.append(self._compute(instruction))
            self._origins.append(self._origins_of(instruction))
        self.result = self.registers[program.result]
        # Columns would make two lists of one, which shows if a later function changes it.
        self.shares_lists = self._origins[program.result] >= SHARED

    def _compute(self, instruction: Instruction) -> Column:
        frame, detail = self.frame, instruction.detail
        columns = [self.registers[register] for register in instruction.arguments]
        guard = self._guard(instruction.guard)
        if guard is not None and instruction.guard not in self._admits_any:
            self._admits_any[instruction.guard] = frame.admits_any(guard)
        if guard is not None and instruction.kind in ("apply", "truth") and not self._admits_any[instruction.guard]:
            return guard if instruction.kind == "truth" else frame.nones()
        if instruction.screen is not None:
            instruction.screen(frame, guard, columns)
        match instruction.kind:
            case "apply":
                kernel = arrays_module().kernel_for(detail) if any(map(_holds_arrays, columns)) else detail.kernel
                return frame.apply(guard, kernel, detail.function, columns)
            case "array":
                return arrays_module().constant(frame, detail)  # type: ignore[no-any-return]
            case "record":
                return record_column(detail[0], detail[1], columns, frame.size)
            case "constant":
                return frame.constant(list(detail) if type(detail) is list else detail)
            case "input":
                return self._inputs[int(detail)]
            case "tuple":
                return frame.tuples(detail, columns)
            case "truth":
                tested = arrays_module().as_numbers(frame, guard, *columns) if _holds_arrays(*columns) else columns[0]
                return frame.truth(guard, tested, detail)
            case "select":
                return frame.select(guard, *columns)
            case "either":
                return frame.either(*columns)
            case "is":
                return frame.is_same(columns[0], detail)
            case "build":
                parts = zip(detail, columns)
                return frame.build([(self._guard(mask), column, is_list) for (mask, is_list), column in parts])
            case "loop":
                return self._loop(guard, detail, columns[0], columns[1:])
            case "fail":
                frame.fail(guard)
        return frame.constant(None)

    def _guard(self, register: int | None) -> Column | None:
        return None if register is None else self.registers[register]

    def _loop(self, guard: Column | None, body: Program, lists: Column, outer: Sequence[Column]) -> Column:
        items, owners = self.frame.spread(guard, lists)
        inner = Evaluation(body, EvalState(len(owners)), [items, *(column.take(owners) for column in outer)])
        self.frame.take_failures(inner.frame, owners)
        self._loop_shares = inner.shares_lists
        return self.frame.concatenate(inner.result, owners)

    def _origins_of(self, instruction: Instruction) -> Origins:
        kind, detail = instruction.kind, instruction.detail
        depth = mutable_depth(self.registers[-1])
        if depth == 0:
            return NO_LISTS
        if kind in ("constant", "array") or (kind == "input" and detail > 0):  # the same list for many rows
            return SHARED
        origins = frozenset([len(self._origins)])
        if depth == 1 and kind != "select" and not (kind == "apply" and detail.picks):
            return origins
        for register in instruction.arguments:
            if origins & self._origins[register] and kind not in ("select", "loop"):
                return SHARED
            origins |= self._origins[register]
        return SHARED if self._loop_shares or (kind == "apply" and detail.name == "*") else origins
