"""From sqlglot's queries to plans."""

from collections.abc import Mapping, Sequence
from typing import Any

from pyspk import settings
from pyspk._vendor.sqlglot import exp
from pyspk.errors import AnalysisException, NotSupportedError, ParseException
from pyspk.sql import logical
from pyspk.sql import types as t
from pyspk.sql.analysis import (
    generator_aliases,
    joins,
    local_relations,
    pivots,
    python_plans,
    recursion,
    reshape,
    selection,
)
from pyspk.sql.analysis.context import Context, Tables
from pyspk.sql.analysis.resolver import Item, Resolver
from pyspk.sql.functions.registry import MissingFunction, entries
from pyspk.sql.logical import Plan, syntax
from pyspk.sql.logical.expressions import Generator
from pyspk.sql.parser import clauses
from pyspk.sql.parser.dialect import parse_select_item
from pyspk.sql.parser.grammar import grammar_of
from pyspk.sql.parser.query_syntax import ARRANGEMENTS, Ordinal
from pyspk.sql.parser.scalars import Scalars, unsupported


class Queries:
    def __init__(self, tables: Tables, parameters: Mapping[Any, syntax.Node], named: Mapping[str, Plan]) -> None:
        self._tables, self._parameters, self._named = tables, parameters, named
        self.scalar = Scalars(self.query, parameters)

    def query(self, node: Any, context: Context) -> Plan:
        inner = self._with_common_tables(node, context)
        return inner._arranged(node, context, inner._body(node, context))

    def _with_common_tables(self, node: Any, context: Context) -> "Queries":
        inner, clause = self._with({}), node.args.get("with_")
        tables = clause.expressions if clause else ()
        if len({table.alias.lower() for table in tables}) < len(tables):
            raise ParseException.of("DUPLICATED_CTE_NAMES", "two tables of one WITH clause have the same name")
        for table in tables:
            if table.alias.lower() in self._named and context.conf.setting(settings.CTE_PRECEDENCE) != "CORRECTED":
                raise NotSupportedError(
                    f"an inner WITH that hides the name {table.alias}, under {settings.CTE_PRECEDENCE.key}",
                    "Give it another name.",
                )
            recurs = clause.args.get("recursive") and _mentions(table.this, table.alias)
            plan = inner._recursive(table, context) if recurs else inner.query(table.this, context)
            inner = inner._with({table.alias.lower(): selection.aliased(plan, [table.alias], table.alias_column_names)})
        return inner

    def _with(self, named: Mapping[str, Plan]) -> "Queries":
        return Queries(self._tables, self._parameters, {**self._named, **named})

    def _recursive(self, table: Any, context: Context) -> Plan:
        body, name = table.this.unnest(), table.alias
        if not isinstance(body, exp.Union) or _mentions(body.this, name):
            raise AnalysisException.of("INVALID_RECURSIVE_CTE", f"{name} needs a first query that does not read {name}")
        if body.args.get("distinct"):
            raise AnalysisException.of("UNION_NOT_SUPPORTED_IN_RECURSIVE_CTE", "a recursive query needs UNION ALL")
        if body.args.get("offset") and not context.is_lenient:
            raise AnalysisException.of("INVALID_RECURSIVE_CTE", "A recursive query takes no OFFSET.")
        if body.args.get("with_") and _mentions(body.args["with_"], name):
            raise AnalysisException.of("INVALID_RECURSIVE_CTE", f"A WITH at the start of {name} cannot read {name}.")
        inner = self._with_common_tables(body, context)

        def step(previous: Plan) -> Plan:
            return inner._with({name.lower(): previous}).query(body.expression, context)

        anchor = selection.aliased(inner.query(body.this, context), [name], table.alias_column_names, renews=True)
        levels = table.args["alias"].meta.get("levels", context.recursion_levels)
        return self._arranged(body, context, recursion.recursion(context, anchor, step, levels))

    def _body(self, node: Any, context: Context) -> Plan:
        if isinstance(node, exp.Select):
            return self._select(node, context)
        if isinstance(node, exp.SetOperation):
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
        given = {name: node.args[name].expressions for name in ARRANGEMENTS if node.args.get(name)}
        if len(given) > 1 and given.keys() != {"distribute", "sort"}:
            raise ParseException.of(
                "UNSUPPORTED_FEATURE.COMBINATION_QUERY_RESULT_CLAUSES", "A query has one arrangement."
            )
        if keys := given.get("distribute") or given.get("cluster"):
            ordered = [syntax.Ordered(key, True, True) for key in self.scalar.each(keys)]
            plan = reshape.repartition(context, plan, "hash", self._tables.shuffle_partitions, ordered, is_default=True)
        if keys := given.get("order") or given.get("sort") or given.get("cluster"):
            is_global = "order" in given
            means_all = is_global and clauses.is_all(keys[0].this) and not keys[1:]
            means_all = means_all and not Resolver(context, plan, reaches_down=True).find_own(["all"])
            plan = selection.sort(context, plan, self._sort_keys(keys, plan, means_all), is_global)
        count, offset = (self._row_count(node, clause, context) for clause in ("limit", "offset"))
        return plan if count is None and offset is None else selection.limit(plan, count, offset or 0)

    def _row_count(self, query: Any, clause: str, context: Context) -> int | None:
        if not query.args.get(clause) or query.args[clause].expression is None:
            return None
        value = Resolver(context, local_relations.one_row()).resolve(self.scalar(query.args[clause].expression))
        if value.type != t.INT:
            raise AnalysisException.of(
                "INVALID_LIMIT_LIKE_EXPRESSION.DATA_TYPE",
                f"{clause.upper()} takes an INT, not {t.sql_name(value.type)}",
            )
        count: int | None = context.binder(value.text).constant(value)
        if count is None:
            raise AnalysisException.of("INVALID_LIMIT_LIKE_EXPRESSION.IS_NULL", f"{clause.upper()} cannot be null")
        return count

    def _constant(self, context: Context, node: Any, to: t.DataType = t.LONG) -> Any:
        value = Resolver(context, local_relations.one_row()).resolve(self.scalar(node))
        binder = context.binder(value.text)
        if (found := binder.constant(value, to)) is None:
            raise binder.wrong_type(value, "a value that is not null")
        return found

    def _sort_keys(self, nodes: Sequence[Any], plan: Plan, means_all: bool) -> list[syntax.Node]:
        keys: list[syntax.Node] = []
        for node in nodes:
            written = node.this if isinstance(node, exp.Ordered) else None
            if isinstance(written, Ordinal):
                columns: Sequence[Any] = [clauses.by_position(plan.output, written, "ORDER_BY")]
            elif means_all:
                columns = plan.output
            else:
                keys.append(self.scalar(node))
                continue
            direction = not node.args["desc"], node.args["nulls_first"]
            keys += [syntax.Ordered(syntax.Resolved(column), *direction) for column in columns]
        return keys

    # SELECT

    def _select(self, node: Any, context: Context) -> Plan:
        self.scalar.windows = _named_windows(node)
        plan = self._joined(
            node,
            self._relation(node.args["from_"].this, context) if node.args.get("from_") else local_relations.one_row(),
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
        written = [
            syntax.Resolved(clauses.by_position(plan.output, each, "GROUP_BY"))
            if isinstance(each, Ordinal)
            else self.scalar(each)
            for each in node.expressions
        ]
        if any(node.args.get(clause) for clause in ("group", "having", "qualify")):
            items = resolver.items(written, lend_aliases=True)
        else:
            plan, items = generator_aliases.select_list(resolver, written)
        clauses.check_pipe(node, items)
        groups, sets = clauses.grouping(self.scalar, node, resolver, items) if node.args.get("group") else (None, None)
        clause = node.args.get("having")
        only_filters = clause and groups is None and context.conf.setting(settings.HAVING_AS_WHERE)
        having = clauses.having(self.scalar, clause, resolver, groups or []) if clause and not only_filters else None
        if node.args.get("qualify"):
            items.append(Item(clauses.qualify(self.scalar, node.args["qualify"], resolver, items), ["qualifies"]))
        plan = selection.build(context, plan, items, [] if having and groups is None else groups, sets, having)
        if only_filters:
            plan = selection.where(context, plan, self.scalar(clause.this))
        if node.args.get("qualify"):
            plan = logical.project(selection.filtered(plan, plan.output[-1]), plan.output[:-1])
        plan = selection.distinct(context, plan) if node.args.get("distinct") else plan
        for hint in node.args["hint"].expressions if node.args.get("hint") else ():
            if isinstance(hint, exp.Anonymous):
                plan = reshape.hinted(
                    context, plan, hint.name, self.scalar.each(hint.expressions), self._tables.shuffle_partitions
                )
        return plan

    # FROM

    def _joined(self, node: Any, plan: Plan, context: Context) -> Plan:
        for join in node.args.get("joins") or ():
            plan = self._with_pivots(join, self._join(join, plan, context), context)
        return plan

    def _join(self, join: Any, left: Plan, context: Context) -> Plan:
        how = join.kind if join.kind in ("SEMI", "ANTI") else join.side or "inner"
        if join.method == "NATURAL" and (join.kind in ("CROSS", "SEMI", "ANTI") or _has_condition(join)):
            raise ParseException.of(
                "INCOMPATIBLE_JOIN_TYPES", "A NATURAL join is inner or outer, and has no condition."
            )
        if isinstance(join.this, exp.Lateral) and not context.is_lenient:
            _check_lateral(join, how)
        on = self.scalar(join.args["on"]) if join.args.get("on") else None
        is_lateral, source = isinstance(join.this, exp.Lateral), join.this.this
        generates = isinstance(source, exp.Anonymous) and source.name not in context.table_functions
        generates = generates and source.name != "range" and not self._tables.routine(source.name.split("."))
        if is_lateral and generates and how == "inner" and not join.args.get("using"):
            plan = self._lateral_view(join.this, left, context)
            if on is None:
                return plan
            joins.require_boolean(context, Resolver(context, plan).resolve(on))
            return selection.where(context, plan, on, reaches_down=False)
        # A lateral subquery sees one level out, and no further.
        beside = Resolver(context if context.is_lenient else context._replace(outer=None), left)
        right = self._relation(join.this, context._replace(outer=beside) if is_lateral else context)
        names = [name.name for name in join.args.get("using") or ()]
        if join.method == "NATURAL":
            names = joins.shared_names(context, left, right)
        if is_lateral and not context.is_lenient:
            joins.require_deterministic_lateral(context, left, right, on)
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
            database = [part.name for key in ("catalog", "db") if (part := node.args.get(key))]
            plan = self._table_function(database, node.this, context)
            if len(node.alias_column_names or plan.output) != len(plan.output):
                raise AnalysisException.of(
                    "NUM_TABLE_VALUE_ALIASES_MISMATCH", f"{node.this.name} gives {len(plan.output)} columns."
                )
        elif isinstance(node, exp.Table) and isinstance(node.this, exp.Values):
            plan = self._relation(node.this, context)
        elif isinstance(node, exp.Subquery | exp.Lateral):
            plan = (
                self._relation(node.this, context)
                if isinstance(node.this, exp.Table)
                else self.query(node.this, context)
            )
        elif isinstance(node, exp.Values):
            resolver = Resolver(context, local_relations.one_row())
            plan = local_relations.inline_table(
                context, [resolver.items(self.scalar.each(row.expressions)) for row in node.expressions]
            )
        elif isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier | exp.Dot):
            qualifier, version = [part.name for part in node.parts], node.args.get("version")
            options = {version.this: self._constant(context, version.expression, t.STRING)} if version else {}
            is_plain = not qualifier[1:] and not options
            plan = (self._named.get(node.name.lower()) if is_plain else None) or self._tables.table(qualifier, options)
            if plan.output and len(plan.output[0].qualifier) == 3 and node.name.lower() not in self._named:
                # A column may name the database, though the table did not.
                recorded = plan.output[0].qualifier
                qualifier = recorded if context.is_lenient else (*recorded[:-1], node.name)
        else:
            raise unsupported(node)
        if node.alias or qualifier:  # each mention has ids of its own, so that a subquery cannot mistake them
            plan = (selection.aliased_table if qualifier else selection.aliased)(
                plan, [node.alias] if node.alias else qualifier, node.alias_column_names, renews=bool(qualifier)
            )
        if sample := node.args.get("sample"):
            plan = self._sampled(sample, plan, context)
        return self._joined(node, self._with_pivots(node, plan, context), context)

    def _table_function(self, database: Sequence[str], node: Any, context: Context) -> Plan:
        def expression(text: str) -> syntax.Node:
            return self.scalar(parse_select_item(text, grammar_of(context.conf)))

        name = [*database, *node.name.split(".")]
        if routine := self._tables.routine(name):
            if not routine.is_table:
                raise AnalysisException.of("NOT_A_TABLE_FUNCTION", f"{node.name} gives a value, not a table.")
            nodes, keywords = syntax.split_keywords(self.scalar.each(node.expressions))
            return routine.rows(context, [*map(Resolver(context, local_relations.one_row()).resolve, nodes)], keywords)
        if database:
            raise AnalysisException.of("UNRESOLVABLE_TABLE_VALUED_FUNCTION", f"There is no function {'.'.join(name)}.")
        if function := context.table_functions.get(node.name):
            arguments = self.scalar.each(node.expressions)
            return python_plans.table_call(context, function, arguments, expression, self._tables.parallelism)
        if node.name.lower() in ("table_changes", "table_changes_by_path"):
            return self._table_changes(node, context)
        if node.name != "range":
            if node.name not in entries() and f"sql.{node.name}" not in entries():
                missing = MissingFunction(f"the function {node.name}", "Spark may not have it either.")
                missing.condition = "UNRESOLVABLE_TABLE_VALUED_FUNCTION"
                raise missing
            generator = Resolver(context, row := local_relations.one_row()).resolve(self.scalar(node))
            if not isinstance(generator, Generator):
                raise AnalysisException.of("NOT_A_TABLE_FUNCTION", f"{node.name} gives a value, not a table.")
            return selection.generate(row, generator, ())
        try:
            numbers = [self._constant(context._replace(tables=None, outer=None), each) for each in node.expressions]
        except AnalysisException as error:
            if error.has_condition("DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE"):
                raise AnalysisException.of("UNEXPECTED_INPUT_TYPE", error.args[0]) from None
            if not error.has_condition("UNRESOLVED_COLUMN"):
                raise
            Resolver(context, local_relations.one_row()).items(self.scalar.each(node.expressions))  # is it a mistake?
            raise AnalysisException.of("NON_FOLDABLE_ARGUMENT", "range takes no columns or variables.") from None
        if not 1 <= len(numbers) <= 4:
            raise AnalysisException.of(
                "WRONG_NUM_ARGS.WITHOUT_SUGGESTION", f"range takes 1 to 4 numbers, not {len(numbers)}"
            )
        if numbers[2:3] == [0]:
            raise AnalysisException.of("FAILED_FUNCTION_CALL", "The step of range cannot be 0.")
        return local_relations.number_range(
            range(*numbers[:3]), numbers[3] if numbers[3:] else self._tables.parallelism
        )

    def _table_changes(self, node: Any, context: Context) -> Plan:
        """Each end of the range is a version, or a time."""
        if not 2 <= len(node.expressions) <= 3:
            raise AnalysisException.of(
                "INCORRECT_NUMBER_OF_ARGUMENTS", f"{node.name} takes a table, a start and perhaps an end."
            )
        name, *ends = (self._constant(context, argument, t.STRING) for argument in node.expressions)
        options = {"readChangeFeed": "true"}
        for side, end in zip(("starting", "ending"), ends):
            options[side + ("Version" if end.lstrip("-").isdecimal() else "Timestamp")] = end
        return self._tables.table(
            ["delta", name] if node.name.lower().endswith("path") else syntax.name_parts(name), options
        )

    def _sampled(self, sample: Any, plan: Plan, context: Context) -> Plan:
        parts = sample.args
        if parts.get("size"):
            return selection.limit(plan, self._constant(context, parts["size"]))
        share = self._constant(context, parts.get("percent") or parts["bucket_numerator"], t.DOUBLE)
        whole = 100 if parts.get("percent") else self._constant(context, parts["bucket_denominator"])
        if not whole or not 0 <= share <= whole:
            raise ParseException.of("INVALID_TABLESAMPLE_FRACTION", f"{share} of {whole} is not a share of the rows.")
        seed = self._constant(context, parts["seed"]) if parts.get("seed") else None
        return reshape.sample(context, plan, 0, share / whole, seed)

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
        return pivots.pivot(resolver.context, resolver.plan, None, column.expression, values, measures)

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
    return node.expressions if isinstance(node, exp.Tuple) else [node]


