"""Spark reads the longest splits first, so the ends of large files come after the other files.

Where the order of a scan's rows can be seen, DuckDB's scan follows it, as the tasks that read partitions do.
"""

from typing import NamedTuple

from pyspk.files.splits import Split
from pyspk.sql.datasources.file.parquet import rows_of_split
from pyspk.sql.datasources.file.scan import splits_of
from pyspk.sql.logical import FileRelation


class Run(NamedTuple):
    """What one scan reads: whole files, or some rows of one."""

    relation: FileRelation
    rows: range | None = None


def runs_of(relation: FileRelation) -> list[Run]:
    if relation.seen_on_slots is None or len(relation.files.files) == 1:
        return [Run(relation)]
    numbers = {file: number for number, file in enumerate(relation.files.files)}
    groups: list[list[Split]] = []
    for split in _joined_splits(relation, relation.seen_on_slots):
        if groups and _is_whole(split) and _is_whole(groups[-1][-1]):
            groups[-1].append(split)
        else:
            groups.append([split])
    if len(groups) == 1 or len(numbers) < len(relation.files.files):  # a file that is named twice is read in turn
        return [Run(relation)]
    return [
        Run(
            relation.replace(files=relation.files.take([numbers[split.file] for split in group])),
            None if _is_whole(group[0]) else rows_of_split(group[0]),
        )
        for group in groups
    ]


def _joined_splits(relation: FileRelation, slots: int) -> list[Split]:
    """In the order that they are read, with neighbours as one."""
    joined: list[Split] = []
    for partition in splits_of(relation.files.files, relation.source.format, slots):
        for split in partition:
            if joined and (joined[-1].file, joined[-1].stop) == (split.file, split.start):
                joined[-1] = joined[-1]._replace(stop=split.stop)
            else:
                joined.append(split)
    return joined


def _is_whole(split: Split) -> bool:
    return split.stop - split.start == split.file.size
