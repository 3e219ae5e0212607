"""The values that stand on the stack while bytecode is read, and how they become instructions."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from pyspk._native.column import is_immutable
from pyspk._native.kernels.state import is_self_contained
from pyspk.compiler import operations
from pyspk.compiler.program import Captures, Instruction, Operation, Program, Unsupported, arrays_module
from pyspk.compiler.speculation import bounded

MAX_INSTRUCTIONS = 3000
Part = tuple[int | None, int, bool]  # of a list being built: its guard, its register, and whether it is a list itself


class Scope:
    """The function's body, or a loop's."""

    def __init__(self, parent: "Scope | None") -> None:
        self.parent = parent
        self.instructions: list[Instruction] = []
        self.guard: int | None = None
        self.imports: dict[int, int] = {}  # from the parent's register to this scope's
        self.parts: dict[NewList, list[Part]] = {}
        self.known: dict[Any, int] = {}
        self.iterators: list[Lazy] = []
        self.tracked: list[set[int]] = []  # the work of the iterators that are being made

    def bound(self, work: Iterable[int]) -> None:
        """For instructions that Python may not reach."""
        for index in work:
            self.instructions[index] = bounded(self.instructions[index])

    def program(self, result: int) -> Program:
        for iterator in self.iterators:
            if iterator.items is not None:  # never read
                self.bound(iterator.work)
        return Program(self.instructions, result)


class Value:
    description = "a value that it cannot hold in a column"


class Constant(Value):
    def __init__(self, value: Any) -> None:
        self.value = value


class Register(Value):
    def __init__(self, scope: Scope, index: int) -> None:
        self.scope, self.index = scope, index


class Tuple(Value):
    """Not made unless it is needed whole."""

    def __init__(self, items: Sequence[Value]) -> None:
        self.items = items


class Lazy(Value):
    """An iterator, such as a generator. Its items are computed at once, so it may only be looped over, once."""

    description = "an iterator other than by looping over it once"

    def __init__(self, items: Value, scope: Scope, work: set[int]) -> None:
        self.items: Value | None = items
        self.scope, self.guard = scope, scope.guard
        self.work = work  # the instructions that compute the items
        scope.iterators.append(self)


class Deferred(Value):
    """Computed on first use, where it was made."""

    def __init__(self, scope: Scope) -> None:
        self.scope, self.guard = scope, scope.guard
        self.made: Register | None = None


class NewList(Deferred):
    """A list that may still be appended to. Its parts lie in the scopes."""


class NewSet(Deferred):
    """Its size and members are known from its distinct items. Its order takes a real set."""

    def __init__(self, scope: Scope, distinct: Value) -> None:
        super().__init__(scope)
        self.distinct = distinct


class Choice(Deferred):
    """One of two values, by the way that each row came."""

    def __init__(self, scope: Scope, guards: tuple[int, int], options: tuple[Value, Value]) -> None:
        super().__init__(scope)
        self.guards, self.options = guards, options


class Emitter:
    def __init__(self, writes_loops_out: bool = False) -> None:
        self.scope, self.writes_loops_out = Scope(None), writes_loops_out
        self.captures = Captures(set(), [], [])
        self.depth = 0  # of inlined calls
        self._count = 0

    def emit(self, kind: str, *values: Value, detail: Any = None) -> Register:
        arguments = tuple(self.register(value) for value in values)
        return self._add(Instruction(kind, arguments, self.scope.guard, detail))

    def _add(self, instruction: Instruction) -> Register:
        self._count += 1
        if self._count > MAX_INSTRUCTIONS:
            raise Unsupported("is too long")
        self.scope.instructions.append(instruction)
        return Register(self.scope, len(self.scope.instructions) - 1)

    def apply(self, operation: Operation, *values: Value) -> Value:
        constants = [value.value for value in values if isinstance(value, Constant) and is_immutable(value.value)]
        if len(constants) == len(values):
            try:
                if is_immutable(folded := operation.function(*constants)):
                    return Constant(folded)
            except Exception:  # then each row fails, if any comes this way
                pass
        arguments = tuple(self.register(value) for value in values)
        key = operation.name, repr(operation.detail), arguments
        for guard in (None, self.scope.guard):
            if (key, guard) in self.scope.known and not operation.is_fresh:
                return Register(self.scope, self.scope.known[key, guard])
        result = self._add(Instruction("apply", arguments, self.scope.guard, operation))
        self.scope.known[key, self.scope.guard] = result.index
        return result

    def register(self, value: Value) -> int:
        """The register of the current scope that holds a value."""
        if isinstance(value, Register):
            return self._imported(value, self.scope)
        if isinstance(value, Deferred):
            if value.made is None:
                with self.at(value.scope, value.guard):
                    value.made = Register(value.scope, self.register(self._make(value)))
            return self.register(value.made)
        if isinstance(value, Tuple):
            return self.emit("tuple", *value.items, detail=tuple).index
        if not isinstance(value, Constant):
            raise Unsupported(f"uses {value.description}")
        if type(value.value).__module__ == "numpy" and arrays_module().fits(value.value):
            self.captures.containers.append(value.value)
            return self._add(Instruction("array", detail=value.value)).index
        if not is_immutable(value.value) and not is_self_contained(value.value):
            raise Unsupported(f"uses a {type(value.value).__name__} as a value")
        key = "constant", id(value.value)
        if key not in self.scope.known:
            self.scope.known[key] = self._add(Instruction("constant", detail=value.value)).index
        return self.scope.known[key]

    def _imported(self, value: Register, scope: Scope) -> int:
        if value.scope is scope:
            return value.index
        if scope.parent is None:
            raise Unsupported("uses a value after the loop that made it")
        outer = self._imported(value, scope.parent)
        if outer not in scope.imports:
            with self.at(scope, None):
                scope.imports[outer] = self.emit("input", detail=1 + len(scope.imports)).index
        return scope.imports[outer]

    def _make(self, value: Deferred) -> Value:
        if isinstance(value, Choice):
            return self.emit("select", Register(value.scope, value.guards[0]), *value.options)
        if isinstance(value, NewSet):
            return self.apply(operations.SET, value.distinct)
        assert isinstance(value, NewList)
        return self._build(value.scope.parts.pop(value))

    def _build(self, parts: Sequence[Part]) -> Register:
        layout = tuple((guard, is_list) for guard, _, is_list in parts)
        return self._add(Instruction("build", tuple(register for _, register, _ in parts), None, layout))

    @contextmanager
    def at(self, scope: Scope, guard: int | None) -> Iterator[None]:
        outer, outer_guard = self.scope, scope.guard
        self.scope, scope.guard = scope, guard
        try:
            yield
        finally:
            self.scope, scope.guard = outer, outer_guard

    # Branches

    def branch(self, condition: Value) -> tuple[int, int]:
        """The guards of the rows for which a condition is true, and false."""
        return self.emit("truth", condition, detail=True).index, self.emit("truth", condition, detail=False).index

    def choose(self, guards: tuple[int, int], first: Value, second: Value) -> Value:
        if first is second:
            return first
        if isinstance(first, Tuple) and isinstance(second, Tuple) and len(first.items) == len(second.items):
            return Tuple([self.choose(guards, *pair) for pair in zip(first.items, second.items)])
        return Choice(self.scope, guards, (first, second))

    # Lists and loops

    def new_list(self, items: Sequence[Value] = ()) -> NewList:
        made = NewList(self.scope)
        self.scope.parts[made] = []
        for item in items:
            self.append(made, item)
        return made

    def append(self, target: NewList, item: Value, is_list: bool = False) -> None:
        part = self.scope.guard, self.register(item), is_list
        if target.made is not None:
            raise Unsupported("changes a list after using it")
        self.scope.parts.setdefault(target, []).append(part)

    def loop(self, lists: Value, body: Callable[[Value], object]) -> None:
        """Run `body` on an item. What it appends to a list from outside is appended for all the items."""
        source, outer, inner = self.register(lists), self.scope, Scope(self.scope)
        with self.at(inner, None):
            body(self.emit("input", detail=0))
            targets = [target for target in inner.parts if target.scope is not inner]
            if len(targets) > 1:
                raise Unsupported("fills two lists in one loop")
            result = self._build(inner.parts[targets[0]] if targets else [])
        program = inner.program(result.index)
        appended = self._add(Instruction("loop", (source, *inner.imports), outer.guard, program))
        for target in targets:
            self.append(target, appended, is_list=True)

    def mapped(self, lists: Value, function: Callable[[Value], Value]) -> NewList:
        result = self.new_list()
        self.loop(lists, lambda item: self.append(result, function(item)))
        return result

    def iterate(self, value: Value) -> Value:
        """A value's items as a list, which may be the value itself."""
        if isinstance(value, Lazy):
            items, value.items = value.items, None
            if items is None or value.scope is not self.scope:
                raise Unsupported(f"uses {value.description}")
            if value.guard != self.scope.guard:  # some rows may not come here
                self.scope.bound(value.work)
            for work in self.scope.tracked:
                work |= value.work
            return items
        if isinstance(value, Tuple):
            return self.new_list(value.items)
        if isinstance(value, Choice) and value.scope is self.scope and value.made is None:
            options = []
            for guard, option in zip(value.guards, value.options):
                with self.at(self.scope, guard):
                    options.append(self.iterate(option))
            with self.at(self.scope, value.guard):
                return self.choose(value.guards, *options)
        if isinstance(value, Constant) and _is_short_and_flat(value.value):
            self.depend_on(value.value)
            return self._add(Instruction("constant", detail=list(value.value)))
        return value if isinstance(value, NewList) else self.apply(operations.LIST, value)

    def iterate_partly(self, value: Value) -> Value:
        """For a reader that may stop before the end."""
        with self.tracking() as work:
            items = self.iterate(value)
        self.scope.bound(work)
        return items

    @contextmanager
    def tracking(self) -> Iterator[set[int]]:
        """Collects the instructions that are emitted meanwhile, and those of the iterators that are read."""
        scope, start = self.scope, len(self.scope.instructions)
        scope.tracked.append(set())
        yield scope.tracked[-1]
        scope.tracked.pop().update(range(start, len(scope.instructions)))

    def depend_on(self, container: Any) -> None:
        if isinstance(container, list | set | dict):
            self.captures.containers.append(container)


def _is_short_and_flat(items: Any) -> bool:
    return type(items) in (list, tuple, range, str) and len(items[:1001]) <= 1000 and is_immutable(tuple(items))
