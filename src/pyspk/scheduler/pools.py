"""Which stage an idle executor goes to: that of the earliest job, or under FAIR that of the pool that has least."""

import xml.etree.ElementTree as ElementTree
from collections.abc import Mapping
from typing import NamedTuple

from pyspk import settings

POOL_PROPERTY = "spark.scheduler.pool"


class Pool(NamedTuple):
    weight: int = 1
    min_share: int = 0
    is_fair: bool = True  # among its own jobs

    def need(self, running: int) -> tuple[bool, float]:
        """The least goes first: a pool below its minimum share, and then the one with fewest tasks for its weight."""
        return (False, running / self.min_share) if running < self.min_share else (True, running / self.weight)


def pools_of(conf: Mapping[str, str]) -> dict[str, Pool] | None:
    """None under FIFO. A pool that the allocation file does not name has the defaults."""
    if settings.SCHEDULER_MODE.of(conf) == "FIFO":
        return None
    if not (path := settings.ALLOCATION_FILE.of(conf)):
        return {}
    try:
        declared = ElementTree.parse(path.removeprefix("file://")).iter("pool")
        return {each.attrib["name"]: _pool(each) for each in declared}
    except (OSError, ElementTree.ParseError, KeyError, ValueError) as error:
        raise ValueError(
            f"{settings.ALLOCATION_FILE.key} is {path!r}, which cannot be read as pools: {error}"
        ) from None


def _pool(element: ElementTree.Element) -> Pool:
    if (weight := int(element.findtext("weight", "1"))) < 1:
        raise ValueError("a weight has to be positive")
    is_fair = element.findtext("schedulingMode", "").strip().upper() == "FAIR"
    return Pool(weight, int(element.findtext("minShare", "0")), is_fair)
