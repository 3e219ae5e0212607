from collections.abc import Callable
from typing import IO

from pyspk._native.column import Column
from pyspk._native.stream import Stream

class LineReader(Stream):
    def __init__(
        self,
        file: IO[bytes],
        position: int,
        start: int,
        stop: int,
        on_replace: Callable[[], object],
        delimiter: bytes | None = None,
        as_bytes: bool = False,
        with_offsets: bool = False,
        encoding: str | None = "utf-8",
    ) -> None: ...

def decode_text(data: bytes, on_replace: Callable[[], object], encoding: str = "utf-8") -> str: ...
def gather_lines(reader: Stream, enough_bytes: int, enough_lines: int) -> tuple[int, bytes, bytes] | None: ...
def encode_lines(batch: Column) -> bytes: ...
