"""`input_file_name` and its like become fields of the metadata of the scan below them."""

from pyspk.errors import AnalysisException
from pyspk.sql import logical
from pyspk.sql.logical import Plan, ids
from pyspk.sql.logical.expressions import Attribute, Expr


def name_files(plan: Plan) -> Plan:
    """An expression of the kind "file" has what to give without a file, and as its detail what to make of metadata."""
    if not any("file" in each.kinds for each in plan.defined.values()):
        return plan
    child, metadata = _with_metadata(plan.child)

    def replace(part: Expr) -> Expr | None:
        if part.kind != "file":
            return None
        return (part.args[0] if metadata is None else part.detail(metadata)).replace(text=part.text)

    defined = {key: each.rewrite(replace) for key, each in plan.defined.items()}
    result = plan.replace(children=(child, *plan.children[1:]), defined=defined)
    return logical.project(result, plan.output) if len(result.output) > len(plan.output) else result


def _with_metadata(plan: Plan) -> tuple[Plan, Attribute | None]:
    if isinstance(plan, logical.FileRelation):
        return plan, plan.made[-1]
    if isinstance(plan, logical.Union):
        sides = [_with_metadata(child) for child in plan.children]
        if all(metadata for _, metadata in sides):
            children = [
                logical.project(side, [*old.output, meta]) for (side, meta), old in zip(sides, plan.children) if meta
            ]
            made = children[0].output[-1].renewed()
            return plan.replace(children=tuple(children), made=(*plan.made, made)), made
    if isinstance(plan, logical.Join):
        readers = [side for side, child in enumerate(plan.children) if child.reads_files]
        if len(readers) > 1:
            raise AnalysisException("[MULTI_SOURCES_UNSUPPORTED_FOR_EXPRESSION] A joined row comes from two files.")
        if readers == [0]:
            left, metadata = _with_metadata(plan.children[0])
            return plan.replace(children=(left, plan.children[1])), metadata
    if not isinstance(plan, logical.Project | logical.Filter | logical.Generate | logical.Evaluate | logical.Limit):
        return plan, None
    child, metadata = _with_metadata(plan.child)
    if metadata and isinstance(plan, logical.Project) and metadata.id not in ids(plan.made):
        return plan.replace(children=(child,), made=(*plan.made, metadata)), metadata
    return plan.replace(children=(child,)), metadata
