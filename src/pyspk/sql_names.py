"""Each `pyspark.sql.NAME` can be imported as `pyspk.sql.NAME` too, wherever its code lies."""

import importlib
import importlib.util
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from pyspk.spark_names import MODULES

HOMES = {name.replace("pyspark", "pyspk", 1): homes[-1] for name, homes in MODULES.items() if homes}
HOMES |= {
    "pyspk.sql.row": "pyspk.sql.types.row",  # which pickled rows name
    "pyspk.sql.testing": "pyspk.sql.api.testing",
}


def public_names(package: str) -> Callable[[str], Any]:
    """The `__getattr__` of a package of the engine's that has the name of one of PySpark's modules."""

    def fetch(name: str) -> Any:
        is_special = name.startswith("__") and name != "__all__"
        if is_special or importlib.util.find_spec(
            f"{package}.{name}"
        ):  # an import of one of its own modules asks first
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        found = getattr(importlib.import_module(HOMES[package]), name)
        setattr(sys.modules[package], name, found)
        return found

    return fetch


class AliasFinder:
    """For the modules that have no folder of their name. It comes after Python's own finders."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        loader: Any = self
        return ModuleSpec(name, loader) if name in HOMES and name.rpartition(".")[0] == "pyspk.sql" else None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(HOMES[module.__name__])
