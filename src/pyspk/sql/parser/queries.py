"""From sqlglot's queries to plans."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

from sqlglot import exp

from pyspk.errors import AnalysisException, ParseException
from pyspk.sql import logical, sources, syntax
from pyspk.sql import types as t
from pyspk.sql.analysis import joins, python_plans, recursion, reshape, selection
from pyspk.sql.analysis.resolver import Context, Item, Resolver, Tables
from pyspk.sql.expressions import Expr
from pyspk.sql.library.registry import Binder
from pyspk.sql.logical import Plan
from pyspk.sql.parser.dialect import parse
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


class Queries:
    def __init__(self, tables: Tables, parameters: Mapping[Any, syntax.Node], named: Mapping[str, Plan]) -> None:
        self._tables, self._parameters, self._named = tables, parameters, named
        self.scalar = Scalars(self.query, parameters)

    def query(self, node: Any, context: Context) -> Plan:
        inner, clause = self._with({}), node.args.get("with_")
        tables = clause.expressions if clause else ()
        if len({table.alias.lower() for table in tables}) < len(tables):
            raise ParseException("[DUPLICATED_CTE_NAMES] two tables of one WITH clause have the same name")
        for table in tables:
            recurs = clause.args.get("recursive") and _mentions(table.this, table.alias)
            plan = inner._recursive(table, context) if recurs else inner.query(table.this, context)
            inner = inner._with({table.alias.lower(): selection.aliased(plan, [table.alias], table.alias_column_names)})
        return inner._arranged(node, context, inner._body(node, context))

    def _with(self, named: Mapping[str, Plan]) -> "Queries":
        return Queries(self._tables, self._parameters, {**self._named, **named})

    def _recursive(self, table: Any, context: Context) -> Plan:
        body, name = table.this.unnest(), table.alias
        if not isinstance(body, exp.Union) or _mentions(body.this, name):
            raise AnalysisException(f"[INVALID_RECURSIVE_CTE] {name} needs a first query that does not read {name}")
        if body.args.get("distinct"):
            raise AnalysisException("[UNION_NOT_SUPPORTED_IN_RECURSIVE_CTE] a recursive query needs UNION ALL")
        if body.args.get("with_"):
            raise unsupported(body)

        def step(previous: Plan) -> Plan:
            return self._with({name.lower(): previous}).query(body.expression, context)

        anchor = selection.aliased(self.query(body.this, context), [name], table.alias_column_names, renews=True)
        levels = table.args["alias"].meta.get("levels", context.recursion_levels)
        return self._arranged(body, context, recursion.recursion(context, anchor, step, levels))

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
            self._constant(context, clause.expression)
            if clause and not isinstance(clause.expression, exp.Var)
            else None
            for clause in map(node.args.get, ("limit", "offset"))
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
        windows = {window.name.lower(): window for window in node.args.get("windows") or ()}
        self.scalar.windows = {name: windows.get(window.alias.lower(), window) for name, window in windows.items()}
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
        resolver.names_through_casts = False
        for key in node.args["group"].expressions if node.args.get("group") else ():
            if isinstance(key, exp.Anonymous) and key.name.lower() in ("window", "session_window"):
                resolver.aliases[key.name.lower()] = resolver.resolve(self.scalar(key))  # the name of its column
        items = resolver.items(self.scalar.each(node.expressions), lend_aliases=True)
        groups, sets = self._grouping(node.args["group"], resolver, items) if node.args.get("group") else (None, None)
        having = self._having(node.args["having"], resolver, groups or []) if node.args.get("having") else None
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

    def _having(self, clause: Any, selected: Resolver, groups: Sequence[Expr]) -> Expr:
        """A name means a column within an aggregate or as a key, and otherwise the select list's."""
        keys = {part.text.lower() for key in groups for part in key.walk() if part.kind == "attribute"}
        resolver = Resolver(selected.context, selected.plan)
        resolver.aliases = selected.aliases
        resolver.leading_aliases = {name: value for name, value in selected.aliases.items() if name not in keys}
        return selection.condition_of(resolver, self.scalar(clause.this))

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
            plan = self._with_pivots(join, self._join(join, plan, context), context)
        return plan

    def _join(self, join: Any, left: Plan, context: Context) -> Plan:
        how = join.kind if join.kind in ("SEMI", "ANTI") else join.side or "inner"
        if join.method not in ("", "NATURAL"):
            raise unsupported(join)
        on = self.scalar(join.args["on"]) if join.args.get("on") else None
        is_lateral, source = isinstance(join.this, exp.Lateral), join.this.this
        is_built_in = isinstance(source, exp.Anonymous) and source.name.lower() not in context.table_functions
        if is_lateral and is_built_in and how == "inner" and not join.args.get("using"):
            plan = self._lateral_view(join.this, left, context)
            return plan if on is None else selection.where(context, plan, on, reaches_down=False)
        right = self._relation(join.this, context._replace(outer=Resolver(context, left)) if is_lateral else context)
        names = [name.name for name in join.args.get("using") or ()]
        if join.method == "NATURAL":
            names = [a.name for a in left.output if any(context.same(a.name, b.name) for b in right.output)]
        if names:
            return joins.join_using(context, left, right, how, names)
        return (python_plans.lateral_join if is_lateral else joins.join_on)(context, left, right, how, on)

    def _lateral_view(self, view: Any, plan: Plan, context: Context) -> Plan:
        call = self.scalar(view.this)
        if view.args.get("outer") and isinstance(call, syntax.Call) and call.name.lower() != "stack":
            call = syntax.Call(f"{call.name.removesuffix('_outer')}_outer", call.args)
        return selection.generate(plan, Resolver(context, plan).resolve(call), view.alias_column_names, (view.alias,))

    def _relation(self, node: Any, context: Context) -> Plan:
        qualifier: Sequence[str] = []
        if isinstance(node, exp.Table | exp.Lateral) and isinstance(node.this, exp.Anonymous):
            plan = self._table_function(node.this, context)
        elif isinstance(node, exp.Subquery | exp.Lateral):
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
        return self._joined(node, self._with_pivots(node, plan, context), context)

    def _expression(self, text: str) -> syntax.Node:
        return self.scalar(parse(f"SELECT {text}").expressions[0])

    def _table_function(self, node: Any, context: Context) -> Plan:
        if function := context.table_functions.get(node.name.lower()):
            arguments = self.scalar.each(node.expressions)
            return python_plans.table_call(context, function, arguments, self._expression, self._tables.parallelism)
        if node.name.lower() != "range":
            return selection.generate(row := sources.one_row(), Resolver(context, row).resolve(self.scalar(node)), ())
        numbers = [self._constant(context, argument) for argument in node.expressions]
        return sources.number_range(range(*numbers[:3]), numbers[3] if numbers[3:] else self._tables.parallelism)

    def _sampled(self, sample: Any, plan: Plan, context: Context) -> Plan:
        if sample.args.get("size"):
            return selection.limit(plan, self._constant(context, sample.args["size"]))
        share = sample.args.get("percent") or sample.args.get("bucket_numerator")
        if not share or sample.args.get("bucket_field"):
            raise unsupported(sample)
        whole = self._constant(context, sample.args.get("bucket_denominator") or exp.Literal.number(100))
        seed = self._constant(context, sample.args["seed"]) if sample.args.get("seed") else None
        return reshape.sample(context, plan, 0, self._constant(context, share, t.DOUBLE) / max(whole, 1), seed)

    def _with_pivots(self, node: Any, plan: Plan, context: Context) -> Plan:
        for pivot in node.args.get("pivots") or ():
            plan = (self._unpivoted if pivot.args.get("unpivot") else self._pivoted)(pivot, Resolver(context, plan))
            plan = selection.aliased(plan, [pivot.alias]) if pivot.alias else plan
        return plan

    def _pivoted(self, pivot: Any, resolver: Resolver) -> Plan:
        [choices] = pivot.args["fields"]
        [column], values, measures = (
            resolver.items(self.scalar.each(nodes))
            for nodes in ([choices.this], choices.expressions, pivot.expressions)
        )
        return reshape.pivot(resolver.context, resolver.plan, None, column.expression, values, measures)

    def _unpivoted(self, pivot: Any, resolver: Resolver) -> Plan:
        [choices], rows = pivot.args["fields"], []
        for choice in choices.expressions:
            is_named = isinstance(choice, exp.Alias)
            items = resolver.items(self.scalar.each(_members(choice.this if is_named else choice)))
            rows.append(reshape.melted(items, choice.alias if is_named else None))
        names = [choices.this.name, *(name.name for name in _members(pivot.expressions[0]))]
        return reshape.unpivot(
            resolver.context, resolver.plan, None, rows, names, bool(pivot.args.get("include_nulls"))
        )


def _members(node: Any) -> Sequence[Any]:
    return node.expressions if isinstance(node, exp.Tuple) else [node.unnest()]


def _mentions(query: Any, name: str) -> bool:
    return any(table.name.lower() == name.lower() and not table.db for table in query.find_all(exp.Table))


def _by_position(columns: Sequence[Any], node: Any, clause: str) -> Any:
    if not 1 <= node.to_py() <= len(columns):
        raise AnalysisException(
            f"[{clause}_POS_OUT_OF_RANGE] there is no column {node.to_py()} among the {len(columns)} selected"
        )
    return columns[node.to_py() - 1]
