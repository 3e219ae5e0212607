from collections.abc import Sequence
from typing import Any

class LineWriter:
    def __init__(
        self,
        *,
        delimiter: bytes,
        quote: bytes,
        comment: bytes,
        null_text: bytes | None,
        empty_text: bytes,
        missing_text: bytes,
        replacements: dict[str, bytes],
        trims_start: bool,
        trims_end: bool,
        quotes_all: bool,
        escapes_quotes: bool,
        numbers_are_plain: bool,
    ) -> None: ...
    def lines(self, arrays: Sequence[Any]) -> Any: ...
