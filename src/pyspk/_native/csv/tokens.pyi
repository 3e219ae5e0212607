from typing import Any

STRAY_RULES: tuple[str, ...]

class StrayQuoteError(Exception): ...

class Cells:
    rows: int
    widths: bytearray

class Tokenizer:
    def __init__(
        self,
        delimiter: bytes,
        quote: str,
        escape: str,
        escape_escape: str,
        comment: str,
        trims_start: bool,
        trims_end: bool,
        stray: str,
        null_text: bytes,
        empty_text: bytes,
    ) -> None: ...
    def cells(self, offsets: Any, data: Any, wanted: list[int]) -> Cells: ...
    def records(self, text: bytes, is_last: bool) -> tuple[tuple[int, bytearray, bytearray], int]: ...
