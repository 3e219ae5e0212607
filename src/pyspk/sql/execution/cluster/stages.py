"""A stage is one fragment that runs for each partition. Its leaves say what each task is given."""

import dataclasses
import datetime as dt
import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from pyspk._native.stream import Stream
from pyspk.api.application import call_site
from pyspk.files.splits import Split
from pyspk.plan import combinations
from pyspk.plan.node import LineageNode, Operator, RDDImpl
from pyspk.plan.pipeline import frozen
from pyspk.runtime.workspace import Opener, Workspace
from pyspk.sql import logical
from pyspk.sql.datasources.file import duckdb_scan
from pyspk.sql.datasources.file.parquet import rows_of_split
from pyspk.sql.execution.duckdb import engine
from pyspk.sql.execution.duckdb.lowering import Lowering, row_ordinal, within_rows
from pyspk.sql.execution.duckdb.rendering import sql_literal
from pyspk.sql.execution.planner import Physical, title
from pyspk.sql.logical import Plan
from pyspk.sql.types import values

Pieces = Sequence[tuple[Split, Sequence[Any]]]
# Each also with its number among those of all the tasks, and with DuckDB's scan of its file.
ScannedPieces = Sequence[tuple[int, Split, Sequence[Any], str]]


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class Feed(Plan):
    """Each task gets one partition of an RDD of batches, or with `is_broadcast` all of them."""

    source: Physical
    known_size: int
    rows: int = 0  # where it was measured
    is_broadcast: bool = False

    @functools.cached_property
    def size(self) -> int:
        return self.known_size

    def describe(self) -> str:
        return "Input"


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class Share(Plan):
    """Each task's DuckDB reads some pieces of a relation's files."""

    relation: logical.FileRelation
    partitions: Sequence[Pieces]
    known_size: int

    @functools.cached_property
    def size(self) -> int:
        return self.known_size

    @functools.cached_property
    def pieces_before(self) -> Sequence[int]:
        return [*itertools.accumulate(map(len, self.partitions), initial=0)]

    def describe(self) -> str:
        return self.relation.describe()


class Stage(NamedTuple):
    plan: Plan
    partitions: int

    def under(self, node: Plan) -> "Stage":
        return self._replace(plan=node.replace(children=(self.plan,)))


class _ShareReader(NamedTuple):
    name: str  # that the fragment's query knows it by
    columns: Sequence[tuple[str | int, Any]]  # each its SQL, or its place among the partition's values; and its type

    def definition(self, pieces: ScannedPieces) -> str:
        selects = (self._select(*piece) for piece in pieces)
        return f"WITH {self.name} AS NOT MATERIALIZED ({' UNION ALL '.join(selects)}) "

    def _select(self, number: int, split: Split, constants: Sequence[Any], source: str) -> str:
        read = [
            each if isinstance(each, str) else sql_literal(constants[each][0].as_py(), to) for each, to in self.columns
        ]
        columns = ", ".join(f"{sql} AS p{index}" for index, sql in enumerate(read or ["1"]))
        sql = f"SELECT {columns}, {row_ordinal(str(number))} AS {engine.ORDINAL} FROM {source}"
        return sql + within_rows(None if split.stop - split.start == split.file.size else rows_of_split(split))


class _Tasks(RDDImpl):
    kind = "FragmentRDD"

    def __init__(
        self,
        stage: Stage,
        fragment: engine.Fragment,
        feeds: Sequence[Feed],
        share: Share | None,
        reader: _ShareReader | None,
    ) -> None:
        self._partitions, self._fragment, self._share, self._reader = stage.partitions, fragment, share, reader
        self._are_broadcast = [feed.is_broadcast for feed in feeds]
        self.parents = [
            LineageNode(combinations.Coalesced(feed.source.node, 1), site=call_site())
            if feed.is_broadcast
            else frozen(feed.source.node)
            for feed in feeds
        ]
        self.is_threaded = stage.partitions == 1

    def count_partitions(self) -> int:
        return self._partitions

    def split(self, index: int) -> ScannedPieces:
        if self._share is None:
            return ()
        relation, pieces = self._share.relation, self._share.partitions[index]
        return [
            (number, split, constants, duckdb_scan.native_source(relation, [split.file]))
            for number, (split, constants) in enumerate(pieces, self._share.pieces_before[index])
        ]

    def inputs(self, index: int) -> Sequence[tuple[LineageNode, int]]:
        return [
            (parent, 0 if is_broadcast else index) for parent, is_broadcast in zip(self.parents, self._are_broadcast)
        ]

    def operator(self) -> Operator:
        return functools.partial(_run, self._fragment.packed(), self._reader)


def _run(
    fragment: engine.PackedFragment,
    reader: _ShareReader | None,
    pieces: ScannedPieces,
    inputs: Sequence[Opener],
    task: Workspace,
) -> Stream:
    sql = reader.definition(pieces) + fragment.sql if reader else fragment.sql
    return engine.run_in_task(fragment._replace(sql=sql), 0, inputs, task)


def _is_given(plan: Plan, ordered: bool) -> bool:
    return isinstance(plan, Feed | Share | logical.LocalRelation)


def sealed(stage: Stage, now: dt.datetime) -> Physical:
    if isinstance(stage.plan, Feed):
        return stage.plan.source
    lowering = Lowering(_is_given, now)
    sql, given = lowering.query(stage.plan), lowering.inputs
    inputs = [
        values.batch_schema([a.type for a in each.output]) if isinstance(each, Feed) else getattr(each, "batch", None)
        for each in given
    ]
    fragment = engine.Fragment(sql, inputs, lowering.render.functions, [a.type for a in stage.plan.output])
    feeds = [each for each in given if isinstance(each, Feed)]
    share, reader = next((each for each in given if isinstance(each, Share)), None), None
    if share is not None:
        columns = list(zip(duckdb_scan.native_columns(share.relation), (a.type for a in share.output)))
        reader = _ShareReader(f"input{given.index(share)}", columns)
    node = LineageNode(_Tasks(stage, fragment, feeds, share, reader), site=call_site())
    children = [
        Physical(node, f"BroadcastExchange ({feed.size:,} bytes)", [feed.source]) if feed.is_broadcast else feed.source
        for feed in feeds
    ]
    whole = [*lowering.whole_leaves, *(each for each in given if isinstance(each, logical.LocalRelation))]
    children += [Physical(node, f"BroadcastExchange (read by each task) {each.describe()}") for each in whole]
    tasks = f"{stage.partitions} {'task' if stage.partitions == 1 else 'tasks'}"
    return Physical(node, f"{title(stage.plan, feeds)} in {tasks}", children)


class Deferred(RDDImpl):
    """Planning runs jobs to measure sizes, so it waits until the RDD is first used."""

    kind = "AdaptiveRDD"

    def __init__(self, plan: Callable[[], LineageNode]) -> None:
        self._plan = plan

    @functools.cached_property
    def parents(self) -> Sequence[LineageNode]:  # type: ignore[override]
        return [frozen(self._plan())]

    def count_partitions(self) -> int:
        return self.parents[0].num_partitions

    def operator(self) -> Operator:
        return combinations.concatenate
