"""What programs ask of `stage._java_obj`, from the time when PySpark's models had no getters."""

from collections.abc import Callable
from typing import Any

from pyspk.errors import NotSupportedError
from pyspk.ml.param.params import Params


class JavaStage:
    """In the JVM every attribute is a method. This one only reads."""

    def __init__(self, stage: Params) -> None:
        self._stage = stage

    def parent(self) -> "JavaStage":
        """A model has its estimator's parameters."""
        return self

    def toString(self) -> str:
        return repr(self._stage)

    def __getattr__(self, name: str) -> Callable[[], Any]:
        if name.startswith("_"):
            raise AttributeError(name)
        found = getattr(self._stage, name, None)
        if callable(found) and (name.startswith("get") or name in ("explainParams", "extractParamMap")):
            return found  # type: ignore[no-any-return]
        if isinstance(found, str | int | float):
            return lambda: found
        raise NotSupportedError(f"calling _java_obj.{name} in the JVM", "There is no JVM: ask the stage itself.")
