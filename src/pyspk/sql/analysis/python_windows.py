"""A user's aggregate over a whole window partition is called once for the partition, and not for each row."""

from collections.abc import Sequence
from typing import Any

from pyspk import settings
from pyspk.settings.sql_conf import SQLConf
from pyspk.sql import logical
from pyspk.sql import types as t
from pyspk.sql.logical import SMALL_BYTES, Plan, project
from pyspk.sql.logical.builders import call, joined, sort_key
from pyspk.sql.logical.expressions import Attribute, Expr, UserCall, WindowCall, attribute_for


def with_whole_partitions(conf: SQLConf, plan: Plan, expressions: Sequence[Expr]) -> tuple[Plan, list[Expr]]:
    """The plan with a column for each such call, and the expressions in terms of those."""
    results: dict[Any, Expr] = {}
    for each in expressions:
        for part in each.find_all(UserCall) if each.contains(WindowCall) else ():
            if part.key not in results and (window := _whole_window(part)) is not None:
                plan = _evaluated(plan, part, window, conf.setting(settings.SHUFFLE_PARTITIONS))
                results[part.key] = plan.output[-1]
    return plan, [each.substitute(results) if results else each for each in expressions]


def _whole_window(user_call: UserCall) -> WindowCall | None:
    """The argument of a user's aggregate is a list of structs."""
    windows = user_call.find_all(WindowCall) if getattr(user_call.function, "aggregates", False) else []
    return windows[0] if len(windows) == 1 and windows[0].is_unbounded else None


def _evaluated(plan: Plan, user_call: UserCall, window: WindowCall, partitions: int) -> Plan:
    count = window.partition_count
    inputs = [*window.partition_keys, window.function.args[0], *(key.args[0] for key in window.order_keys)]
    rows = _with_columns(plan, inputs)
    columns = rows.output[len(plan.output) :]
    keys, arguments, ordering = columns[:count], columns[count], columns[count + 1 :]
    if keys and plan.size > SMALL_BYTES:
        target = call(f"CAST(hash({{0}}) % {partitions:d} AS INTEGER)", t.INT, joined(", ", keys), nullable=False)
        rows = _with_columns(rows, [target.replace(text="hashpartitioning")])
        rows = logical.Repartition(rows, "by_column", partitions, rows.output[-1])
    else:
        rows = logical.Repartition(rows, "round_robin", 1)
    order = [*map(sort_key, keys), *(key.replace(args=(column,)) for key, column in zip(window.order_keys, ordering))]
    function: Any = user_call.function
    result: Attribute = attribute_for(user_call)
    definition = user_call.replace(function=function.over_partitions(), args=(*keys, arguments))
    rows = logical.Sort(rows, order, is_global=False) if order else rows
    evaluated = logical.EvalPython(rows, (result,), {result.id: definition}, is_by_group=True)
    return project(evaluated, [*plan.output, result])


def _with_columns(plan: Plan, expressions: Sequence[Expr]) -> Plan:
    columns = [*map(attribute_for, expressions)]
    return project(plan, [*plan.output, *columns], {column.id: each for column, each in zip(columns, expressions)})
