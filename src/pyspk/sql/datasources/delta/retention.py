"""A log's upkeep: a checkpoint now and then, and the deletion of what is too old."""

import json

from pyspk.errors import PySparkException
from pyspk.files import exclusive
from pyspk.runtime.logs import log as logger
from pyspk.sql.datasources.delta import actions, checkpoints
from pyspk.sql.datasources.delta.data_write import delete_files
from pyspk.sql.datasources.delta.log import DeltaLog
from pyspk.sql.datasources.delta.metadata import MILLISECONDS, Metadata

DEFAULT_INTERVAL = 10


def after_commit(log: DeltaLog, metadata: Metadata, version: int) -> None:
    """The commit stands whatever happens here."""
    try:
        if version and version % int(metadata.properties.get("delta.checkpointInterval", DEFAULT_INTERVAL)) == 0:
            _checkpoint(log, version)
            if metadata.properties.get("delta.enableExpiredLogCleanup", "true").lower() == "true":
                _delete_expired(log, metadata)
    except (PySparkException, OSError, ValueError, ArithmeticError) as error:
        logger.warning("Version %s of %s is committed, but its checkpoint has failed: %s", version, log, error)


def _checkpoint(log: DeltaLog, version: int) -> None:
    latest = log.latest()
    data, count = checkpoints.written(latest if latest.version == version else log.at(version))
    exclusive.put_if_absent(log.store, f"{log.folder}/{version:020}.checkpoint.parquet", data)
    exclusive.replace(
        log.store, f"{log.folder}/_last_checkpoint", json.dumps({"version": version, "size": count}).encode()
    )


def _delete_expired(log: DeltaLog, metadata: Metadata) -> None:
    """All before the last checkpoint whose commit has expired, the oldest first, so that no gap is ever seen."""
    oldest = actions.now() - metadata.log_milliseconds
    oldest -= oldest % MILLISECONDS["day"]
    listing = log.listing()
    first_recent = min((v for v, file in listing.commits.items() if file.modified * 1000 >= oldest), default=0)
    if kept := max((version for version in listing.checkpoints if version <= first_recent), default=0):
        for file, _ in sorted(log.store.children(log.folder)):
            if file.name[:20].isdecimal() and int(file.name[:20]) < kept:
                delete_files(log, [file.url])
