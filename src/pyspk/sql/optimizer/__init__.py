"""Rules that rewrite a plan. Within a fragment DuckDB does its own optimising; these work across the cuts."""

from pyspk.sql.logical import Plan
from pyspk.sql.optimizer.bound_recursion import bound_recursion
from pyspk.sql.optimizer.extract_python import extract_python
from pyspk.sql.optimizer.goal import Goal, Rule
from pyspk.sql.optimizer.limit_python import limit_python
from pyspk.sql.optimizer.merge_projects import merge_projects
from pyspk.sql.optimizer.merge_windows import merge_windows
from pyspk.sql.optimizer.normalize_aggregates import normalize_aggregates
from pyspk.sql.optimizer.pin_windows import pin_windows
from pyspk.sql.optimizer.prune_columns import prune_columns
from pyspk.sql.optimizer.prune_subqueries import prune_subqueries
from pyspk.sql.optimizer.push_filters import push_filters
from pyspk.sql.optimizer.push_into_scans import push_into_scans
from pyspk.sql.optimizer.refuse_bad_text import refuse_bad_text
from pyspk.sql.optimizer.reorder_joins import reorder_joins
from pyspk.sql.optimizer.resolve_file_metadata import resolve_file_metadata
from pyspk.sql.optimizer.stabilize_order import stabilize_order
from pyspk.sql.optimizer.unorder_lists import unorder_lists
from pyspk.sql.optimizer.use_cache import use_cache

RULES: tuple[Rule, ...] = (
    use_cache,  # first, while the plan is as the program built it
    pin_windows,
    resolve_file_metadata,
    merge_projects,
    bound_recursion,
    push_filters,
    extract_python,
    limit_python,
    normalize_aggregates,
    prune_columns,
    refuse_bad_text,
    merge_windows,
    unorder_lists,
    stabilize_order,  # before whatever changes sizes or the order of joins, since a frame's order follows from those
    prune_subqueries,
    push_into_scans,  # after this, no rule changes a relation's columns
    reorder_joins,
)


def optimize(plan: Plan, goal: Goal) -> Plan:
    for rule in RULES:
        plan = rule(plan, goal)
    return plan
