"""Writes a frame as a folder of files, whole or not at all."""

import uuid
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from pyspk import settings
from pyspk.api.application import call_site
from pyspk.api.outputs import marks_success
from pyspk.errors import AnalysisException, IllegalArgumentException
from pyspk.files import paths
from pyspk.files.commit import Staging
from pyspk.plan.pipeline import piped
from pyspk.sql import logical
from pyspk.sql import types as t
from pyspk.sql.datasources.file import duckdb_scan, listing, partitions
from pyspk.sql.datasources.file.format import Format
from pyspk.sql.datasources.file.loading import format_for, require_distinct
from pyspk.sql.datasources.file.writing import WriteFiles, Written
from pyspk.sql.execution.errors import unwrapping_errors
from pyspk.sql.functions.registry import Binder
from pyspk.sql.logical import Plan
from pyspk.sql.logical.expressions import Attribute, attribute_for, call, schema_of
from pyspk.sql.logical.traversal import scans_of
from pyspk.sql.optimizer.stabilize_order import Seen
from pyspk.sql.session.query_listener import watched

if TYPE_CHECKING:
    from pyspk.sql.session.state import SessionState

MODES = {"error": "error", "errorifexists": "error", "default": "error"} | {
    mode: mode for mode in ("ignore", "append", "overwrite")
}


def save_mode(name: str) -> str:
    if name.lower() not in MODES:
        raise IllegalArgumentException(f"[INVALID_SAVE_MODE] The save modes are {', '.join(MODES)}, not {name!r}.")
    return MODES[name.lower()]


def save(
    state: "SessionState",
    plan: Plan,
    source: str,
    path: str,
    mode: str,
    options: Mapping[str, str],
    partition_by: Sequence[str] = (),
    within: Mapping[str, str | None] | None = None,
) -> set[str]:
    """Gives the partition folders that got rows. `within` limits an overwrite to the partitions with those values."""
    writer, target = format_for(state, source, options), paths.absolute(path, state.spark._application.folder)
    require_distinct(writer, [a.name for a in plan.output])
    keys = _partition_columns(writer, plan, partition_by)
    columns = [a for a in plan.output if not any(_is_named(writer, a, name) for name in partition_by)]
    if not columns:
        raise AnalysisException(
            f"[{'ALL_PARTITION_COLUMNS_NOT_ALLOWED' if keys else 'EMPTY_SCHEMA_NOT_SUPPORTED_FOR_DATASOURCE'}] "
            "There is no column to store in the files."
        )
    if any(each == t.StructType() for column in columns for each in t.walk(column.type)):
        raise AnalysisException(
            "[EMPTY_SCHEMA_NOT_SUPPORTED_FOR_DATASOURCE] A file cannot hold a struct with no fields."
        )
    writer.check(schema_of(columns))
    exists = bool(paths.matching(paths.as_pattern(target)))
    if exists and mode == "ignore":
        return set()
    if exists and mode == "error":
        raise AnalysisException(
            f'[PATH_ALREADY_EXISTS] Path {paths.qualified(target)} already exists. mode("overwrite") replaces it.'
        )
    is_dynamic = (
        bool(keys) and writer.option("partitionOverwriteMode", settings.PARTITION_OVERWRITE).lower() == "dynamic"
    )
    replaces_all = mode == "overwrite" and not is_dynamic and not within
    with Staging(
        target, "replace" if replaces_all else "merge" if mode in ("append", "overwrite") else "new"
    ) as staging:
        written = duckdb_scan.with_fallback(lambda: _run(state, writer, plan, columns, keys, staging.url))
        replaced: list[str] = []
        if mode == "overwrite" and is_dynamic:
            replaced = sorted({each.folder for each in written})
        elif mode == "overwrite" and within:
            existing = listing.partition_folders(target, len(keys))
            replaced = [folder for folder, spec in existing.items() if partitions.is_within(spec, within)]
        is_marked = marks_success(state.spark._application) and not (mode == "overwrite" and is_dynamic)
        staging.commit(_final_names(written, writer.ending), is_marked, replaced)
    refresh(state, target)
    return {each.folder for each in written}


def _is_named(writer: Format, column: Attribute, name: str) -> bool:
    return column.name == name or (column.name.lower() == name.lower() and not writer.conf.case_sensitive)


def _partition_columns(writer: Format, plan: Plan, names: Sequence[str]) -> list[Attribute]:
    require_distinct(writer, names)
    keys = []
    for name in names:
        found = [a for a in plan.output if _is_named(writer, a, name)]
        if not found:
            raise AnalysisException(
                f"[PARTITION_COLUMN_NOT_FOUND_IN_SCHEMA] There is no column `{name}` among "
                f"{[a.name for a in plan.output]}."
            )
        if not isinstance(found[0].type, t.AtomicType):
            raise AnalysisException(
                f"[INVALID_PARTITION_COLUMN_DATA_TYPE] `{name}` is {t.sql_name(found[0].type)}, "
                "which cannot name a folder."
            )
        keys.append(found[0].replace(text=name))
    return keys


def _run(
    state: "SessionState",
    writer: Format,
    plan: Plan,
    columns: Sequence[Attribute],
    keys: Sequence[Attribute],
    staging: str,
) -> list[Written]:
    computed = [
        *writer.to_write(Binder(writer.conf, f"writing {writer.name}"), columns),
        *(call("nullif({0}, '')", t.STRING, Binder(writer.conf).cast(key, t.STRING)) for key in keys),
    ]
    made = [attribute_for(each) for each in computed]
    plan = logical.project(plan, made, {a.id: each for a, each in zip(made, computed)})
    most = int(writer.options.number("maxRecordsPerFile", settings.MAX_RECORDS_PER_FILE.of(writer.settings)))
    step = WriteFiles(writer, schema_of(columns), [key.name for key in keys], staging, most)
    application = state.spark._application
    with watched(application):
        source = state.planner().batches(plan, Seen.NOTHING, at_least_one=True)._node
        node = piped(source, step, site=call_site())
        with unwrapping_errors(), application.start(node, range(source.num_partitions)) as job:
            return job.records(job.wait())


def _final_names(written: Sequence[Written], ending: str) -> dict[str, str]:
    job = uuid.uuid4()
    return {
        each.attempt: f"{each.folder}/part-{each.partition:05}-{job}.c{each.number:03}{ending}"
        if each.folder
        else f"part-{each.partition:05}-{job}-c{each.number:03}{ending}"
        for each in written
    }


def refresh(state: "SessionState", path: str) -> None:
    """Cached frames that read files at or under a path will read them anew."""
    target = paths.absolute(path, state.spark._application.folder)

    def is_touched(scan: logical.FileRelation) -> bool:
        roots = scan.source.roots
        return any(f"{root}/".startswith(f"{target}/") or target.startswith(f"{root}/") for root in roots)

    stale = {plan: state.storage_level(plan) for plan in list(state.cached) if any(map(is_touched, scans_of(plan)))}
    for plan in stale:
        state.uncache(plan)
        for scan in filter(is_touched, scans_of(plan)):
            scan.source.index.refresh()
    for plan, level in stale.items():
        state.cache(plan, level)
