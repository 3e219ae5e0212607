"""Whether the functions that a stage calls could change what its compiled functions captured."""

import gc
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

from pyspk._native.column import is_immutable
from pyspk.compiler.bytecode import decode
from pyspk.compiler.program import Captures

MAX_OBJECTS = 20_000  # beyond this, called functions are taken to reach everything
WRITES = ("STORE_GLOBAL", "STORE_DEREF", "STORE_ATTR", "DELETE_GLOBAL", "DELETE_DEREF", "DELETE_ATTR")
WRITES_ANY_NAME = {"setattr", "globals", "vars", "__dict__", "exec", "__import__", "import_module", "modules"}
ATOMS = (str, bytes, int, float, bool, type(None))


class Reach:
    """Follows what the called functions refer to, through the user's own modules and classes but not into libraries."""

    def __init__(self, called: Iterable[Any]) -> None:
        self._written: set[str] = set()
        self._reached: dict[int, Any] = {}
        self._is_boundless = False
        self._libraries = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
        pending = list(called)
        while pending and not self._is_boundless:
            value = pending.pop()
            if type(value) not in ATOMS and id(value) not in self._reached:
                self._reached[id(value)] = value
                pending += self._referents(value)
                self._is_boundless |= len(self._reached) > MAX_OBJECTS

    def _referents(self, value: Any) -> Iterable[Any]:
        if isinstance(value, FunctionType):
            return () if self._is_library(value.__code__.co_filename) else self._used_by(value)
        if isinstance(value, type):
            is_library = self._is_library(getattr(sys.modules.get(value.__module__), "__file__", None) or "")
            return () if is_library or value.__module__ == "builtins" else [*vars(value).values(), *value.__bases__]
        return () if isinstance(value, ModuleType) else gc.get_referents(value)

    def _is_library(self, path: str) -> bool:
        return path.startswith((*self._libraries, "<frozen"))

    def _used_by(self, function: FunctionType) -> Iterator[Any]:
        ops = [(op, code) for code in _nested(function.__code__) for op in decode(code).ops]
        self._written |= {op.value for op, code in ops if op.name in WRITES and op.value not in code.co_cellvars}
        names = {name for code in _nested(function.__code__) for name in code.co_names}
        self._is_boundless |= not names.isdisjoint(WRITES_ANY_NAME)
        values = [function.__globals__[name] for name in names if name in function.__globals__]
        values += [sys.modules[op.value] for op, _ in ops if op.name == "IMPORT_NAME" and op.value in sys.modules]
        values += [value for cell in function.__closure__ or () for value in gc.get_referents(cell)]
        modules: set[int] = set()
        for value in values:  # of a module, only the attributes that the code names
            if isinstance(value, ModuleType) and id(value) not in modules:
                modules.add(id(value))
                values += [vars(value)[name] for name in names if name in vars(value)]
        yield from [*values, function.__defaults__, function.__kwdefaults__, vars(function)]

    def conflict(self, captures: Captures) -> str | None:
        """Why a function with these captures has to be called, if it has."""
        if self._is_boundless and (captures.names or captures.containers):
            return "captures values, and a called step could change anything"
        for name in sorted(captures.names & self._written):
            return f"reads {name}, which a called step assigns"
        for container in captures.containers:
            if id(container) in self._reached:
                return f"reads a {type(container).__name__} that a called step can reach"
        for container in captures.looked_into:
            if not all(map(is_immutable, container.values() if isinstance(container, dict) else container)):
                return (
                    f"hands out mutable values from a {type(container).__name__}, and a called step might change them"
                )
        return None


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)
