"""The clauses of Spark's queries, where sqlglot lacks them or reads them with another meaning."""

from typing import Any

from pyspk._vendor.sqlglot import TokenType, exp
from pyspk.errors import NotSupportedError, ParseException
from pyspk.sql import types as t
from pyspk.sql.parser.call_syntax import select_from
from pyspk.sql.parser.relation_syntax import RelationParser
from pyspk.sql.parser.tokens import tokenize

SELECT_CLAUSES = [
    (TokenType.WHERE, "where"),
    (TokenType.GROUP_BY, "group"),
    (TokenType.HAVING, "having"),
    (TokenType.WINDOW, "windows"),
    (TokenType.QUALIFY, "qualify"),
]
QUERY_CLAUSES = [
    (TokenType.ORDER_BY, "order"),
    (TokenType.CLUSTER_BY, "cluster"),
    (TokenType.DISTRIBUTE_BY, "distribute"),
    (TokenType.SORT_BY, "sort"),
    (TokenType.WINDOW, "late_windows"),
    (TokenType.LIMIT, "limit"),
    (TokenType.OFFSET, "offset"),
]
ARRANGEMENTS = ("order", "cluster", "distribute", "sort")
UNNAMED_SUBQUERY = "__auto_generated_subquery_name"
CONDITIONS = {"where": exp.Where, "having": exp.Having, "qualify": exp.Qualify}


class Ordinal(exp.Expression):
    """A selected column, by its position from 1."""


def _ordinal(key: Any, is_enabled: bool) -> Any:
    value = key.meta.get("value")
    return Ordinal(this=value.value) if is_enabled and value is not None and value.type == t.INT else key


def _hides_its_tables(bracketed: Any) -> bool:
    """A query does, unlike a table or a join."""
    if isinstance(bracketed, exp.Table):
        return isinstance(bracketed.this, exp.Values) and not bracketed.args.get("joins")
    return isinstance(bracketed, exp.Select | exp.SetOperation)


