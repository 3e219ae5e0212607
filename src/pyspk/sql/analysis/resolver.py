"""Turns written expressions into resolved ones, against the columns of a plan."""

import contextlib
import dataclasses
import functools
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from pyspk import settings
from pyspk.api.application import user_line
from pyspk.errors import AnalysisException
from pyspk.errors.query_context import CallSite
from pyspk.sql import logical
from pyspk.sql import types as t
from pyspk.sql.analysis import arguments, correlation, leniency, self_joins, short_circuit, stars, subqueries
from pyspk.sql.analysis.context import Context, Routine
from pyspk.sql.analysis.filtered_aggregates import restricted
from pyspk.sql.analysis.scope import Scope, shown_name
from pyspk.sql.analysis.windows import over
from pyspk.sql.functions import padding, registry
from pyspk.sql.functions.casts import cast, field_of
from pyspk.sql.functions.collated.keys import key_of, refuse_collated
from pyspk.sql.functions.registry import Binder
from pyspk.sql.logical import Plan, syntax
from pyspk.sql.logical.builders import literal, operation, sort_key
from pyspk.sql.logical.expressions import (
    AggregateCall,
    Attribute,
    Expr,
    Generator,
    Literal,
    Nondeterministic,
    Operator,
    Origin,
    SortKey,
    Subquery,
    UserCall,
    references_of,
)
from pyspk.sql.logical.recursion_limit import deep_recursion

MAX_DEPTH = 1200
MAX_NAME_LENGTH = 1 << 20  # a name spells out each use of a shared part, and so may double at each level
AMBIGUITIES = ("AMBIGUOUS_REFERENCE", "AMBIGUOUS_REFERENCE_TO_FIELDS", "AMBIGUOUS_LATERAL_COLUMN_ALIAS")
SENSELESS = ("AMBIGUOUS_REFERENCE", "FIELD_NOT_FOUND", "INVALID_EXTRACT_BASE_FIELD_TYPE")
WITHOUT_BRACKETS = {"current_date", "current_timestamp", "current_user", "session_user", "user"}
WITHOUT_BRACKETS |= {"current_time", "localtime"}
SELF_NAMED = ("[]", "sql.literal", "+", "-", "*", "/", "time_bucket")  # their texts depend on their arguments' types
TAKE_AN_ORDER = {"listagg", "string_agg", "mode", "percentile_cont", "percentile_disc"}
CAN_IGNORE_NULLS = {"first", "first_value", "last", "last_value", "any_value", "lag", "lead", "nth_value"}
CAN_IGNORE_NULLS |= {"collect_list", "array_agg", "collect_set", "collect_union"}


class OuterReference(AnalysisException):
    """An expression needs the query around it, and there is none yet."""


class Item(NamedTuple):
    """One entry of a select list. Without `names`, an attribute passes through, and the rest is named by its text."""

    expression: Expr
    names: Sequence[str] = ()
    metadata: Mapping[str, Any] | None = None


class _Body:
    def __init__(self, resolver: "Resolver", node: syntax.Lambda) -> None:
        self._resolver, self._node, self.arity = resolver, node, len(node.parameters)
        self.text, self.type = "lambdafunction()", t.NULL

    def bind(self, *parameters: Expr) -> Expr:
        resolver, shown = self._resolver, "namedlambdavariable()"
        outer, resolved = resolver.variables, resolver._resolved
        if len({name.lower() for name in self._node.parameters}) < self.arity:
            raise AnalysisException.of(
                "INVALID_LAMBDA_FUNCTION_CALL.DUPLICATE_ARG_NAMES", "Two parameters have one name."
            )
        resolver.variables = {
            **outer,
            **{n.lower(): p.replace(text=shown) for n, p in zip(self._node.parameters, parameters)},
        }
        resolver._resolved = {}
        try:
            body = resolver.resolve(self._node.body)
        finally:
            resolver.variables, resolver._resolved = outer, resolved
        self.text = f"lambdafunction({', '.join([body.text, *[shown] * self.arity])})"
        return body


