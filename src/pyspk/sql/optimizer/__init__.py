"""Rules that rewrite a plan. Within a fragment DuckDB does its own optimising; these work across the cuts."""

import functools
from collections.abc import Mapping

from pyspk.sql.analysis.equality import find_equal
from pyspk.sql.logical import Plan
from pyspk.sql.logical.traversal import bottom_up, top_down
from pyspk.sql.optimizer.bound_recursion import bound_recursion
from pyspk.sql.optimizer.extract_python import extract_python
from pyspk.sql.optimizer.limit_python import limit_python
from pyspk.sql.optimizer.merge_projects import merge_projects
from pyspk.sql.optimizer.name_files import name_files
from pyspk.sql.optimizer.normalize_aggregates import normalize_aggregates
from pyspk.sql.optimizer.pin_windows import pin_windows
from pyspk.sql.optimizer.prune_columns import prune_columns
from pyspk.sql.optimizer.prune_files import Narrow, prune_files
from pyspk.sql.optimizer.push_filters import push_filters
from pyspk.sql.optimizer.refuse_bad_text import refuse_bad_text
from pyspk.sql.optimizer.stabilize_order import Seen, stabilize_order

RULES = (
    pin_windows,
    name_files,
    merge_projects,
    bound_recursion,
    push_filters,
    extract_python,
    limit_python,
    normalize_aggregates,
)


def optimize(plan: Plan, cached: Mapping[Plan, Plan], narrow: Narrow, seen: Seen, partitions: int) -> Plan:
    plan = top_down(plan, functools.partial(_stored, cached)) if cached else plan
    for rule in RULES:
        plan = bottom_up(plan, rule)
    return prune_files(stabilize_order(refuse_bad_text(prune_columns(plan)), seen, partitions), narrow)


def _stored(cached: Mapping[Plan, Plan], plan: Plan) -> Plan | None:
    equal = find_equal(plan, cached)
    return None if equal is None else cached[equal].replace(made=plan.output)
