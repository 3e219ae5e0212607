"""What a session knows: its settings, views, functions and cached frames."""

from collections.abc import Mapping, Sequence
from typing import Any

from pyspk import settings
from pyspk.api.context import SparkContext
from pyspk.api.rdd import RDD
from pyspk.errors import AnalysisException
from pyspk.files.paths import qualified
from pyspk.runtime.storage_level import StorageLevel
from pyspk.settings import spark_sql
from pyspk.settings.sql_conf import SQLConf
from pyspk.sql import logical
from pyspk.sql import types as t
from pyspk.sql.analysis import equality, selection
from pyspk.sql.analysis.resolver import Context
from pyspk.sql.catalog.manager import CatalogManager, ResolvedRelation, SharedState
from pyspk.sql.catalog.records import GLOBAL_DATABASE
from pyspk.sql.commands import inserting
from pyspk.sql.datasources.file import saving
from pyspk.sql.execution.planner import Planner
from pyspk.sql.functions import registry
from pyspk.sql.logical import Plan
from pyspk.sql.logical.recursion_limit import deep_recursion
from pyspk.sql.logical.traversal import scans_of
from pyspk.sql.session.conf import RuntimeConfig
from pyspk.sql.session.relations import RelationResolver


class SessionState:
    """Sessions of one context share the catalog, the global views and the cache."""

    def __init__(self, spark: SparkContext, initial: Mapping[str, str], sibling: "SessionState | None") -> None:
        self.spark = spark
        self.conf: RuntimeConfig = RuntimeConfig(
            {**(sibling.conf._static if sibling else {}), **initial}, spark._application.hadoop
        )
        shared = SharedState(self.conf._values, spark._application.local_folder)
        self.names: CatalogManager = CatalogManager(
            sibling.names.shared if sibling and sibling.names.shared.is_like(shared) else shared, self.conf._values
        )
        self.conf._fix(settings.WAREHOUSE.key, qualified(shared.warehouse))
        self.functions: dict[str, Any] = {}
        self.table_functions: dict[str, Any] = {}
        self.cached: dict[Plan, logical.ExistingRDD] = sibling.cached if sibling else {}

    def setting(self, setting: settings.Setting[Any]) -> Any:
        return setting.of(self.conf._values)

    @property
    def parallelism(self) -> int:
        return self.setting(settings.LEAF_PARALLELISM) or self.spark.defaultParallelism

    @property
    def shuffle_partitions(self) -> int:
        return int(self.setting(settings.SHUFFLE_PARTITIONS))

    @property
    def zone(self) -> str:
        return str(self.conf.get(settings.TIME_ZONE.key))

    @property
    def sql_conf(self) -> SQLConf:
        ansi, case_sensitive = self.setting(settings.ANSI), self.setting(settings.CASE_SENSITIVE)
        last_key_wins = self.setting(settings.MAP_KEY_POLICY) == "LAST_WIN"
        return SQLConf(
            ansi,
            self.zone,
            case_sensitive,
            database=self.names.current,
            last_key_wins=last_key_wins,
            time_parser=self.setting(settings.TIME_PARSER),
            corrupt_column=self.setting(settings.CORRUPT_COLUMN),
            json_omits_nulls=self.setting(settings.JSON_OMITS_NULLS),
            settings=tuple(sorted(pair for pair in self.conf._values.items() if pair[0] in spark_sql.DECLARED)),
        )

    def context(self) -> Context:
        return Context(
            self.sql_conf,
            self.functions,
            refuses_ambiguity=self.setting(settings.FAIL_AMBIGUOUS_SELF_JOIN),
            table_functions=self.table_functions,
            recursion_levels=self.setting(settings.RECURSION_LEVELS),
            tables=self,
        )

    def planner(self) -> Planner:
        is_forced = self.setting(settings.DISTRIBUTED)
        if is_forced or (is_forced is None and self.spark._application.is_on_cluster):
            from pyspk.sql.execution.cluster.planner import DistributedPlanner

            return DistributedPlanner(self.spark, self.sql_conf, self.cached, self.conf._values)
        return Planner(self.spark, self.sql_conf, self.cached)

    # Functions

    def has_function(self, name: str) -> bool:
        return name.lower() in self.functions or name.lower() in registry.entries()

    def require_function(self, name: str) -> None:
        if not self.has_function(name):
            raise AnalysisException(f"[UNRESOLVED_ROUTINE] There is no function `{name}`.")

    # Tables and views

    def table(self, parts: Sequence[str]) -> Plan:
        with deep_recursion():
            return RelationResolver(self).find(parts, self.names.current).plan

    def existence_default(self, field: t.StructField) -> Any:
        return inserting.existence_default(self, field)

    def add_view(self, name: str, plan: Plan, is_global: bool, replace: bool) -> None:
        self.put_view(
            name, ResolvedRelation(selection.aliased(plan, [*_qualifier(is_global), name])), is_global, replace
        )

    def put_view(self, name: str, view: ResolvedRelation, is_global: bool, replace: bool) -> None:
        views = self.names.temporary_views(_qualifier(is_global))
        name = self.names.temporary_name(name)
        if (old := views.get(name)) and not replace:
            raise AnalysisException(f"[TEMP_TABLE_OR_VIEW_ALREADY_EXISTS] The view `{name}` already exists.")
        if old and old.plan.child is not view.plan.child:
            self.uncache(old.plan)
        views[name] = view

    def drop_view(self, name: str, is_global: bool, uncaches: bool = True) -> bool:
        view = self.names.temporary_views(_qualifier(is_global)).pop(self.names.temporary_name(name), None)
        if view is not None and uncaches:
            self.uncache(view.plan)
        return view is not None

    # The cache

    def _cached_as(self, plan: Plan) -> Plan:
        """The equal plan that is cached, if one is."""
        return equality.find_equal(bare := _unaliased(plan), self.cached) or bare

    def cache(self, plan: Plan, level: StorageLevel = StorageLevel.MEMORY_AND_DISK_DESER) -> None:
        if (plan := self._cached_as(plan)) not in self.cached:
            batches = self.planner().batches(plan).persist(level)
            self.cached[plan] = logical.ExistingRDD(
                made=plan.output, batches=batches._node, known_size=plan.size, is_cache=True
            )

    def uncache(self, plan: Plan, blocking: bool = False) -> None:
        if stored := self.cached.pop(self._cached_as(plan), None):
            RDD(stored.batches, self.spark).unpersist(blocking)

    def clear_cache(self) -> None:
        for plan in list(self.cached):
            self.uncache(plan)

    def refresh(self, plan: Plan) -> None:
        """What is cached of the files that a plan reads will be read anew."""
        for root in {root for scan in scans_of(plan) for root in scan.source.roots}:
            saving.refresh(self, root)

    def storage_level(self, plan: Plan) -> StorageLevel:
        stored = self.cached.get(self._cached_as(plan))
        return (stored and stored.batches.level) or StorageLevel.NONE


def _qualifier(is_global: bool) -> list[str]:
    return [GLOBAL_DATABASE] if is_global else []


def _unaliased(plan: Plan) -> Plan:
    """A frame and a view of it are cached as one."""
    while isinstance(plan, logical.Project) and [a.id for a in plan.output] == [a.id for a in plan.child.output]:
        plan = plan.child
    return plan
