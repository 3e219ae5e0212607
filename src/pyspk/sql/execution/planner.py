"""Cuts a plan into fragments, and makes an RDD of Arrow batches of them.

A plan stays whole as far as it can, and then runs as one task on all the idle slots, or if it is small in the
driver. It is cut where Python runs and where partitions show. Those parts have the partitions that Spark's have.
"""

import datetime as dt
import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from pyspk import settings
from pyspk.api import keyed
from pyspk.api.application import call_site
from pyspk.api.context import SparkContext
from pyspk.api.rdd import RDD
from pyspk.errors import NotSupportedError
from pyspk.plan import combinations, sources
from pyspk.plan.node import LineageNode, Operator, RDDImpl
from pyspk.plan.pipeline import piped
from pyspk.plan.steps import MapPartitions
from pyspk.settings.sql_conf import SQLConf
from pyspk.sql import logical
from pyspk.sql.analysis.local_relations import one_row
from pyspk.sql.datasources.file import duckdb_scan
from pyspk.sql.datasources.file.scan import Scan, pieces_of
from pyspk.sql.execution import batches, slicing
from pyspk.sql.execution.duckdb import engine
from pyspk.sql.execution.duckdb.lowering import Lowering
from pyspk.sql.execution.errors import unwrapping_errors
from pyspk.sql.logical import SMALL_BYTES, Plan, tree_text
from pyspk.sql.logical.expressions import Expr, attribute_for
from pyspk.sql.logical.recursion_limit import deep_recursion
from pyspk.sql.logical.traversal import top_down
from pyspk.sql.optimizer import optimize
from pyspk.sql.optimizer.stabilize_order import Seen
from pyspk.sql.session.query_listener import note_plans, watched
from pyspk.sql.types import values

IN_PYTHON = logical.Evaluate | logical.MapBatches | logical.Observe
PYTHON_IN_SUBQUERY = "a Python function in a subquery, on or after a use of the outer query's columns"


class Physical(NamedTuple):
    node: LineageNode
    title: str
    children: Sequence["Physical"] = ()
    is_stored: bool = False  # reading it takes no work worth spreading over executors

    def describe(self) -> str:
        return self.title


class _Whole(RDDImpl):
    kind = "FragmentRDD"
    is_threaded = True

    def __init__(self, fragment: engine.Fragment, parents: Sequence[LineageNode]) -> None:
        self._fragment, self.parents = fragment, parents

    def count_partitions(self) -> int:
        return 1

    def operator(self) -> Operator:
        return functools.partial(engine.run_in_task, self._fragment.packed())


def _is_outside(plan: Plan, ordered: bool) -> bool:
    """Whether a whole fragment has to get a node's rows from elsewhere."""
    if isinstance(plan, logical.FileRelation):
        return duckdb_scan.native_names(plan) is None
    if isinstance(plan, logical.Sort):
        return ordered and not plan.is_global
    if isinstance(plan, logical.Repartition):
        return plan.is_seen and not plan.outer_references
    return isinstance(plan, logical.LocalRelation | logical.ExistingRDD | IN_PYTHON)


def _is_narrow(plan: Plan) -> bool:
    is_local_sort = isinstance(plan, logical.Sort) and not plan.is_global
    is_row_by_row = isinstance(plan, logical.Project | logical.Filter | logical.Generate)
    return (is_local_sort or is_row_by_row) and not any("subquery" in each.kinds for each in plan.defined.values())


def below_narrow(plan: Plan) -> Plan:
    while _is_narrow(plan):
        plan = plan.child
    return plan


def _picked(plan: Plan) -> list[int] | None:
    """Where narrow nodes only choose and rename columns, which needs no DuckDB: their positions below."""
    if not _is_narrow(plan):
        return None
    wanted = [a.id for a in plan.output]
    while _is_narrow(plan):
        made = [plan.defined[key] for key in wanted if key in plan.defined]
        if not isinstance(plan, logical.Project) or any(each.kind != "attribute" for each in made):
            return None
        wanted, plan = [plan.defined[key].detail if key in plan.defined else key for key in wanted], plan.child
    positions = {a.id: position for position, a in enumerate(plan.output)}
    return [positions[key] for key in wanted] if positions.keys() >= set(wanted) else None


def _is_spread(plan: Plan) -> bool:
    return _is_outside(below_narrow(plan), True)


