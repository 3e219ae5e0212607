"""What a session knows: its settings, views, functions and cached frames."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from pyspk import settings
from pyspk.api.context import SparkContext
from pyspk.api.rdd import RDD
from pyspk.errors import AnalysisException
from pyspk.runtime.storage_level import StorageLevel
from pyspk.sql import logical
from pyspk.sql.analysis import selection
from pyspk.sql.analysis.resolver import Context
from pyspk.sql.conf import RuntimeConfig
from pyspk.sql.library.casts import Mode
from pyspk.sql.logical import Plan
from pyspk.sql.physical.planner import Planner

GLOBAL_DATABASE = "global_temp"


class View(NamedTuple):
    name: str
    plan: Plan


class State:
    """Sessions of one context share the global views and the cache."""

    def __init__(self, spark: SparkContext, initial: Mapping[str, str], sibling: "State | None") -> None:
        self.spark, self.conf = spark, RuntimeConfig(initial)
        self.functions: dict[str, Any] = {}
        self.views: dict[str, View] = {}
        self.global_views: dict[str, View] = sibling.global_views if sibling else {}
        self.cached: dict[Plan, logical.ExistingRDD] = sibling.cached if sibling else {}

    def setting(self, setting: settings.Setting[Any]) -> Any:
        return setting.of(self.conf._values)

    @property
    def parallelism(self) -> int:
        return self.spark.defaultParallelism

    @property
    def shuffle_partitions(self) -> int:
        return int(self.setting(settings.SHUFFLE_PARTITIONS))

    @property
    def zone(self) -> str:
        return str(self.conf.get(settings.TIME_ZONE.key))

    def context(self) -> Context:
        return Context(
            Mode(self.setting(settings.ANSI), self.zone, self.setting(settings.CASE_SENSITIVE)), self.functions
        )

    def planner(self) -> Planner:
        return Planner(self.spark, self.zone, self.cached)

    # Views

    def view(self, parts: Sequence[str]) -> View | None:
        views = {(): self.views, (GLOBAL_DATABASE,): self.global_views}.get(
            tuple(part.lower() for part in parts[:-1]), {}
        )
        return views.get(parts[-1].lower())

    def table(self, parts: Sequence[str]) -> Plan:
        if (view := self.view(parts)) is None:
            name, known = ".".join(f"`{part}`" for part in parts), ", ".join(view.name for view in self.views.values())
            raise AnalysisException(
                f"[TABLE_OR_VIEW_NOT_FOUND] The table or view {name} cannot be found. There are: [{known}]."
            )
        return view.plan

    def add_view(self, name: str, plan: Plan, is_global: bool, replace: bool) -> None:
        views = self.global_views if is_global else self.views
        if name.lower() in views and not replace:
            raise AnalysisException(f"[TEMP_TABLE_OR_VIEW_ALREADY_EXISTS] The view `{name}` already exists.")
        if name.lower() in views and views[name.lower()].plan.child is not plan:
            self.uncache(views[name.lower()].plan)
        views[name.lower()] = View(name, selection.aliased(plan, [GLOBAL_DATABASE] * is_global + [name]))

    def drop_view(self, name: str, is_global: bool) -> bool:
        view = (self.global_views if is_global else self.views).pop(name.lower(), None)
        if view is not None:
            self.uncache(view.plan)
        return view is not None

    # The cache

    def cache(self, plan: Plan, level: StorageLevel = StorageLevel.MEMORY_AND_DISK_DESER) -> None:
        if (plan := _unaliased(plan)) not in self.cached:
            batches = self.planner().batches(plan).persist(level)
            self.cached[plan] = logical.ExistingRDD(
                made=plan.output, batches=batches._node, known_size=plan.size, is_cache=True
            )

    def uncache(self, plan: Plan, blocking: bool = False) -> None:
        if stored := self.cached.pop(_unaliased(plan), None):
            RDD(stored.batches, self.spark).unpersist(blocking)

    def storage_level(self, plan: Plan) -> StorageLevel:
        stored = self.cached.get(_unaliased(plan))
        return (stored and stored.batches.level) or StorageLevel.NONE


def _unaliased(plan: Plan) -> Plan:
    """A frame and a view of it are cached as one."""
    while isinstance(plan, logical.Project) and [a.id for a in plan.output] == [a.id for a in plan.child.output]:
        plan = plan.child
    return plan
