"""A table's properties: which there are, and what setting one brings with it."""

import re
import uuid
from collections.abc import Mapping, Sequence
from typing import Any

from pyspk.errors import AnalysisException, IllegalArgumentException, NotSupportedError
from pyspk.sql.commands.delta import schemas
from pyspk.sql.datasources.delta import metadata as m
from pyspk.sql.datasources.delta import protocol
from pyspk.sql.datasources.delta.snapshot import CLUSTERING
from pyspk.sql.datasources.delta.transaction import Transaction
from pyspk.sql.logical.syntax import name_parts
from pyspk.sql.session.state import SessionState

DEFAULTS, FEATURE = "spark.databricks.delta.properties.defaults.", "delta.feature."
FLAG, COUNT, ANY = "true|false", r"[1-9]\d*", "(?s).*"
FORMS = {
    **dict.fromkeys(protocol.FLAGS, FLAG),
    **{f"delta.{name}": FLAG for name in ("enableExpiredLogCleanup", "randomizeFilePrefixes", "autoOptimize")},
    **{f"delta.checkpoint.writeStatsAs{form}": FLAG for form in ("Json", "Struct")},
    **{f"delta.{name}": COUNT for name in ("checkpointInterval", "randomPrefixLength")},
    **{f"delta.{name}RetentionDuration": ANY for name in ("log", "deletedFile", "checkpoint", "setTransaction")},
    "delta.autoOptimize.optimizeWrite": FLAG,
    "delta.autoOptimize.autoCompact": ANY,
    "delta.checkpointPolicy": "classic|v2",
    "delta.dataSkippingNumIndexedCols": r"-1|\d+",
    "delta.dataSkippingStatsColumns": ANY,
    "delta.isolationLevel": "serializable",
    "delta.minReaderVersion": "[123]",
    "delta.minWriterVersion": "[1-7]",
    m.MAPPING: "none|name|id",
}
OF_OTHER_FORMATS = ("delta.compatibility.", "delta.universalformat.", "delta.enableicebergcompat")
MAX_CLUSTERING_COLUMNS = 4


def _checked(key: str, value: str | None) -> str:
    """Gives its usual spelling."""
    if not key.lower().startswith("delta.") or key.lower().startswith(FEATURE) or value is None:
        return next((each for each in FORMS if each.lower() == key.lower()), key)
    if key.lower().startswith(m.CONSTRAINT):
        raise AnalysisException.of("DELTA_ADD_CONSTRAINTS", "A constraint is added by ALTER TABLE … ADD CONSTRAINT.")
    if key.lower().startswith(OF_OTHER_FORMATS):
        raise NotSupportedError(f"the property {key}")
    if (known := next((each for each in FORMS if each.lower() == key.lower()), None)) is None:
        raise AnalysisException.of("DELTA_UNKNOWN_CONFIGURATION", f"Delta has no property {key}.")
    if not re.fullmatch(FORMS[known], value.lower()):
        raise IllegalArgumentException(f"The property {known} cannot be {value!r}.")
    return known


def for_new_table(state: SessionState, given: Mapping[str, str]) -> dict[str, str]:
    pairs = state.conf._values.copy().items()
    return {f"delta.{key.removeprefix(DEFAULTS)}": value for key, value in pairs if key.startswith(DEFAULTS)} | dict(
        given
    )


def set_properties(change: Transaction, given: Mapping[str, str | None], has_files: bool) -> None:
    """None unsets one. Those that ask for features go into the protocol."""
    changes, old = {_checked(key, value): value for key, value in given.items()}, change.metadata
    features = {key.lower(): changes.pop(key) for key in [*changes] if key.lower().startswith(FEATURE)}
    known = {FEATURE + name.lower(): name for name in protocol.OF_WRITERS}
    change.require_features(known.get(key, key.removeprefix(FEATURE)) for key, value in features.items() if value)
    if (version := int(changes.pop("delta.minWriterVersion", None) or 0)) < protocol.NAMED_WRITER:
        change.require_features(protocol.implied_by(version))
    if changes.pop("delta.minReaderVersion", None) == "2":
        change.require_features(["columnMapping"])
    new = old.with_properties(changes)
    _ = new.log_milliseconds, new.tombstone_milliseconds  # which checks them
    if has_files and new.mapping != old.mapping and (old.mapping, new.mapping) != ("none", "name"):
        raise AnalysisException.of(
            "DELTA_UNSUPPORTED_COLUMN_MAPPING_MODE_CHANGE",
            f"The column mapping cannot go from {old.mapping} to {new.mapping}.",
        )
    if new.is_on(m.ROW_TRACKING) and not old.is_on(m.ROW_TRACKING):
        if has_files and change.snapshot.files["baseRowId"].null_count:
            raise NotSupportedError("turning on row tracking for a table that has rows")
        prefixes = ("_row-id-col-", "_row-commit-version-col-")
        names = {
            key: new.properties.get(key) or f"{prefix}{uuid.uuid4()}" for key, prefix in zip(m.ROW_COLUMNS, prefixes)
        }
        new = new.with_properties(names)
    change.metadata = new.with_columns_mapped(keeps_names=has_files)
    schemas.require_valid(change.metadata)


def cluster_by(change: Transaction, names: Sequence[str]) -> None:
    metadata, paths = change.metadata, []
    if not names and not change.snapshot.clustered_by:
        return
    if metadata.partitioned_by and names:
        raise AnalysisException.of(
            "DELTA_CLUSTER_BY_WITH_PARTITIONED_BY", "A table is partitioned or clustered, and not both."
        )
    if len(names) > MAX_CLUSTERING_COLUMNS:
        raise AnalysisException.of(
            "DELTA_CLUSTER_BY_INVALID_NUM_COLUMNS", f"A table is clustered by at most {MAX_CLUSTERING_COLUMNS} columns."
        )
    for name in names:
        if (fields := m.fields_along(metadata.schema, name_parts(name))) is None:
            raise AnalysisException.of("DELTA_COLUMN_NOT_FOUND_IN_SCHEMA", f"There is no column {name} to cluster by.")
        paths.append([*map(metadata.physical_name, fields)])
    change.require_features(["clustering"])
    change.set_domain(CLUSTERING, {"clusteringColumns": paths, "domainName": CLUSTERING})


def clustering_columns(metadata: m.Metadata, paths: Sequence[Sequence[str]]) -> list[list[str]]:
    """From their physical names."""
    found: list[list[str]] = []
    for path in paths:
        within: Any = metadata.schema
        names = []
        for name in path:
            field = next(each for each in within if metadata.physical_name(each) == name)
            within = field.dataType
            names.append(field.name)
        found.append(names)
    return found