def _needs_executors(plan: Plan) -> bool:
    """Whether anything in it calls users' Python, reads an RDD, or sorts within partitions."""
    found = False

    def visit(node: Plan) -> Plan | None:
        nonlocal found
        found |= not isinstance(node, logical.FileRelation | logical.LocalRelation) and _is_outside(node, True)
        return node if found else None

    top_down(plan, visit)
    return found


def stops_early(plan: Plan) -> bool:
    """Whether it takes the first rows of something that is read row by row."""
    return isinstance(plan, logical.Limit) and Lowering(_is_outside, _now()).streams(plan)


def _lowered(plan: Plan, outside: Callable[[Plan, bool], bool], now: dt.datetime) -> tuple[engine.Fragment, list[Plan]]:
    """A fragment, and the plans that have to stream into it."""
    lowering = Lowering(outside, now)
    sql = lowering.query(plan)
    if any(each.outer_references for each in lowering.inputs):
        raise NotSupportedError(PYTHON_IN_SUBQUERY)
    carries = outside is _is_outside
    streamed = [each for each in lowering.inputs if not (carries and isinstance(each, logical.LocalRelation))]
    inputs = [
        values.batch_schema([a.type for a in each.output]) if each in streamed else vars(each)["batch"]
        for each in lowering.inputs
    ]
    return engine.Fragment(sql, inputs, lowering.render.functions, [a.type for a in plan.output]), streamed


def _now() -> dt.datetime:
    return dt.datetime.now(dt.UTC).replace(tzinfo=None)


def evaluate_small(plan: Plan) -> Any:
    """One batch, of a plan over rows that the driver holds."""
    return one_batch(engine.run_here(_lowered(plan, _is_outside, _now())[0]), plan)


def evaluate_constants(expressions: Sequence[Expr]) -> Any:
    """One row."""
    made = [attribute_for(each) for each in expressions]
    return evaluate_small(logical.project(one_row(), made, {a.id: each for a, each in zip(made, expressions)}))


def evaluate_constant(expression: Expr) -> Any:
    return evaluate_constants([expression]).column(0)[0].as_py()


