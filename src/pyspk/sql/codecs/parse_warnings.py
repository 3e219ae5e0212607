"""Tells, in one log line for each file, what a permissive read had to null, drop or replace."""

from collections import Counter
from typing import NamedTuple

from pyspk.runtime import accumulators
from pyspk.runtime.logs import log


class ParseWarning(NamedTuple):
    url: str
    start: int  # of the split
    what: str  # follows a number of rows
    advice: str


Counts = dict[ParseWarning, int]


class _Highest(accumulators.AccumulatorParam[Counts]):
    """A split that is read again counts once."""

    def zero(self, value: Counts) -> Counts:
        return {}

    def addInPlace(self, value1: Counts, value2: Counts) -> Counts:
        return value1 | {notice: max(count, value1.get(notice, 0)) for notice, count in value2.items()}


class ParseWarnings:
    """Tasks note what they met, and the driver logs it when their job ends."""

    def __init__(self) -> None:
        self._counts = accumulators.create(Counts(), _Highest())
        self._counts.after_updates = self.log_news
        self._logged: Counter[str] = Counter()

    def __getstate__(self) -> dict[str, object]:
        return {"_counts": self._counts}

    def note(self, notice: ParseWarning, rows_so_far: int) -> None:
        self._counts.add({notice: rows_so_far})

    def log_news(self) -> None:
        files: dict[str, Counter[str]] = {}
        advice: dict[str, dict[str, str]] = {}
        for notice, count in self._counts.value.items():
            files.setdefault(notice.url, Counter())[notice.what] += count
            advice.setdefault(notice.url, {}).setdefault(notice.what, notice.advice)
        for url, counts in files.items():
            if counts.total() > self._logged[url]:
                self._logged[url] = counts.total()
                found = " and ".join(
                    f"{count:,} {'row' if count == 1 else 'rows'} {what}" for what, count in counts.items()
                )
                log.warning("%s has %s. %s", url, found, " ".join(advice[url].values()))
