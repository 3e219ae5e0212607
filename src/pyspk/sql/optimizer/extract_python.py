"""Users' functions, and values that depend on a row's place, move into nodes of their own between fragments."""

from collections.abc import Mapping
from typing import Any

from pyspk.sql.logical import EvalPython, PassThrough, Plan, project
from pyspk.sql.logical.expressions import Attribute, Expr, Nondeterministic, UserCall, attribute_for
from pyspk.sql.logical.traversal import transform_up
from pyspk.sql.optimizer.goal import Goal

IN_PYTHON = (UserCall, Nondeterministic)


def extract_python(plan: Plan, goal: Goal) -> Plan:
    return transform_up(plan, _extract, *IN_PYTHON)


def _extract(plan: Plan) -> Plan:
    if isinstance(plan, EvalPython) or not plan.computes(*IN_PYTHON):
        return plan
    result = plan
    while ready := {part.key: part for each in result.expressions for part in each.walk() if _is_innermost(part)}:
        result = _with_calls_below(result, ready)
    return project(result, plan.output) if isinstance(plan, PassThrough) else result


def _is_innermost(part: Expr) -> bool:
    return isinstance(part, IN_PYTHON) and not any(arg.contains(*IN_PYTHON) for arg in part.args)


def _with_calls_below(plan: Plan, calls: Mapping[Any, Expr]) -> Plan:
    """The calls' arguments become columns, and then the calls do. They are given by their keys."""
    [child] = plan.children
    arguments = {arg.key: arg for call in calls.values() for arg in call.args if not isinstance(arg, Attribute)}
    inputs = {key: attribute_for(arg) for key, arg in arguments.items()}
    if inputs:
        child = project(
            child, [*child.output, *inputs.values()], {inputs[key].id: arg for key, arg in arguments.items()}
        )
    results = {key: attribute_for(call) for key, call in calls.items()}
    definitions = {
        results[key].id: call.replace(args=tuple(inputs.get(arg.key, arg) for arg in call.args))
        for key, call in calls.items()
    }
    evaluated = EvalPython(child, tuple(results.values()), definitions)
    return plan.with_children(evaluated).map_expressions(lambda each: each.substitute(results))