class Resolver(Scope):
    def __init__(self, context: Context, plan: Plan, reaches_down: bool = False) -> None:
        super().__init__(context, plan, reaches_down)
        self.tries_meanings = False  # of a name, as ORDER BY and HAVING do
        self.is_sorting = False
        self.takes_aggregates = False  # from its subqueries, as HAVING does
        self.names_through_casts = True  # in SQL, only a single cast keeps a column's name
        self.parameters: Mapping[str, Expr] = {}  # of the function whose body this is
        self._depth = 0
        self._resolved: dict[tuple[Any, ...], Expr] = {}  # a program may use one column object many times over

    @functools.cached_property
    def _site(self) -> CallSite:
        """For what has no line of its own, as SQL text has not."""
        return user_line()

    def preferring(self, aliases: Mapping[str, Expr]) -> "Resolver":
        """One for a later clause, in which these aliases hide columns."""
        resolver = Resolver(self.context, self.plan)
        resolver.aliases, resolver.leading_aliases = self.aliases, aliases
        return resolver

    # Names

    def _resolve_by_any_meaning(self, node: syntax.Node) -> Expr:
        """A name, perhaps with subscripts, takes the nearest of its meanings that makes sense."""
        name, keys = node, list[syntax.Node]()
        while isinstance(name, syntax.Call) and name.name == "[]" and self.is_sorting:
            keys.insert(0, name.args[1])
            name = name.args[0]
        try:
            return self._resolve(node)
        except AnalysisException as error:
            if not isinstance(name, syntax.Name) or not error.has_condition(*SENSELESS):
                raise
            for meaning in self._meanings(name.parts):
                if not isinstance(meaning, AnalysisException):
                    value: syntax.Node = syntax.Resolved(meaning[0])
                    for key in (*(syntax.Resolved(literal(field)) for field in meaning[1]), *keys):
                        value = syntax.Call("[]", [value, key])
                    with contextlib.suppress(AnalysisException):
                        return self._resolve(value)
            if error.has_condition("AMBIGUOUS_REFERENCE") and isinstance(self.plan, logical.Project):
                raise AnalysisException.of("UNRESOLVED_COLUMN.WITH_SUGGESTION", error.args[0]) from None
            raise

    def _name(self, parts: Sequence[str]) -> Expr:
        if (found := self.find(parts)) is None:
            if len(parts) == 1 and parts[0].lower() in WITHOUT_BRACKETS:
                return self.resolve(syntax.Call(parts[0]))
            if len(parts) == 1 and parts[0].lower() == "grouping__id":
                return self.resolve(syntax.Call("grouping_id")).replace(text=parts[0])
            if not self.context.tables or (found := self.context.tables.variable(parts)) is None:
                raise self._unknown(parts)
        expression, fields = found
        for field in fields:
            expression = self.context.binder().call("[]", expression, field)
        return expression

    # Expressions

    def resolve(self, node: syntax.Node) -> Expr:
        if self._depth >= MAX_DEPTH:
            raise AnalysisException.of(
                "EXPRESSION_TOO_DEEP", f"An expression may nest {MAX_DEPTH} deep. Make its parts columns first."
            )
        use = node, self._is_in_aggregate, self._is_in_window, self._reaches_down, self.context.refuses_ambiguity
        if use in self._resolved:
            return self._resolved[use]
        self._depth += 1
        try:
            with deep_recursion() if self._depth == 1 else contextlib.nullcontext():
                result = self._resolve_by_any_meaning(node) if self.tries_meanings else self._resolve(node)
                _ = result.references  # now, so that it does not recurse later
                if not result.contains(Nondeterministic, Subquery):  # each use has a seed, or a plan, of its own
                    self._resolved[use] = result
                return result
        finally:
            self._depth -= 1
            if not self._depth:  # the aliases in reach may change before the next
                self._resolved.clear()

    def _named(self, expression: Expr, text: str, function: str, node: syntax.Node) -> Expr:
        """An attribute's text is its name, so one that a function passes on is wrapped."""
        if isinstance(expression, Attribute):
            expression = operation(Operator.IDENTITY, expression.type, expression)
        origin = expression.origin or Origin(function, node.site or self._site)
        return expression.replace(text=text if len(text) <= MAX_NAME_LENGTH else f"{text[:100]}…", origin=origin)

    def _parsed(self, node: syntax.Node) -> syntax.Node:
        return syntax.parsed(node, self.context.conf)

    def _resolve(self, node: syntax.Node) -> Expr:
        match node:
            case syntax.Text():
                return self._resolve(self._parsed(node))
            case syntax.Name(parts):
                return self._name(parts)
            case syntax.Resolved(Expr() as expression, source):
                if isinstance(expression, Literal):
                    return expression
                return expression.rewrite(
                    lambda part: self._own_column(part, source) if isinstance(part, Attribute) and source else None
                )
            case syntax.Call():
                return self._call(node)
            case syntax.Cast(child, to, tries):
                value = self.resolve(child)
                text = f"{'TRY_CAST' if tries else 'CAST'}({value.text} AS {t.sql_name(to)})"
                text = value.text if isinstance(to, t.ArrayType | t.MapType | t.StructType) else text
                return self._named(cast(value, to, self.context.conf._replace(tries=tries)), text, "cast", node)
            case syntax.Alias(child, [name]):
                return self._named(value := self.resolve(child), f"{value.text} AS {t.quoted(name)}", "alias", node)
            case syntax.Over(child, partition, order, frame):
                was_in_window, self._is_in_window = self._is_in_window, True
                try:
                    return self._over(self._parsed(child), partition, order, frame)
                finally:
                    self._is_in_window = was_in_window
            case syntax.Outer(child):
                if self.context.outer is None:
                    raise OuterReference.of("UNRESOLVED_COLUMN", "outer() works only in a subquery's filter or select")
                return self.resolve(child)
            case syntax.Subquery():
                return self._subquery(node)
            case syntax.Custom(bind, args):
                bound: Expr = bind(self.context.binder(""), *map(self.resolve, args))
                return bound
            case syntax.UserCall(function, args):
                return self._user_call(function, *syntax.split_keywords(args))
        condition = "INVALID_USAGE_OF_STAR_OR_REGEX" if isinstance(node, syntax.Star) else "INVALID_USAGE"
        raise AnalysisException.of(condition, f"a {type(node).__name__.lower()} cannot stand here")

    def _over(
        self,
        child: syntax.Node,
        partition: Sequence[syntax.Node],
        order: Sequence[syntax.Node],
        frame: syntax.WindowFrame | None,
    ) -> Expr:
        if (
            isinstance(child, syntax.Call)
            and self.context.tables
            and self.context.tables.routine(child.name.split("."))
        ):
            raise AnalysisException.of("UNSUPPORTED_SQL_UDF_USAGE", f"{child.name} is no window function.")
        reaches_down, self._reaches_down = self._reaches_down, False
        with self._allowing_ambiguity():
            function, keys = self.resolve(child), [self.resolve(key) for key in partition]
        bounds = [self.resolve(bound) if bound else None for bound in ((frame.start, frame.end) if frame else ())]
        self._reaches_down = reaches_down
        with self._allowing_ambiguity():
            sort_keys = self.sort_keys(order)
        return over(self.context.binder(function.text), function, keys, sort_keys, frame, bounds, child)

    def _user_call(self, function: Any, args: Sequence[syntax.Node], keywords: Sequence[str]) -> Expr:
        values = self._arguments(args)
        labels = [""] * (len(values) - len(keywords)) + [f"{name} => " for name in keywords]
        text = f"{function.name}({', '.join(label + value.text for label, value in zip(labels, values))})"
        if function.aggregates:
            binder = self.context.binder(text)
            fields = [part for n, each in enumerate(values) for part in (f"_{n}", each)]
            values = [binder.call("collect_list", binder.call("named_struct", *fields))]
        return UserCall(function.return_type, True, tuple(values), text, function=function.taking(keywords))

    def _arguments(self, nodes: Sequence[syntax.Node]) -> list[Any]:
        found: list[Any] = []
        for node in map(self._parsed, nodes):
            if isinstance(node, syntax.Star):
                found += [item.expression for item in self.items([node])]
            else:
                found.append(_Body(self, node) if isinstance(node, syntax.Lambda) else self.resolve(node))
        return found

    def _call(self, written: syntax.Call) -> Expr:
        node = written
        if any(isinstance(arg, syntax.Text) for arg in node.args):
            node = dataclasses.replace(node, args=[*map(self._parsed, node.args)])
        name = node.name.lower()
        if self.context.tables and (routine := self.context.tables.routine(name.split("."))):
            return self._routine_call(routine, node)
        if not registry.is_built_in(name) and (function := self.context.functions.get(name.removeprefix("session."))):
            return self.resolve(syntax.UserCall(function, node.args))
        name = name.removeprefix("builtin.")
        if name in self.context.table_functions and name not in registry.entries():
            raise AnalysisException.of("NOT_A_SCALAR_FUNCTION", f"{name} makes a table, so its place is after FROM.")
        if name in ("struct", "row constructor"):
            return self._struct(node, shows_names=name != "struct")
        if name == "not" and node.args and isinstance(tested := node.args[0], syntax.Subquery) and tested.kind == "in":
            node = syntax.Call(name, [dataclasses.replace(tested, kind="not in")])
        if name in ("=", "<=>"):
            node = syntax.Call(name, self_joins.compared_sides(self.plan, node.args))
        entry = registry.entry_for(name)
        if any(isinstance(arg, syntax.Keyword) for arg in node.args):
            node = dataclasses.replace(node, args=arguments.by_position(entry, node.args))
        was_in_aggregate = self._is_in_aggregate
        self._is_in_aggregate |= entry.kind == registry.Kind.AGGREGATE
        try:
            counts_rows = name == "count" and self._counts_rows(node)
            given = registry.with_defaults(entry, [literal(1)] if counts_rows else self._arguments(node.args), literal)
            condition, within = node.where and self.resolve(node.where), self.sort_keys(node.within)
        finally:
            self._is_in_aggregate = was_in_aggregate
        where = registry.display(entry, [arg.text for arg in given])
        binder = Binder(self.context.conf, self.context.evaluate, where, node.distinct, node.ignore_nulls)
        binder.written, binder.within = node, within
        _check_usage(entry, node)
        if node.within and not name.endswith(("listagg", "string_agg")):  # the others take their values from it
            refuse_collated(
                (self.resolve(getattr(key, "child", key)) for key in node.within),
                f"the order of {name.removeprefix('sql.')}",
            )
        given = padding.for_comparison(given) if name in padding.COMPARISONS else given
        if self.context.is_lenient and not any(isinstance(arg, _Body) for arg in given):
            given = leniency.accepted_arguments(binder, name.removeprefix("sql."), given)
        if self.context.is_stored and name in ("<", "<=", ">", ">="):
            given = leniency.booleans_as_numbers(binder, given)
        if self.context.is_stored and name == "in" and given[1:] and t.holds(given[0].type, t.MapType):
            result = leniency.is_among_maps(binder, given)
        else:
            result = entry.call(binder, short_circuit.guarded_arguments(name.removeprefix("sql."), given))
        if isinstance(result, Generator) and any(arg.contains(Generator) for arg in result.args):
            raise AnalysisException.of("UNSUPPORTED_GENERATOR.NESTED_IN_EXPRESSIONS", f"{name} cannot take a generator")
        text = binder.shown or registry.display(entry, [arg.text for arg in given], node.distinct)
        if (condition or node.distinct) and not result.contains(AggregateCall):
            raise AnalysisException.of(
                "INVALID_SQL_SYNTAX.FUNCTION_WITH_UNSUPPORTED_SYNTAX", f"{name} takes no DISTINCT or FILTER"
            )
        if condition:
            result, text = (
                restricted(binder, result, binder.expect(condition, t.BOOLEAN)),
                f"{text} FILTER (WHERE {condition.text})",
            )
        text = (result.text or text) if name in SELF_NAMED else text
        result = self._named(result, text, name.removeprefix("sql."), written)
        return self._own_or_outer(result) if entry.kind == registry.Kind.AGGREGATE and self.context.outer else result

    def _own_or_outer(self, aggregate: Expr) -> Expr:
        """One of only the outer query's columns is that query's to compute."""
        outer = self.context.outer
        assert outer is not None
        of_outer = aggregate.references & logical.ids((*outer.plan.output, *outer.plan.hidden))
        of_outer -= self.plan.columns.by_id.keys()
        if not of_outer or self._is_in_window or outer.lent is None:
            return aggregate
        if of_outer == aggregate.references:
            return outer.lend(aggregate) if outer.takes_aggregates else aggregate
        if not self.context.is_stored:
            raise AnalysisException.of(
                "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.AGGREGATE_FUNCTION_MIXED_OUTER_LOCAL_REFERENCES",
                f"{aggregate.text} takes columns both of its subquery and of the query around that.",
            )
        return aggregate

    def _routine_call(self, routine: Routine, node: syntax.Call) -> Expr:
        if routine.is_table:
            raise AnalysisException.of(
                "NOT_A_SCALAR_FUNCTION", f"{node.name} makes a table, so its place is after FROM."
            )
        if node.distinct or node.where or node.within or node.ignore_nulls:
            raise AnalysisException.of(
                "INVALID_SQL_SYNTAX.FUNCTION_WITH_UNSUPPORTED_SYNTAX", f"{node.name} takes only its arguments."
            )
        nodes, keywords = syntax.split_keywords(node.args)
        values = [*map(short_circuit.settled, self._arguments(nodes))]
        if self.is_sorting:
            raise AnalysisException.of("UNSUPPORTED_SQL_UDF_USAGE", f"Select {node.name}(…), and sort by its alias.")
        if references_of(values) & references_of(self.variables.values()):
            raise AnalysisException.of(
                "UNSUPPORTED_FEATURE.LAMBDA_FUNCTION_WITH_SQL_UDF", f"{node.name} cannot take a lambda's parameter."
            )
        value = routine.value(self.context, values, keywords)
        return self._named(value, value.text, node.name, node)

    def _counts_rows(self, count: syntax.Call) -> bool:
        if len(count.args) != 1 or not isinstance(star := count.args[0], syntax.Star):
            return False
        is_of_table = len(star.of) == 1 and any(self._is_qualified_by(a, star.of) for a in self.plan.output)
        if is_of_table and self.context.is_lenient and not count.distinct:
            return True
        if is_of_table and not self.context.is_lenient and not self.context.conf.setting(settings.COUNT_TABLE_STAR):
            raise AnalysisException.of(
                "INVALID_USAGE_OF_STAR_WITH_TABLE_IDENTIFIER_IN_COUNT",
                f"Write count(*) for count({star.of[0]}.*), or list the columns.",
            )
        return not (count.distinct or star.of or star.without or star.pattern)

    def _struct(self, node: syntax.Call, shows_names: bool) -> Expr:
        fields: list[Any] = []
        texts = []
        for position, arg in enumerate(map(self._parsed, node.args), 1):  # a star counts as one
            for item in self.items([arg]):
                value, name = item.expression, self._field_name(node, arg, item) or f"col{position}"
                fields += [name, value]
                texts += [name] if shows_names else []
                is_aliased = item.metadata is not None
                texts.append(f"{value.text} AS {t.quoted(item.names[0])}" if is_aliased else value.text)
        text = f"{'named_struct' if shows_names else 'struct'}({', '.join(texts)})"
        return self._named(self.context.binder().call("named_struct", *fields), text, "struct", node)

    def _field_name(self, struct: syntax.Call, arg: syntax.Node, item: Item) -> str | None:
        """A cast gives none, though it keeps a column's name. A map's key gives one only in SQL."""
        match None if self.context.is_lenient else arg:
            case syntax.Cast():
                return None
            case syntax.Call("[]", [whole, syntax.Resolved(Literal(value=str() as key))]):
                return None if struct.site and isinstance(self.resolve(whole).type, t.MapType) else key
        if item.names:
            return item.names[0]
        return item.expression.text if isinstance(item.expression, Attribute) else None

    def _subquery(self, node: syntax.Subquery) -> Expr:
        earlier, resolved, lent = self._earlier_items, self._resolved, dict[int, Expr]()
        self._resolved, self.lent = {}, lent
        self._earlier_items = earlier if self.context.is_lenient else {}  # a subquery does not see them
        try:
            plan = node.build(self.context._replace(outer=self))
        finally:
            self._earlier_items, self._resolved, self.lent = earlier, resolved, None
        correlation.check_subquery(self.context, plan)
        tested = [self.resolve(value) for value in node.values]
        test = subqueries.subquery(self.context.binder("IN (subquery)"), node.kind, plan, tested)
        return subqueries.with_parameters(test, lent)

    def sort_keys(self, nodes: Sequence[syntax.Node]) -> list[SortKey]:
        ordered = [node if isinstance(node, syntax.Ordered) else syntax.Ordered(node, True, True) for node in nodes]
        return [sort_key(key_of(self.resolve(node.child)), node.ascending, node.nulls_first) for node in ordered]

    # Select lists

    def items(self, nodes: Sequence[syntax.Node], lend_aliases: bool = False) -> list[Item]:
        items: list[Item] = []
        lends_at_once = lend_aliases and self.context.conf.setting(settings.LATERAL_ALIASES)
        aliases: dict[str, Expr] = {}
        for node in map(self._parsed, nodes):
            items += self._star(node) if isinstance(node, syntax.Star) else [self._item(node)]
            if items and items[-1].expression.contains(Subquery):
                items[-1] = items[-1]._replace(expression=subqueries.never_null(items[-1].expression))
            is_named = isinstance(node, syntax.Alias | syntax.Name) and items[-1].names
            if is_named and isinstance(node, syntax.Name) and self.find(node.parts) is None:
                continue  # a variable, which is no alias
            if lend_aliases and is_named and not isinstance(items[-1].expression, Generator):
                value, name = items[-1].expression, items[-1].names[0]
                lent = value if isinstance(value, Attribute) else value.replace(text=f"lateralAliasReference({name})")
                lent = short_circuit.settled(lent)
                aliases.setdefault(name.lower(), lent)
                if lends_at_once:
                    self._earlier_items.setdefault(name.lower(), []).append(lent)
            elif lend_aliases and is_named:  # a generator's columns make a name that is taken ambiguous
                for name in {name.lower() for name in items[-1].names} & self._earlier_items.keys():
                    self._earlier_items[name].append(items[-1].expression)
        if lend_aliases:
            self.aliases |= aliases
            self._earlier_items.clear()
        return items

    def _item(self, node: syntax.Node) -> Item:
        if isinstance(node, syntax.Alias):
            child = self._parsed(node.child)
            metadata = node.metadata
            while isinstance(child, syntax.Alias):
                metadata, child = metadata or child.metadata, self._parsed(child.child)
            value = self.resolve(child)
            return Item(value, node.names, metadata or (value.metadata if isinstance(value, Attribute) else {}))
        value, inner = self.resolve(node), node
        while isinstance(inner, syntax.Cast) and (inner is node or self.names_through_casts):
            inner = self._parsed(inner.child)
        if isinstance(inner, syntax.Alias):
            return Item(value, inner.names)
        if isinstance(inner, syntax.Name) and inner.parts[0].lower() in self.variables:
            return Item(value, inner.parts[-1:])
        if isinstance(inner, syntax.Name) and not value.text.endswith(("()", "current_time(6)")):
            if inner is not node and not self.names_through_casts and (self.find(inner.parts) or (None, True))[1]:
                return Item(value)  # a cast of a field or of a variable
            return Item(value, () if isinstance(value, Attribute) else inner.parts[-1:])
        if inner is not node and isinstance(inner, syntax.Resolved) and isinstance(inner.expression, Attribute):
            return Item(value, [inner.expression.text])
        return Item(value)

    def _star(self, star: syntax.Star) -> list[Item]:
        if star.columns is not None:
            with self._allowing_ambiguity():
                return self.items(star.columns)
        join_keys = [a for a in self.plan.hidden if star.of and not a.is_metadata]
        columns = [a for a in (*join_keys, *self.plan.output) if self._is_qualified_by(a, star.of)]
        if star.of and not columns and self.context.outer and self.find_own(star.of) is None:
            return self.context.outer._star(star)
        if star.pattern is not None:
            flags = 0 if self.context.conf.case_sensitive else re.IGNORECASE
            columns = [attribute for attribute in columns if re.fullmatch(star.pattern, attribute.name, flags)]
        if columns or not star.of or star.pattern is not None:
            items, paths = [Item(column) for column in columns], [self._path(node, columns) for node in star.without]
        else:
            struct = self._name(star.of) if self.find(star.of) else literal(None)
            if not isinstance(struct.type, t.StructType):
                raise AnalysisException.of(
                    "CANNOT_RESOLVE_STAR_EXPAND", f"{shown_name(star.of)} is not a table or a struct"
                )
            items = [Item(field_of(struct, at).replace(text=name), [name]) for at, name in enumerate(struct.type.names)]
            paths = [stars.path_in(struct.type, _parts(node), self.context.same) for node in star.without]
        for new in self.items(star.replaced):
            items[self._path(syntax.Name(new.names), columns)[0]] = new
        kept = stars.without([item.expression for item in items], paths)
        return [
            items[at] if value is items[at].expression else Item(value, [items[at].expression.text])
            for at, value in kept.items()
        ]

    def _path(self, node: syntax.Node, columns: Sequence[Attribute]) -> stars.Path:
        column, fields = self.find(_parts(node)) or (None, ())
        keys = [each.key for each in columns]
        if column is None or column.key not in keys:
            raise self._unknown(_parts(node))
        return keys.index(column.key), *stars.path_in(column.type, fields, self.context.same)


def _parts(node: syntax.Node) -> Sequence[str]:
    if not isinstance(node, syntax.Name):
        raise AnalysisException.of("PARSE_SYNTAX_ERROR", "* EXCEPT takes names")
    return node.parts


def _check_usage(entry: registry.Entry, node: syntax.Call) -> None:
    name = entry.name.removeprefix("sql.")
    if any(isinstance(arg, syntax.Lambda) for arg in node.args) and entry.kind != registry.Kind.HIGHER_ORDER:
        raise AnalysisException.of("INVALID_LAMBDA_FUNCTION_CALL.NON_HIGHER_ORDER_FUNCTION", f"{name} takes no lambda")
    if (node.within and name not in TAKE_AN_ORDER) or (node.ignore_nulls and name not in CAN_IGNORE_NULLS):
        clause = "WITHIN GROUP" if node.within else "IGNORE NULLS"
        raise AnalysisException.of("INVALID_SQL_SYNTAX.FUNCTION_WITH_UNSUPPORTED_SYNTAX", f"{name} takes no {clause}")
