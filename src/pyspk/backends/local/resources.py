"""The cores and memory that this process may use, in a container too."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from pyspk import settings

CGROUPS, OWN_GROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
MIN_EXECUTOR_BYTES = 32 << 20


def parse_master(master: str) -> tuple[int, int]:
    """The executors and the tries for each task that a master URL asks for."""
    match = re.fullmatch(r"local(?:\[(\d+|\*)\s*(?:,\s*(\d+))?\])?", master)
    if match is None or "0" in (match[1], match[2]):
        raise ValueError(
            f"{master!r} is not a master URL such as local, local[4], local[*], local[4,2] or spark://HOST:PORT"
        )
    return usable_cores() if match[1] == "*" else int(match[1] or 1), int(match[2] or 1)


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for limit in _cgroup_values("cpu.max"):
        quota, period = limit.split()
        if quota != "max":
            cores = min(cores, -(-int(quota) // int(period)))
    quotas, periods = (_cgroup_values(f"cpu.cfs_{name}_us", "cpu") for name in ("quota", "period"))
    return min([cores, *(-(-int(quota) // int(period)) for quota, period in zip(quotas, periods) if int(quota) > 0)])


def usable_memory() -> int:
    limits = [*_cgroup_values("memory.max"), *_cgroup_values("memory.limit_in_bytes", "memory")]
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min([physical, *(int(limit) for limit in limits if limit.isdecimal())])


def pool_bytes(conf: Mapping[str, str], slots: int, memory_bytes: int) -> int:
    """What each slot has for tables, sorts and cached blocks."""
    asked, share = settings.EXECUTOR_MEMORY.of(conf), memory_bytes // slots
    if asked is not None and asked < MIN_EXECUTOR_BYTES:
        raise ValueError(f"the setting {settings.EXECUTOR_MEMORY.key} must be at least {MIN_EXECUTOR_BYTES >> 20}m")
    return int(min(asked or share, share) * settings.MEMORY_FRACTION.of(conf))


def _cgroup_values(name: str, controller: str = "") -> Iterator[str]:
    """A limit of this process's control group and of each above it. In version 1 each controller has its own."""
    own = Path()
    with suppress(OSError):
        for line in OWN_GROUPS.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            own = Path(path.lstrip("/")) if controller in controllers.split(",") else own
    for group in (own, *own.parents):
        with suppress(OSError):
            yield (CGROUPS / controller / group / name).read_text().strip()
