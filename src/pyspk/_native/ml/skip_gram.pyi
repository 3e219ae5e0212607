from typing import Any

LANES: int

class Trainer:
    def __init__(
        self,
        weights: Any,
        changed: Any,
        parents: Any,
        sides: Any,
        window: int,
        rate: float,
        least_rate: float,
        decay: float,
        state: int,
    ) -> None: ...
    def learn(self, starts: Any, words: Any) -> None: ...
