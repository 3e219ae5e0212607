from typing import Any

from pyspk._native.column import Column
from pyspk._native.kernels.frame import Frame

class Lookup:
    def __init__(self, container: Any, method: str) -> None: ...
    def __call__(self, frame: Frame, keys: Column, defaults: Column | None = None) -> Column | None: ...