def _named_windows(select: Any) -> dict[str, Any]:
    defined = [*(select.args.get("windows") or ()), *(select.args.get("late_windows") or ())]
    windows = {window.name.lower(): window for window in defined}
    if len(windows) < len(defined):
        raise ParseException.of("INVALID_SQL_SYNTAX.REPETITIVE_WINDOW_DEFINITION", "Two windows have the same name.")
    meant = {name: windows.get(window.alias.lower(), window) for name, window in windows.items()}
    for name, window in meant.items():
        if window.alias:
            raise ParseException.of(
                "INVALID_SQL_SYNTAX.UNRESOLVED_WINDOW_REFERENCE", f"{name} names no defined window."
            )
    return meant


def _has_condition(join: Any) -> bool:
    return bool(join.args.get("on") or join.args.get("using"))


def _check_lateral(join: Any, how: str) -> None:
    if join.method == "NATURAL":
        raise ParseException.of("INCOMPATIBLE_JOIN_TYPES", "A join cannot be both LATERAL and NATURAL.")
    if join.args.get("using"):
        raise ParseException.of("UNSUPPORTED_FEATURE.LATERAL_JOIN_USING", "A LATERAL join takes ON, not USING.")
    if how not in ("inner", "LEFT"):
        raise ParseException.of("INVALID_LATERAL_JOIN_TYPE", f"A LATERAL join is inner or left, not {how}.")


def _mentions(query: Any, name: str) -> bool:
    return any(table.name.lower() == name.lower() and not table.db for table in query.find_all(exp.Table))
