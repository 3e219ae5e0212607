"""Users' functions, and values that depend on a row's place, move into nodes of their own between fragments."""

from pyspk.sql.logical import Evaluate, Passing, Plan, project
from pyspk.sql.logical.expressions import Attribute, Expr, attribute_for

IN_PYTHON = {"udf", "positional"}


def extract_python(plan: Plan) -> Plan:
    if isinstance(plan, Evaluate) or not any(each.kinds & IN_PYTHON for each in plan.defined.values()):
        return plan
    result = plan
    while ready := {p.key: p for e in result.defined.values() for p in e.walk() if _is_innermost(p)}:
        child = result.child
        arguments = {arg.key: arg for call in ready.values() for arg in call.args if not isinstance(arg, Attribute)}
        columns = {key: attribute_for(arg) for key, arg in arguments.items()}
        if columns:
            child = project(
                child, [*child.output, *columns.values()], {columns[key].id: arg for key, arg in arguments.items()}
            )
        made = {key: attribute_for(call) for key, call in ready.items()}
        calls = {
            made[key].id: call.replace(args=tuple(columns.get(arg.key, arg) for arg in call.args))
            for key, call in ready.items()
        }
        defined = {key: each.substitute(made) for key, each in result.defined.items()}
        result = result.replace(
            children=(Evaluate(children=(child,), made=tuple(made.values()), defined=calls),), defined=defined
        )
    return project(result, plan.output) if isinstance(plan, Passing) else result


def _is_innermost(part: Expr) -> bool:
    return part.kind in IN_PYTHON and not any(arg.kinds & IN_PYTHON for arg in part.args)
