"""The ways that rows take through a function's bytecode, and the order in which to follow them."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from pyspk.compiler.bytecode import Op, is_jump
from pyspk.compiler.emitter import Value

MAX_ROUNDS = 32  # of a loop that is written out round by round; rows that need more go to the real function


class Path:
    """The stack and variables of the rows that have come one way."""

    def __init__(self, guard: int | None, stack: list[Value], variables: dict[str, Value]) -> None:
        self.guard, self.stack, self.variables = guard, stack, variables

    def fork(self, guard: int | None) -> "Path":
        return Path(guard, list(self.stack), dict(self.variables))

    def pop(self, count: int) -> list[Value]:
        popped = self.stack[len(self.stack) - count :]
        del self.stack[len(self.stack) - count :]
        return popped


class Cursor(Value):
    """The iterator of a `for` loop that is written out: over known items, or over a column of lists."""

    description = "an iterator other than by looping over it once"

    def __init__(self, items: Sequence[Value] | Value, position: int = 0) -> None:
        self.items, self.position = items, position


class Arrivals:
    """The paths that wait at each op. Those at the earliest go on first, so that paths meet as soon as they can.

    One that jumps back waits for the rest of its loop's body, so that the rows go round together.
    """

    def __init__(self, ops: Sequence[Op]) -> None:
        self._ops = ops
        self._waiting: defaultdict[int, list[Path]] = defaultdict(list)
        self._returning: defaultdict[int, list[tuple[int, Path]]] = defaultdict(list)  # by where their loop ends
        self._rounds = Counter[int]()  # likewise

    def __bool__(self) -> bool:
        return bool(self._waiting or self._returning)

    def add(self, source: int, target: int, path: Path) -> bool:
        """False if the path has gone round a loop too often."""
        if target > source:
            self._waiting[target].append(path)
        elif self._rounds[end := self._loop_end(target, source)] < MAX_ROUNDS:
            self._returning[end].append((target, path))
        else:
            return False
        return True

    def _loop_end(self, target: int, source: int) -> int:
        """Python may jump back to a `while` loop's test from one place, and to its body from another."""
        if self._ops[target].name == "FOR_ITER":
            return int(self._ops[target].value) - 1
        later = enumerate(self._ops[source:], source)
        return max(index for index, op in later if is_jump(op) and target <= op.value <= source)

    def take(self) -> tuple[int, list[Path]]:
        end = min(self._returning, default=len(self._ops))
        if end < min(self._waiting, default=len(self._ops)):
            self._rounds[end] += 1
            for target, path in self._returning.pop(end):
                self._waiting[target].append(path)
            for inner in [inner for inner in self._rounds if min(self._waiting) < inner < end]:
                del self._rounds[inner]
        return (first := min(self._waiting)), self._waiting.pop(first)
