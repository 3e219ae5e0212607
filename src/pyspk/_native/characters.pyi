from typing import Any

def replace_class(
    offsets: Any, data: Any, bounds: Any, merges_runs: bool, replacement: bytes
) -> tuple[bytearray, bytearray]: ...
