from typing import Any

LANES: int

def randomize(vectors: Any, state: int) -> None: ...

class Trainer:
    def __init__(
        self,
        weights: Any,
        changed: Any,
        parents: Any,
        sides: Any,
        window: int,
        rate: float,
        share: float,
        decay: float,
        state: int,
    ) -> None: ...
    def learn(self, starts: Any, words: Any) -> None: ...
