"""The plans of Python functions that take groups of rows, or make tables."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

from pyspk.errors import AnalysisException, IllegalArgumentException, NotSupportedError
from pyspk.sql import logical
from pyspk.sql.analysis import joins, local_relations, reshape, selection
from pyspk.sql.analysis.resolver import Context, Item, Resolver
from pyspk.sql.execution.planner import evaluate_constants
from pyspk.sql.execution.python.group_functions import GroupCall
from pyspk.sql.execution.python.table_functions import TableCall, TableFunction
from pyspk.sql.logical import SMALL_BYTES, Plan, project, syntax
from pyspk.sql.logical.expressions import Expr, attributes_of, literal, null, schema_of
from pyspk.sql.logical.python_functions import AnalyzeArgument, AnalyzeResult
from pyspk.sql.types import values


def _computed(context: Context, plan: Plan, columns: Sequence[Expr]) -> Plan:
    return selection.build(context, plan, [Item(each, [f"_{index}"]) for index, each in enumerate(columns)])


def _clustered(context: Context, plan: Plan, keys: int, partitions: int, order: Sequence[syntax.Node] = ()) -> Plan:
    """Rows that are equal in their first `keys` columns come together. With no keys, all rows do."""
    nodes = [syntax.Resolved(a) for a in plan.output[:keys]]
    if keys and plan.size > SMALL_BYTES:
        plan = reshape.repartition(context, plan, "hash", partitions, nodes)
    else:  # Spark too merges small partitions, so that the groups come in the order of their keys
        plan = reshape.repartition(context, plan, "deal", 1)
    return selection.sort(context, plan, [*nodes, *order], is_global=False) if nodes or order else plan


def for_each_group(
    context: Context, sides: Sequence[tuple[Plan, Sequence[syntax.Node]]], call: GroupCall, partitions: int
) -> Plan:
    """Each side is a plan and its keys. They become one plan: the keys, the side's number, and each side's columns."""
    padded = []
    for number, (plan, keys) in enumerate(sides):
        columns = [item.expression for item in Resolver(context, plan).items(keys)]
        columns += [literal(number)]
        columns += [a if n == number else null(a.type) for n, side in enumerate(sides) for a in side[0].output]
        padded.append(_computed(context, plan, columns))
    if len({len(plan.output) for plan in padded}) > 1:
        raise IllegalArgumentException("The two sides of a cogroup need the same number of keys.")
    whole = functools.reduce(functools.partial(joins.union, context), padded)
    takes = [schema_of(plan.output) for plan, _ in sides]
    keys_schema = schema_of(whole.output[: len(whole.output) - 1 - sum(map(len, takes))])
    return logical.MapBatches(
        children=(_clustered(context, whole, len(keys_schema), partitions),),
        made=attributes_of(call.gives),
        function=functools.partial(call.run, keys_schema, takes),
        name="applyInArrow" if call.in_arrow else "applyInPandas",
    )


def table_call(
    context: Context,
    function: TableFunction,
    nodes: Sequence[syntax.Node],
    parse: Callable[[str], syntax.Node],
    partitions: int,
) -> Plan:
    """Its child has the keys of a table argument's partitions, and then the arguments."""
    nodes, keywords = syntax.split_keywords(nodes)
    tables = [node for node in nodes if isinstance(node, syntax.TableArgument)]
    if len(tables) > 1:
        raise AnalysisException("[TABLE_VALUED_FUNCTION_TOO_MANY_TABLE_ARGUMENTS] A function takes one table at most.")
    plan = tables[0].build(context._replace(outer=None)) if tables else local_relations.one_row()
    rows, constants = Resolver(context, plan), Resolver(context, local_relations.one_row())

    def argument(node: syntax.Node, columns: Sequence[syntax.Node] = ()) -> Expr:
        is_table = isinstance(node, syntax.TableArgument)
        return rows.resolve(syntax.Call("struct", columns or [syntax.Star()])) if is_table else constants.resolve(node)

    facts = (_facts(argument(node), node in tables) for node in nodes)
    result = function.analyzed(facts, keywords)
    selected = [syntax.Alias(parse(c.name), [c.alias]) if c.alias else parse(c.name) for c in result.select]
    arguments = [argument(node, selected) for node in nodes]
    layout = _layout(tables, result, parse)
    keys = [rows.resolve(key) for key in layout.partition]
    order = rows.sort_keys(layout.order)
    inputs = _computed(context, plan, [*keys, *arguments, *(key.args[0] for key in order)])
    if keys or layout.is_single:
        columns = inputs.output[len(keys) + len(arguments) :]
        ordered = [syntax.Ordered(syntax.Resolved(a), *key.detail) for a, key in zip(columns, order)]
        inputs = _clustered(context, inputs, len(keys), partitions, ordered)
    call = TableCall(
        function.maker(result), function.coerces, result.schema, [a.type for a in arguments], keywords, len(keys)
    )
    made = tuple(a.replace(nullable=True) for a in attributes_of(result.schema))
    return logical.MapBatches(children=(inputs,), made=made, function=call, name=function.name)


