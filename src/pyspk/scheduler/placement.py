"""Which of a stage's waiting tasks an executor should take."""

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence


class Backlog:
    """Delay scheduling: a task waits a while for an executor beside its data, and then takes any."""

    def __init__(self, wait: float, now: float) -> None:
        self._wait = wait
        self._last_local_launch = now
        self._waiting: set[int] = set()
        # A task stands in several queues, and is skipped in the others once it has left one.
        self._everything: deque[int] = deque()
        self._indifferent: deque[int] = deque()
        self._by_place: defaultdict[str, deque[int]] = defaultdict(deque)

    def __len__(self) -> int:
        return len(self._waiting)

    def __contains__(self, partition: int) -> bool:
        return partition in self._waiting

    def add(self, partition: int, places: Sequence[str]) -> None:
        self._waiting.add(partition)
        self._everything.append(partition)
        for queue in [self._by_place[place] for place in places] or [self._indifferent]:
            queue.append(partition)

    def discard(self, partition: int) -> None:
        self._waiting.discard(partition)

    def take(self, places: Iterable[str], now: float) -> int | None:
        for place in places:
            if place in self._by_place and (partition := self._pop(self._by_place[place])) is not None:
                self._last_local_launch = now
                return partition
        partition = self._pop(self._indifferent)
        if partition is None and now - self._last_local_launch >= self._wait:
            return self._pop(self._everything)
        return partition

    def _pop(self, queue: deque[int]) -> int | None:
        while queue:
            if (partition := queue.popleft()) in self._waiting:
                self._waiting.remove(partition)
                return partition
        return None
