from typing import Any

from pyspk._native.column import Column
from pyspk._native.kernels.state import EvalState

class Lookup:
    def __init__(self, container: Any, method: str) -> None: ...
    def __call__(self, frame: EvalState, keys: Column, defaults: Column | None = None) -> Column | None: ...
