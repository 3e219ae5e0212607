import enum
from collections.abc import Iterator
from typing import Any

from pyspk._native.json.tokens import Tokens

class Kind(enum.IntFlag):
    BOOLEAN = 1
    LONG = 2
    DECIMAL = 4
    DOUBLE = 8
    TEXT = 16
    ARRAY = 32
    OBJECT = 64
    NEGATIVE_SCALE = 128

class Shape:
    kinds: int
    whole_digits: int
    scale: int
    texts: set[bytes] | None
    items: Shape
    def fields(self) -> list[tuple[str, Shape]]: ...

class Surveyor:
    def __init__(self, tokens: Tokens, primitives_as_text: bool, prefers_decimal: bool, keeps_texts: bool) -> None: ...
    def shape_of(self, text: bytes) -> Shape | None: ...
    def survey(self, texts: Any) -> Iterator[Shape | None]: ...