def _facts(value: Expr, is_table: bool) -> AnalyzeArgument:

    is_constant = not is_table and not value.kinds & {"attribute", "udf", "positional", "subquery"}
    constant = values.python_values(evaluate_constants([value]).column(0), value.type)[0] if is_constant else None
    return AnalyzeArgument(value.type, constant, is_table, is_constant)


def _layout(
    tables: Sequence[syntax.TableArgument], result: AnalyzeResult, parse: Callable[[str], syntax.Node]
) -> syntax.TableArgument:
    """How the table's rows are split and ordered, which either the caller or `analyze` may say."""
    given = tables[0] if tables else syntax.TableArgument(lambda _: local_relations.one_row())
    if not result.partitionBy and not result.withSinglePartition:
        return given
    if not tables or given.partition or given.is_single:
        raise AnalysisException(
            "[TABLE_VALUED_FUNCTION_REQUIRED_METADATA_INCOMPATIBLE_WITH_CALL] The function partitions its table "
            "itself, so it needs one that is not partitioned."
        )
    order = [
        syntax.Ordered(
            parse(c.name), c.ascending, c.ascending if c.overrideNullsFirst is None else c.overrideNullsFirst
        )
        for c in result.orderBy
    ]
    partition = [parse(column.name) for column in result.partitionBy]
    return syntax.TableArgument(given.build, partition, order, result.withSinglePartition)


def lateral_join(context: Context, left: Plan, right: Plan, how: str, node: syntax.Node | None) -> Plan:
    """Where the right side calls a table function with the left's columns, the left's rows pass through that call."""
    steps, bottom = [], right
    while isinstance(bottom, logical.Project | logical.Filter):
        steps.append(bottom)
        bottom = bottom.child
    call: Any = getattr(bottom, "function", None)
    if not isinstance(call, TableCall) or not bottom.outer_references or call.keys or _reads_table(bottom.child):
        return joins.join_on(context, left, right, how, node)
    keeps_all = joins.kind_of(how) == "left"
    is_always = node is None or (isinstance(node, syntax.Resolved) and node.expression.detail is True)
    only_renames = all(each.kind == "attribute" for step in steps for each in step.defined.values())
    if joins.kind_of(how) != "inner" and not (keeps_all and is_always and only_renames):
        raise NotSupportedError("an outer join with a Python table function, other than a left one with no condition")
    inputs = project(left, [*left.output, *bottom.child.output], bottom.child.defined)
    call = dataclasses.replace(call, kept=len(left.output), keeps_all=keeps_all)
    plan = bottom.replace(children=(inputs,), made=left.output + bottom.made, function=call)
    for step in reversed(steps):
        plan = step.replace(children=(plan,), made=left.output + step.made if isinstance(step, logical.Project) else ())
    return plan if node is None else selection.where(context, plan, node, reaches_down=False)


def _reads_table(inputs: Plan) -> bool:
    return not isinstance(inputs, logical.Project) or bool(inputs.child.output)
