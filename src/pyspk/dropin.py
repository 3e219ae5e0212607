"""Importing this makes `import pyspark` give pyspk, also where real PySpark is installed."""

import importlib
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from pyspk.errors import NotSupportedError
from pyspk.spark_names import MODULES, look_up


class NotSupportedModule(NotSupportedError, ModuleNotFoundError):
    """An ImportError too, for programs that try an import and do without."""


class SparkModule(ModuleType):
    """Stands for one of PySpark's modules, and fetches each name from ours on first use."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.__spec__ = _spec(name)
        self.__path__ = []

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.__all__]

    def __getattr__(self, name: str) -> Any:
        if name == "__all__":
            return [name for ours in MODULES[self.__name__] for name in _public(importlib.import_module(ours))]
        if f"{self.__name__}.{name}" in MODULES:
            return importlib.import_module(f"{self.__name__}.{name}")
        setattr(self, name, look_up(self.__name__, name))
        return getattr(self, name)

    def __reduce__(self) -> tuple[Any, ...]:
        """A function that tasks run may use a module, as in `T.Row(…)`."""
        return _imported, (self.__name__,)


def _imported(name: str) -> ModuleType:
    """Unpickling this turns the drop-in on."""
    return importlib.import_module(name)


def _public(module: ModuleType) -> Sequence[str]:
    if hasattr(module, "__all__"):
        return list(module.__all__)
    own = [name for name, value in vars(module).items() if getattr(value, "__module__", None) == module.__name__]
    return [name for name in own if not name.startswith("_") and (name[0].isupper() or name == "portable_hash")]


class _Importer:
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name.partition(".")[0] == "delta" and _has_another_delta():
            return None
        if name in MODULES:
            return _spec(name)
        if name.partition(".")[0] in MODULES:
            raise NotSupportedModule(_described(name))
        return None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return SparkModule(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        pass


def _has_another_delta() -> bool:
    """A program may have a module of that name which is not Delta Lake's."""
    if "delta" in sys.modules:
        return not isinstance(sys.modules["delta"], SparkModule)
    found = PathFinder.find_spec("delta")
    return bool(
        found and found.origin and not os.path.exists(os.path.join(os.path.dirname(found.origin), "pip_utils.py"))
    )


def _described(name: str) -> str:
    """Python tries a name that a module lacks as a submodule."""
    parent, _, last = name.rpartition(".")
    kind = "class" if last[:1].isupper() else "function" if "functions" in parent.split(".") else "module"
    return f"the {kind} {name}"


def _spec(name: str) -> ModuleSpec:
    loader: Any = _IMPORTER
    return ModuleSpec(name, loader, is_package=True)


if hasattr(sys.modules.get("pyspark"), "SparkContext"):
    raise ImportError("real PySpark is imported already; import pyspk.dropin before it")
_IMPORTER = _Importer()
sys.meta_path.insert(0, _IMPORTER)
