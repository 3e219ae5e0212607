"""The parts of Spark's query syntax that sqlglot lacks, or reads with another meaning."""

from collections.abc import Callable
from typing import Any, ClassVar

from sqlglot import TokenType, exp
from sqlglot.parsers.spark import SparkParser

FOREIGN_PARTS: dict[type, tuple[str, ...]] = {
    exp.Distinct: ("on",),
    exp.Limit: ("offset", "limit_options", "expressions"),
    exp.Star: ("replace", "rename", "ilike"),
}


class TableArgument(exp.Expression):
    """`TABLE(…)` in the call of a table function."""

    arg_types: ClassVar[dict[str, bool]] = {"this": True, "partition": False, "order": False, "single": False}


def _select(source: Any, *columns: Any) -> Any:
    return exp.Select(expressions=[*columns] or [exp.Star()], from_=exp.From(this=source))


class QueryParser(SparkParser):
    SUPPORTS_TABLE_QUERY = True

    def _parse_statement(self) -> Any:
        return self._parse_select() if self._is_table_query() else super()._parse_statement()

    def _parse_select_query(self, nested: bool = False, table: bool = False, *args: Any, **kwargs: Any) -> Any:
        is_wrapped_table = self._is_table_query() and self._prev.token_type == TokenType.L_PAREN
        return super()._parse_select_query(nested, table and not is_wrapped_table, *args, **kwargs)

    def _parse_select(self, *args: Any, **kwargs: Any) -> Any:
        """A pipe after a set operation takes the whole of it."""
        if kwargs.get("parse_set_operation") is False:
            kwargs["consume_pipe"] = False
        return super()._parse_select(*args, **kwargs)

    def _parse_value(self, values: bool = True) -> Any:
        """In `VALUES 1, 2 AS t`, the alias is the table's."""
        if self._curr.token_type == TokenType.L_PAREN:
            return super()._parse_value(values)
        value = self._parse_disjunction()
        return value and exp.Tuple(expressions=[value])

    def _parse_table_alias(self, *args: Any, **kwargs: Any) -> Any:
        alias = super()._parse_table_alias(*args, **kwargs)
        if alias and self._match_text_seq("MAX", "RECURSION", "LEVEL"):
            alias.meta["levels"] = int(self._required(self._parse_number()).name)
        return alias

    def _parse_hint(self) -> Any:
        """sqlglot would read it with another parser, which turns `COALESCE` into the function."""
        if not self._match(TokenType.HINT) or not self._prev_comments:
            return None
        text = self._prev_comments[0]
        return type(self)(dialect=self.dialect).parse_into(exp.Hint, self.dialect.tokenize(text), text)[0]

    def expression(self, instance: Any, *args: Any, **kwargs: Any) -> Any:
        """sqlglot also reads other databases' clauses, which would be overlooked."""
        if isinstance(instance, exp.Fetch) or any(map(instance.args.get, FOREIGN_PARTS.get(type(instance), ()))):
            self.raise_error("Spark has no such clause", self._prev)
        return super().expression(instance, *args, **kwargs)

    def _required(self, node: Any) -> Any:
        if not node:
            self.raise_error("Something is missing")
        return node

    def _parse_function_call(self, *args: Any, **kwargs: Any) -> Any:
        if not self._match_pair(TokenType.TABLE, TokenType.L_PAREN):
            return super()._parse_function_call(*args, **kwargs)
        query = self._parse_select(nested=True) or _select(self._parse_table_parts())
        self._match_r_paren()
        single = self._match_text_seq("WITH", "SINGLE", "PARTITION")
        partition = self._keys(self._parse_disjunction, TokenType.PARTITION_BY, TokenType.DISTRIBUTE_BY)
        order = self._keys(self._parse_ordered, TokenType.ORDER_BY, TokenType.SORT_BY)
        return TableArgument(this=query, partition=partition, order=order, single=single)

    def _keys(self, parse: Callable[[], Any], *keywords: TokenType) -> list[Any]:
        """Several need brackets, since a comma also ends the argument."""
        if not self._match_set(keywords):
            return []
        is_list = self._curr.token_type == TokenType.L_PAREN
        return self._parse_wrapped_csv(parse) if is_list else [self._required(parse())]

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
            query = _select(source, *self._required(self._parse_expressions()))
            query.set("distinct", exp.Distinct() if distinct else None)
            return query
        if self._match_text_seq("EXTEND"):
            return _select(source, exp.Star(), *self._parse_expressions())
        if self._match_text_seq("DROP"):
            return _select(source, exp.Star(except_=self._parse_csv(self._parse_column)))
        if self._match_text_seq("SET"):
            for change in self._required(self._parse_csv(self._parse_assigned)):
                source = exp.Subquery(this=_select(source, exp.Star(replace=[change])))
            return source.this
        if self._match_text_seq("AGGREGATE"):
            measures = self._parse_expressions()
            keys = self._parse_expressions() if self._match(TokenType.GROUP_BY) else []
            query = _select(source, *self._required([*keys, *measures]))
            query.set("group", exp.Group(expressions=[exp.Literal.number(n + 1) for n in range(len(keys))]))
            return query
        source.set("alias", self._parse_table_alias() if self._curr.token_type == TokenType.ALIAS else None)
        source.set("sample", self._parse_table_sample())
        source.set("pivots", self._parse_pivots())
        return self._parse_set_operations(self._parse_query_modifiers(_select(source)))

    def _parse_assigned(self) -> Any:
        name = self._required(self._parse_id_var())
        self._required(self._match(TokenType.EQ))
        return exp.Alias(this=self._required(self._parse_disjunction()), alias=name)