class QueryParser(RelationParser):
    def _parse_statement(self) -> Any:
        """A query, or an expression by itself."""
        if not self._curr:
            return None
        depth = next(n for n in range(len(self._tokens) + 1) if self._ahead(n).token_type != TokenType.L_PAREN)
        return self._parse_query() if self._starts_query(depth) else self._parse_disjunction()

    def _parse_lone_item(self) -> Any:
        self._required(not self._chunk_ends)  # no semicolon
        return self._parse_expression()

    def _is_table_query(self) -> bool:
        return self._curr.token_type == TokenType.TABLE and self._starts_query(0)

    def _parse_select(self, *args: Any, **kwargs: Any) -> Any:
        """A pipe after a set operation takes the whole of it."""
        if kwargs.get("parse_set_operation") is False:
            kwargs["consume_pipe"] = False
        return super()._parse_select(*args, **kwargs)

    def _parse_select_query(self, nested: bool = False, table: bool = False, *args: Any, **kwargs: Any) -> Any:
        if table and TokenType.L_PAREN not in (self._prev.token_type, self._curr.token_type):
            return None  # after FROM, a query needs brackets
        if self._match(TokenType.WITH):
            is_recursive = self._match(TokenType.RECURSIVE)
            tables = exp.With(expressions=self._parse_csv(self._parse_cte), recursive=is_recursive)
            self._required(self._curr.token_type != TokenType.WITH)
            query = self._parse_query()
            query.set("with_", tables)
            return query
        is_wrapped_table = self._is_table_query() and self._prev.token_type == TokenType.L_PAREN
        starts_with_from = self._curr.token_type == TokenType.FROM
        found = super()._parse_select_query(nested, table and not is_wrapped_table, *args, **kwargs)
        if starts_with_from and self._curr.token_type == TokenType.SELECT:
            raise NotSupportedError("several SELECTs after one FROM", "Join them with UNION ALL.")
        if table and isinstance(found, exp.Subquery) and not found.alias and _hides_its_tables(found.this):
            found.set("alias", exp.TableAlias(this=exp.Identifier(this=UNNAMED_SUBQUERY)))
        return found

    def _parse_wrapped_select(self, table: bool = False) -> Any:
        if self._curr.token_type == TokenType.FROM or not table:
            return self._parse_query()
        return super()._parse_wrapped_select(table)

    def _parse_cte(self) -> Any:
        alias = exp.TableAlias(this=self._parse_name())
        if self._curr.token_type == TokenType.L_PAREN and (self._ends_item(2) and self._next.text != "("):
            alias.set("columns", self._parse_names())
        if self._match_text_seq("MAX", "RECURSION", "LEVEL"):
            self._required(self._curr.text.isdecimal() and self._match(TokenType.NUMBER))
            alias.meta["levels"] = int(self._prev.text)
        self._match(TokenType.ALIAS)
        return exp.CTE(this=self._parse_wrapped(self._parse_query), alias=alias)

    def _parse_hint(self) -> Any:
        """It follows SELECT, so this is also the place to tell a column from the quantifier of its name."""
        hints = []
        while self._match(TokenType.HINT):
            text = self._prev.text
            for hint in QueryParser(self.grammar)._parse(QueryParser._parse_hints, tokenize(text, self.grammar), text):
                hints += self._required(hint).expressions
        if self._curr.token_type in (TokenType.ALL, TokenType.DISTINCT) and not self._is_quantifier():
            self._curr.token_type = TokenType.VAR
        elif self._curr.token_type == TokenType.ALL and self._next.token_type == TokenType.DISTINCT:
            self._next.token_type = TokenType.VAR
        return exp.Hint(expressions=hints) if hints else None

    def _parse_hints(self: Any) -> Any:
        hints = [self._parse_reference()]
        while self._curr:
            self._match(TokenType.COMMA)
            hints.append(self._parse_reference())
        return exp.Hint(expressions=hints)

    def _parse_set_operations(self, this: Any) -> Any:
        if self.grammar.intersect_binds_tighter:
            return super()._parse_set_operations(this)
        while operation := this and self.parse_set_operation(this):
            this = operation
        for _, clause in QUERY_CLAUSES if isinstance(this, exp.SetOperation) else ():
            if found := this.expression.args.get(clause):  # after the last operand, it is of the whole
                this.set(clause, found.pop())
        return this

    # Clauses

    def _parse_query_modifiers(self, this: Any) -> Any:
        """Each has its place. sqlglot may ask again for the same query."""
        clauses = QUERY_CLAUSES
        if isinstance(this, exp.Select):
            clauses = SELECT_CLAUSES + QUERY_CLAUSES
        elif not isinstance(this, exp.Query | exp.Values | exp.Table):
            return this
        done = max((at + 1 for at, (_, clause) in enumerate(clauses) if this.args.get(clause)), default=0)
        if not done and isinstance(this, exp.Select | exp.Subquery | exp.Table) and not this.args.get("laterals"):
            this = self._parse_table_joins(this)
        if not done and isinstance(this, exp.Select):
            for view in iter(self._parse_lateral, None):
                this.append("laterals", view)
        for keyword, clause in clauses[done:]:
            if self._match(keyword):
                this.set(clause, self._parse_clause(clause))
        return this

    def _parse_clause(self, clause: str) -> Any:
        """What follows its keyword."""
        if clause in CONDITIONS:
            return CONDITIONS[clause](this=self._parse_disjunction())
        if clause in ("windows", "late_windows"):
            return self._parse_csv(self._parse_named_window)
        if clause == "group":
            return self._parse_grouping()
        if clause in ("order", "sort"):
            return exp.Order(expressions=self._parse_csv(self._parse_sort_key))
        if clause in ("cluster", "distribute"):
            return exp.Order(expressions=self._parse_csv(self._parse_disjunction))
        is_unlimited = clause == "limit" and self._match(TokenType.ALL)
        return exp.Limit(expression=None if is_unlimited else self._parse_disjunction())

    def _parse_sort_key(self) -> Any:
        key = self._parse_ordered()
        key.set("this", _ordinal(key.this, self.grammar.order_by_ordinal))
        return key

    def _parse_grouping(self) -> Any:
        group = exp.Group(expressions=self._parse_csv(self._parse_grouping_element))
        if self._match_text_seq("WITH", "ROLLUP"):
            group.set("rollup", [exp.Rollup()])
        elif self._match_text_seq("WITH", "CUBE"):
            group.set("cube", [exp.Cube()])
        elif sets := self._parse_grouping_sets():
            group.set("grouping_sets", [sets])
        return group

    def _parse_grouping_element(self) -> Any:
        return self._parse_grouping_sets() or self._parse_cube_or_rollup() or self._parse_grouping_key()

    def _parse_cube_or_rollup(self, with_prefix: bool = False) -> Any:
        if self._next.token_type != TokenType.L_PAREN or not (word := self._match_one("CUBE", "ROLLUP")):
            return None
        sets = self._parse_wrapped_csv(self._parse_key_set)
        if not all(each.expressions for each in sets):
            raise ParseException.of("PARSE_SYNTAX_ERROR", f"{word} takes no empty set of keys.")
        return exp.Cube(expressions=sets) if word == "CUBE" else exp.Rollup(expressions=sets)

    def _parse_grouping_set(self) -> Any:
        return self._parse_grouping_sets() or self._parse_cube_or_rollup() or self._parse_key_set()

    def _parse_key_set(self) -> Any:
        if self._match_pair(TokenType.L_PAREN, TokenType.R_PAREN):
            return exp.Tuple()
        found = self._parse_disjunction()
        keys = found.expressions if isinstance(found, exp.Tuple) else [found]
        return exp.Tuple(expressions=[_ordinal(key, self.grammar.group_by_ordinal) for key in keys])

    def _parse_grouping_key(self) -> Any:
        return _ordinal(self._parse_disjunction(), self.grammar.group_by_ordinal)

    # Pipes

    def _parse_pipe_syntax_query(self, query: Any) -> Any:
        """Each operator is a query of its own. sqlglot merges some into the one before, which changes their meaning."""
        while self._match(TokenType.PIPE_GT):
            start = self._index
            query = self._piped(exp.Subquery(this=query))
            self._required(self._index > start)
        return query

    def _piped(self, source: Any) -> Any:
        if self._match(TokenType.SELECT):
            distinct = self._match(TokenType.DISTINCT)
            query = select_from(source, *self._parse_expressions())
            query.args["distinct"] = exp.Distinct() if distinct else None
            query.set("windows", self._parse_clause("windows") if self._match(TokenType.WINDOW) else None)
            return query
        if self._match_text_seq("EXTEND"):
            query = select_from(source, exp.Star(), *self._parse_expressions())
            query.meta["pipe"] = "EXTEND"
            return query
        if self._match_text_seq("DROP"):
            return select_from(source, exp.Star(except_=self._parse_csv(self._parse_column)))
        if self._match_text_seq("SET"):
            for change in self._parse_csv(self._parse_assigned):
                source = exp.Subquery(this=select_from(source, exp.Star(replace=[change])))
            return source.this
        if self._match_text_seq("AGGREGATE"):
            return self._parse_pipe_aggregate(source)
        source.set("alias", self._parse_table_alias() if self._curr.token_type == TokenType.ALIAS else None)
        source.set("sample", self._parse_table_sample())
        source.set("pivots", self._parse_pivots())
        return self._parse_set_operations(self._parse_pipe_clauses(select_from(source)))

    def _parse_pipe_clauses(self, query: Any) -> Any:
        query = self._parse_query_modifiers(query)
        if query.args.get("limit") and any(query.args.get(clause) for clause in ARRANGEMENTS):
            raise ParseException.of(
                "MULTIPLE_QUERY_RESULT_CLAUSES_WITH_PIPE_OPERATORS", "An order and a limit each need their own |>."
            )
        return query

    def _parse_pipe_aggregate(self, source: Any) -> Any:
        """Its keys come first in the result. A number among them is a position in the input."""
        measures = [] if self._curr.token_type == TokenType.GROUP_BY else self._parse_expressions()
        has_keys = self._match(TokenType.GROUP_BY)
        if has_keys and self._curr.token_type in (
            TokenType.ALL,
            TokenType.ROLLUP,
            TokenType.CUBE,
            TokenType.GROUPING_SETS,
        ):
            raise ParseException.of(
                "UNSUPPORTED_FEATURE.PIPE_OPERATOR_AGGREGATE_UNSUPPORTED_CASE", "AGGREGATE takes a plain list of keys."
            )
        keys = [_ordinal(key, self.grammar.group_by_ordinal) for key in self._parse_expressions()] if has_keys else []
        query = select_from(source, *keys, *measures)
        query.set("group", exp.Group(expressions=[Ordinal(this=n + 1) for n in range(len(keys))]))
        query.meta["pipe"] = "AGGREGATE"
        return query

    def _parse_assigned(self) -> Any:
        name = self._parse_name()
        self._expect("=")
        return exp.Alias(this=self._parse_disjunction(), alias=name)