class Planner:
    """For one query."""

    def __init__(self, context: SparkContext, conf: SQLConf, cached: Mapping[Plan, Plan]) -> None:
        self._context, self._application, self._conf, self._cached = context, context._application, conf, cached
        self._now = _now()
        self._parallelism: int = conf.setting(settings.LEAF_PARALLELISM) or context.defaultParallelism

    def _optimized(self, plan: Plan, seen: Seen = Seen.ORDER) -> Plan:
        if plan.size <= SMALL_BYTES:  # it costs little, and a test that writes a file gets the same one each time
            seen = max(seen, Seen.ORDER)
        narrow = functools.partial(duckdb_scan.narrowed, evaluate_small)
        return optimize(plan, self._cached, narrow, seen, self._parallelism)

    def _for_results(self, plan: Plan) -> Physical | None:
        """None if the driver runs it."""
        is_small = plan.size <= SMALL_BYTES and self._conf.setting(settings.SMALL_QUERIES_IN_DRIVER)
        if is_small and not _needs_executors(plan):
            return None
        return self._partitioned(plan) if _is_spread(plan) else self._whole(plan)

    def collect(self, plan: Plan) -> list[Any]:
        with watched(self._application):
            return duckdb_scan.with_fallback(lambda: self._collect(plan))

    def _collect(self, plan: Plan) -> list[Any]:
        with deep_recursion():
            plan = self._optimized(plan)
            physical = None if isinstance(plan, logical.LocalRelation) else self._for_results(plan)
            note_plans(self._application, plan, physical)
            if physical is None:
                return [plan.batch] if isinstance(plan, logical.LocalRelation) else self._in_driver(plan)
        with unwrapping_errors():
            return RDD(physical.node, self._context).collect()

    def _in_driver(self, plan: Plan) -> list[Any]:
        fragment, streamed = _lowered(plan, _is_outside, self._now)
        files = [each for each in streamed if isinstance(each, logical.FileRelation)]
        readers = [
            functools.partial(duckdb_scan.reading(each), [*itertools.chain(*self._pieces(each))]) for each in files
        ]
        found = engine.run_here(fragment, readers)
        for warnings in filter(None, (each.source.format.warnings for each in files)):
            warnings.log_news()
        return found

    def _pieces(self, relation: logical.FileRelation) -> list[list[Any]]:
        return pieces_of(relation.files, relation.source.format, self._parallelism)

    def batches(self, plan: Plan, seen: Seen = Seen.PARTITIONS, at_least_one: bool = False) -> RDD[Any]:
        """A new RDD, which can be stored without storing those that it reads."""
        with deep_recursion():
            node = self._node_of(self._optimized(plan, seen), at_least_one)
        return RDD(piped(node, MapPartitions(iter), site=call_site()), self._context)

    def _node_of(self, plan: Plan, at_least_one: bool) -> LineageNode:
        with deep_recursion():
            physical = self._partitioned(plan)
            note_plans(self._application, plan, physical)
        node = physical.node
        return self._empty_partition() if at_least_one and not node.num_partitions else node

    def _empty_partition(self) -> LineageNode:
        return LineageNode(sources.Collection([], 1), site=call_site())

    def explain(self, plan: Plan, mode: str) -> str:
        with deep_recursion():
            optimized = self._optimized(plan)
            physical = self._for_results(optimized) or self._whole(optimized)
        columns = ", ".join(f"{a.name}: {a.type.simpleString()}" for a in plan.output)
        sections = {
            "Parsed Logical Plan": tree_text(plan),
            "Analyzed Logical Plan": f"{columns}\n{tree_text(plan)}",
            "Optimized Logical Plan": tree_text(optimized),
        }
        sized = {"Optimized Logical Plan": f"{tree_text(optimized)}\nStatistics(sizeInBytes={optimized.size})"}
        sections = {**{"extended": sections, "cost": sized}.get(mode, {}), "Physical Plan": tree_text(physical)}
        return "\n".join(f"== {title} ==\n{text}\n" for title, text in sections.items())

    def _whole(self, plan: Plan) -> Physical:
        fragment, streamed = _lowered(plan, _is_outside, self._now)
        inputs = [self._gathered(self._partitioned(each), stops_early(plan)) for each in streamed]
        return Physical(
            LineageNode(_Whole(fragment, [each.node for each in inputs]), site=call_site()),
            title(plan, streamed),
            inputs,
        )

    def _gathered(self, source: Physical, lazily: bool) -> Physical:
        count = source.node.num_partitions
        if count and (count == 1 or source.is_stored or lazily):
            return source._replace(node=LineageNode(combinations.Coalesced(source.node, 1), site=call_site()))
        return self._exchanged(source, MapPartitions(batches.to_one), 1, "SinglePartition")

    def _exchanged(self, source: Physical, route: MapPartitions, partitions: int, how: str) -> Physical:
        node = keyed.shuffle(self._application, source.node, route, partitions=partitions, partitioner=None)
        return Physical(node, f"Exchange {how}", [source], is_stored=True)

    def _dealt(self, source: Physical, partitions: int) -> Physical:
        route = MapPartitions(functools.partial(batches.dealt, partitions), with_index=True)
        return self._exchanged(source, route, partitions, f"RoundRobinPartitioning({partitions})")

    def _sliced(self, source: Physical, partitions: int) -> Physical:
        source = self._gathered(source, lazily=False) if source.node.num_partitions != 1 else source
        if partitions == 1:
            return source
        route = MapPartitions(functools.partial(slicing.sliced_alone, partitions))
        return self._exchanged(source, route, partitions, f"Slices({partitions})")

    def _partitioned(self, plan: Plan) -> Physical:
        if not plan.children:
            return Physical(
                self._scan(plan),
                f"{'InMemoryTableScan' if getattr(plan, 'is_cache', False) else 'Scan'} {plan.describe()}",
                (),
                isinstance(plan, logical.LocalRelation) or getattr(plan, "is_stored", False),
            )
        if (positions := _picked(plan)) is not None:
            source = self._partitioned(below_narrow(plan))
            step = MapPartitions(functools.partial(batches.picked, positions))
            return source._replace(node=piped(source.node, step, site=call_site()))
        if _is_narrow(plan):
            bottom = below_narrow(plan)
            source, (fragment, _) = self._partitioned(bottom), _lowered(plan, lambda each, _: each is bottom, self._now)
            impl = combinations.Aligned(
                "FragmentRDD", [source.node], functools.partial(engine.run_in_task, fragment.packed())
            )
            return Physical(
                LineageNode(impl, site=call_site()), f"{title(plan, [bottom])} for each partition", [source]
            )
        if isinstance(plan, logical.Union):
            parts = [self._partitioned(child) for child in plan.children]
            return Physical(
                LineageNode(combinations.Union(part.node for part in parts), site=call_site()), "Union", parts
            )
        if isinstance(plan, logical.Repartition):
            return self._repartitioned(plan, self._partitioned(plan.child))
        if isinstance(plan, IN_PYTHON | logical.Ordinal):
            source = self._partitioned(plan.child)
            if isinstance(plan, logical.Observe) and not source.node.num_partitions:  # it has to report no rows
                source = source._replace(node=self._empty_partition())
            if isinstance(plan, logical.Evaluate) and plan.most_rows is not None:
                step = MapPartitions(functools.partial(batches.first_rows, plan.most_rows))
                source = source._replace(node=piped(source.node, step, site=call_site()))
            return Physical(piped(source.node, self._step(plan), site=call_site()), plan.describe(), [source])
        whole = self._whole(plan)
        is_unordered = (
            isinstance(plan, logical.Join | logical.Aggregate)
            and plan.size > SMALL_BYTES
            and bool(getattr(plan, "groups", 1))
        )
        return self._dealt(whole, self._parallelism) if is_unordered else whole

    def _repartitioned(self, plan: logical.Repartition, source: Physical) -> Physical:
        if plan.how == "coalesce":
            return Physical(
                LineageNode(combinations.Coalesced(source.node, plan.partitions), site=call_site()),
                f"Coalesce {plan.partitions}",
                [source],
            )
        if plan.how == "deal":
            return self._dealt(source, plan.partitions)
        if plan.how == "slice":
            return self._sliced(source, plan.partitions)
        position = [a.id for a in plan.child.output].index(plan.defined[0].detail)
        return self._exchanged(
            source,
            MapPartitions(functools.partial(batches.routed, position)),
            plan.partitions,
            f"{plan.defined[0].text}, {plan.partitions}",
        )

    def _step(self, plan: Plan) -> MapPartitions:
        if isinstance(plan, logical.MapBatches):
            return MapPartitions(plan.function)
        if isinstance(plan, logical.Ordinal):
            return MapPartitions(functools.partial(batches.numbered, len(plan.child.output)), with_index=True)
        if isinstance(plan, logical.Observe):
            return plan.metrics.step(plan, lambda top: _lowered(top, lambda each, _: not each.children, self._now)[0])
        positions = {a.id: index for index, a in enumerate(plan.child.output)}
        calls = [plan.defined[a.id] for a in plan.made]
        columns = [
            batches.Computed(call.detail, [positions[arg.detail] for arg in call.args], [arg.type for arg in call.args])
            for call in calls
        ]
        return MapPartitions(
            functools.partial(batches.evaluate, columns, len(plan.child.output), self._conf), with_index=True
        )

    def _scan(self, plan: Plan) -> LineageNode:
        def made_of(items: Sequence[Any]) -> LineageNode:
            return LineageNode(sources.Collection(items, len(items)) if items else sources.Empty(), site=call_site())

        if isinstance(plan, logical.ExistingRDD):
            return plan.batches
        if isinstance(plan, logical.LocalRelation):
            return made_of(
                [
                    batches.compact(plan.batch.slice(start, stop - start))
                    for start, stop in itertools.pairwise(plan.bounds)
                ]
            )
        if isinstance(plan, logical.Range):
            bounds = [index * len(plan.numbers) // plan.partitions for index in range(plan.partitions + 1)]
            slices = [plan.numbers[start:stop] for start, stop in itertools.pairwise(bounds) if plan.numbers]
            return piped(made_of(slices), MapPartitions(batches.numbers), site=call_site())
        assert isinstance(plan, logical.FileRelation)
        return LineageNode(Scan(self._pieces(plan), duckdb_scan.reading(plan)), site=call_site())


def title(plan: Plan, inputs: Sequence[Plan]) -> str:
    names, stack = [], [plan]
    while stack:
        if (each := stack.pop()) not in inputs:
            names.append(each.describe() if not each.children else type(each).__name__)
            stack += reversed(each.children)
    return f"Fragment ({' < '.join(names)})"


def one_batch(parts: Sequence[Any], plan: Plan) -> Any:
    return pa.concat_batches(parts) if parts else values.empty_batch([a.type for a in plan.output])
