"""From sqlglot's queries to plans."""

import functools
import itertools
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from sqlglot import exp

from pyspk.errors import AnalysisException, NotSupportedError
from pyspk.sql import logical, sources, syntax
from pyspk.sql import types as t
from pyspk.sql.analysis import joins, reshape, selection
from pyspk.sql.analysis.resolver import Context, Item, Resolver
from pyspk.sql.expressions import Expr
from pyspk.sql.library.registry import Binder
from pyspk.sql.logical import Plan
from pyspk.sql.parser.scalars import Scalars, unsupported
from pyspk.sql.tables.records import CATALOG

SELECT_CLAUSES = {
    "expressions",
    "from_",
    "joins",
    "laterals",
    "where",
    "group",
    "having",
    "windows",
    "distinct",
    "hint",
    "qualify",
}
QUERY_CLAUSES = {"with_", "order", "sort", "cluster", "distribute", "limit", "offset"}


class Tables(Protocol):
    """What a query needs of its session."""

    @property
    def parallelism(self) -> int: ...

    @property
    def shuffle_partitions(self) -> int: ...

    def table(self, parts: Sequence[str]) -> Plan: ...


class Queries:
    def __init__(self, tables: Tables, parameters: Mapping[Any, syntax.Node], named: Mapping[str, Plan]) -> None:
        self._tables, self._parameters, self._named = tables, parameters, named
        self.scalar = Scalars(self.query, parameters)

    def query(self, node: Any, context: Context) -> Plan:
        inner = Queries(self._tables, self._parameters, self._named)
        if clause := node.args.get("with_"):
            if clause.args.get("recursive"):
                raise NotSupportedError("recursive common table expressions")
            for table in clause.expressions:
                plan = selection.aliased(inner.query(table.this, context), [table.alias], table.alias_column_names)
                inner = Queries(self._tables, self._parameters, {**inner._named, table.alias.lower(): plan})
        return inner._arranged(node, context, inner._body(node, context))

    def _body(self, node: Any, context: Context) -> Plan:
        if isinstance(node, exp.Select):
            return self._select(node, context)
        if isinstance(node, exp.SetOperation) and not node.args.get("by_name"):
            left, right = self.query(node.this, context), self.query(node.expression, context)
            keeps_copies = not node.args.get("distinct")
            if not isinstance(node, exp.Union):
                return joins.intersect_or_except(context, left, right, isinstance(node, exp.Intersect), keeps_copies)
            return (
                joins.union(context, left, right)
                if keeps_copies
                else selection.distinct(context, joins.union(context, left, right))
            )
        return self._relation(node, context)

    def _arranged(self, node: Any, context: Context, plan: Plan) -> Plan:
        def keys(clause: str, plan: Plan) -> list[syntax.Node]:
            return [key for each in node.args[clause].expressions for key in self._sort_keys(each, plan)]

        for clause in ("distribute", "cluster"):
            if node.args.get(clause):
                plan = reshape.repartition(context, plan, "hash", self._tables.shuffle_partitions, keys(clause, plan))
        for clause in ("cluster", "sort", "order"):
            if node.args.get(clause):
                plan = selection.sort(context, plan, keys(clause, plan), is_global=clause == "order")
        count, offset = (
            self._constant(context, node.args[each].expression) if node.args.get(each) else None
            for each in ("limit", "offset")
        )
        return plan if count is None and offset is None else selection.limit(plan, count, offset or 0)

    def _constant(self, context: Context, node: Any, to: t.DataType = t.LONG) -> Any:
        return Binder(context.mode, node.sql()).constant(
            Resolver(context, sources.one_row()).resolve(self.scalar(node)), to
        )

    def _sort_keys(self, node: Any, plan: Plan) -> list[syntax.Node]:
        key = self.scalar(node)
        key = key if isinstance(key, syntax.Ordered) else syntax.Ordered(key, True, True)
        written = node.this if isinstance(node, exp.Ordered) else node
        if isinstance(written, exp.Var) and written.name.upper() == "ALL":
            columns: Sequence[Any] = plan.output
        elif written.is_int:
            columns = [_by_position(plan.output, written, "ORDER_BY")]
        else:
            return [key]
        return [syntax.Ordered(syntax.Resolved(column), key.ascending, key.nulls_first) for column in columns]

    # SELECT

    def _select(self, node: Any, context: Context) -> Plan:
        if any(value for clause, value in node.args.items() if clause not in SELECT_CLAUSES | QUERY_CLAUSES):
            raise unsupported(node)
        self.scalar.windows = {window.name.lower(): window for window in node.args.get("windows") or ()}
        plan = self._joined(
            node,
            self._relation(node.args["from_"].this, context) if node.args.get("from_") else sources.one_row(),
            context,
        )
        for view in node.args.get("laterals") or ():
            plan = self._lateral_view(view, plan, context)
        if node.args.get("where"):
            plan = selection.where(context, plan, self.scalar(node.args["where"].this), reaches_down=False)
        resolver = Resolver(context, plan)
        items = resolver.items(self.scalar.each(node.expressions), lend_aliases=True)
        groups, sets = self._grouping(node.args["group"], resolver, items) if node.args.get("group") else (None, None)
        having = (
            selection.condition_of(resolver, self.scalar(node.args["having"].this)) if node.args.get("having") else None
        )
        if node.args.get("qualify"):
            items.append(Item(resolver.resolve(self.scalar(node.args["qualify"].this)), ["qualifies"]))
        plan = selection.build(context, plan, items, [] if having and groups is None else groups, sets, having)
        if node.args.get("qualify"):
            plan = logical.project(selection.filtered(plan, plan.output[-1]), plan.output[:-1])
        plan = selection.distinct(context, plan) if node.args.get("distinct") else plan
        for hint in node.args["hint"].expressions if node.args.get("hint") else ():
            if isinstance(hint, exp.Anonymous):
                plan = reshape.hinted(
                    context, plan, hint.name, self.scalar.each(hint.expressions), self._tables.shuffle_partitions
                )
        return plan

    def _grouping(
        self, group: Any, resolver: Resolver, items: Sequence[Item]
    ) -> tuple[list[Expr], selection.Sets | None]:
        if group.args.get("all"):
            return [
                item.expression
                for item in items
                if item.expression.references and "aggregate" not in item.expression.kinds
            ], None
        keys: list[Expr] = []

        def positions(node: Any) -> list[int]:
            nodes = (
                node.expressions
                if isinstance(node, exp.Tuple)
                else [node.unnest() if isinstance(node, exp.Paren) else node]
            )
            keys.extend(
                _by_position(items, each, "GROUP_BY").expression if each.is_int else resolver.resolve(self.scalar(each))
                for each in nodes
            )
            return list(range(len(keys) - len(nodes), len(keys)))

        def sets_of(node: Any, members: Sequence[Any]) -> list[list[int]]:
            if isinstance(node, exp.GroupingSets):
                return [chosen for member in members for chosen in sets_of(member, member.expressions)]
            if not isinstance(node, exp.Rollup | exp.Cube):
                return [positions(node)]
            parts = [positions(member) for member in members]
            choose = selection.rollup if isinstance(node, exp.Rollup) else selection.cube
            return [[key for part in chosen for key in parts[part]] for chosen in choose(len(parts))]

        suffixes = [each for clause in ("rollup", "cube", "grouping_sets") for each in group.args.get(clause) or ()]
        factors = [sets_of(each, each.expressions) for each in group.expressions]
        if suffixes:  # as in `GROUP BY a, b WITH ROLLUP`, where the list only names the keys
            factors = [sets_of(each, each.expressions or group.expressions) for each in suffixes]
        if not suffixes and not any(
            isinstance(each, exp.Rollup | exp.Cube | exp.GroupingSets) for each in group.expressions
        ):
            return keys, None
        return keys, [[key for chosen in choice for key in chosen] for choice in itertools.product(*factors)]

    # FROM

    def _joined(self, node: Any, plan: Plan, context: Context) -> Plan:
        for join in node.args.get("joins") or ():
            how = join.kind if join.kind in ("SEMI", "ANTI") else join.side or "inner"
            if isinstance(join.this, exp.Lateral) and not isinstance(join.this.this, exp.Subquery):
                plan = self._lateral_view(join.this, plan, context)
                continue
            is_lateral = isinstance(join.this, exp.Lateral)
            right = self._relation(
                join.this, context._replace(outer=Resolver(context, plan)) if is_lateral else context
            )
            names = [name.name for name in join.args.get("using") or ()]
            if join.method == "NATURAL":
                names = [a.name for a in plan.output if any(context.same(a.name, b.name) for b in right.output)]
            on = join.args.get("on")
            plan = (
                joins.join_using(context, plan, right, how, names)
                if names
                else joins.join_on(context, plan, right, how, on and self.scalar(on))
            )
        return plan

    def _lateral_view(self, view: Any, plan: Plan, context: Context) -> Plan:
        call = self.scalar(view.this)
        if view.args.get("outer") and isinstance(call, syntax.Call):
            call = syntax.Call(f"{call.name.removesuffix('_outer')}_outer", call.args)
        return selection.generate(plan, Resolver(context, plan).resolve(call), view.alias_column_names, (view.alias,))

    def _relation(self, node: Any, context: Context) -> Plan:
        qualifier: Sequence[str] = []
        if isinstance(node, exp.Subquery | exp.Lateral):
            plan = (
                self._relation(node.this, context)
                if isinstance(node.this, exp.Table)
                else self.query(node.this, context)
            )
        elif isinstance(node, exp.Values):
            resolver = Resolver(context, sources.one_row())
            plan = sources.inline_table(
                context, [resolver.items(self.scalar.each(row.expressions)) for row in node.expressions]
            )
        elif isinstance(node, exp.Table) and isinstance(node.this, exp.Anonymous):
            plan = self._table_function(node.this, context)
        elif (
            isinstance(node, exp.Table)
            and isinstance(node.this, exp.Identifier | exp.Dot)
            and not node.args.get("version")
        ):
            qualifier = [part.name for part in node.parts]
            plan = self._named.get(".".join(qualifier).lower()) or self._tables.table(qualifier)
            if plan.output and plan.output[0].qualifier[:1] == (CATALOG,) and node.name.lower() not in self._named:
                qualifier = plan.output[0].qualifier  # a column may name the database, though the table did not
        else:
            raise unsupported(node)
        if node.alias or qualifier:  # each mention has ids of its own, so that a subquery cannot mistake them
            plan = selection.aliased(
                plan, [node.alias] if node.alias else qualifier, node.alias_column_names, renews=bool(qualifier)
            )
        if sample := node.args.get("sample"):
            plan = self._sampled(sample, plan, context)
        plan = functools.reduce(
            lambda plan, pivot: self._pivoted(pivot, plan, context), node.args.get("pivots") or (), plan
        )
        return self._joined(node, plan, context)

    def _table_function(self, node: Any, context: Context) -> Plan:
        if node.name.lower() != "range":
            return selection.generate(row := sources.one_row(), Resolver(context, row).resolve(self.scalar(node)), ())
        numbers = [self._constant(context, argument) for argument in node.expressions]
        return sources.number_range(range(*numbers[:3]), numbers[3] if numbers[3:] else self._tables.parallelism)

    def _sampled(self, sample: Any, plan: Plan, context: Context) -> Plan:
        if sample.args.get("size"):
            return selection.limit(plan, self._constant(context, sample.args["size"]))
        if not sample.args.get("percent"):
            raise unsupported(sample)
        seed = self._constant(context, sample.args["seed"]) if sample.args.get("seed") else None
        return reshape.sample(context, plan, 0, self._constant(context, sample.args["percent"], t.DOUBLE) / 100, seed)

    def _pivoted(self, pivot: Any, plan: Plan, context: Context) -> Plan:
        def items(nodes: Sequence[Any]) -> list[Item]:
            return Resolver(context, plan).items(self.scalar.each(nodes))

        [choices] = pivot.args["fields"]
        if isinstance(choices.this, exp.Tuple):
            raise unsupported(pivot)
        if pivot.args.get("unpivot"):
            names = choices.this.name, pivot.expressions[0].name
            plan = reshape.unpivot(
                context, plan, None, items(choices.expressions), names, bool(pivot.args.get("include_nulls"))
            )
        else:
            plan = reshape.pivot(
                context,
                plan,
                None,
                items([choices.this])[0].expression,
                items(choices.expressions),
                items(pivot.expressions),
            )
        return selection.aliased(plan, [pivot.alias]) if pivot.alias else plan


def _by_position(columns: Sequence[Any], node: Any, clause: str) -> Any:
    if not 1 <= node.to_py() <= len(columns):
        raise AnalysisException(
            f"[{clause}_POS_OUT_OF_RANGE] there is no column {node.to_py()} among the {len(columns)} selected"
        )
    return columns[node.to_py() - 1]
