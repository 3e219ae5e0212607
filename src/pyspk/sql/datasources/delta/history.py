"""When each version was committed."""

import datetime as dt

from pyspk.errors import AnalysisException
from pyspk.sql.datasources.delta.log import DeltaLog, Listing
from pyspk.sql.datasources.delta.metadata import COMMIT_TIMES
from pyspk.sql.datasources.delta.snapshot import Snapshot

FIRST_TIMED_VERSION = "delta.inCommitTimestampEnablementVersion"
FIRST_COMMIT_TIME = "delta.inCommitTimestampEnablementTimestamp"


def commit_times(log: DeltaLog, listing: Listing, latest: Snapshot) -> dict[int, int]:
    """In milliseconds, and rising. They are those of the commits' files, unless the commits hold their own."""
    times, last = {}, 0
    first_timed = int(latest.metadata.properties.get(FIRST_TIMED_VERSION, 0))
    timed = [each for each in listing.commits if each >= first_timed] if latest.metadata.is_on(COMMIT_TIMES) else []
    infos = dict(zip(timed, log.store.each(log.commit_info, (listing.commits[each] for each in timed))))
    for version, file in sorted(listing.commits.items()):
        own = infos.get(version, {}).get("inCommitTimestamp")
        times[version] = last = own or max(last + 1, int(round(file.modified * 1000, 3)))
    return times


def shown(milliseconds: int) -> str:
    return f"{dt.datetime.fromtimestamp(milliseconds / 1000, dt.UTC):%Y-%m-%d %H:%M:%S.%f}"[:-3] + " UTC"


def version_at(log: DeltaLog, latest: Snapshot, milliseconds: int, allows_later: bool = False) -> int:
    """The last that was committed by then."""
    listing = log.listing()
    times = {
        version: time for version, time in commit_times(log, listing, latest).items() if version >= listing.earliest
    }
    if not (earlier := [version for version, time in times.items() if time <= milliseconds]):
        first = f"Its first is from {shown(min(times.values()))}." if times else ""
        raise AnalysisException.of(
            "DELTA_TIMESTAMP_EARLIER_THAN_COMMIT_RETENTION", f"{log} has no version from {shown(milliseconds)}. {first}"
        )
    if milliseconds > (last := max(times.values())) and not allows_later:
        raise too_late(log, milliseconds, last)
    return max(earlier)


def too_late(log: DeltaLog, milliseconds: int, last: int) -> AnalysisException:
    return AnalysisException.of(
        "DELTA_TIMESTAMP_GREATER_THAN_COMMIT",
        f"{shown(milliseconds)} is after the last commit to {log}, at {shown(last)}.",
    )
