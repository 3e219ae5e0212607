"""What follows FROM in Spark's queries, where sqlglot lacks it or reads it with another meaning."""

from typing import Any

from pyspk._vendor.sqlglot import TokenType, exp
from pyspk.errors import NotSupportedError
from pyspk.sql.parser.primary_syntax import PrimaryParser
from pyspk.sql.parser.tokens import NAMES

NEVER_AN_ALIAS = {
    *(TokenType.ANTI, TokenType.CROSS, TokenType.FULL, TokenType.INNER, TokenType.JOIN, TokenType.LATERAL),
    *(TokenType.LEFT, TokenType.NATURAL, TokenType.ON, TokenType.RIGHT, TokenType.SEMI, TokenType.USING),
    *(TokenType.EXCEPT, TokenType.INTERSECT, TokenType.UNION),
}
AFTER_A_RELATION = {TokenType.PIVOT, TokenType.UNPIVOT, TokenType.TABLE_SAMPLE, TokenType.SELECT, TokenType.WITH}
VERSION_OPTIONS = dict.fromkeys(("VERSION", "SYSTEM_VERSION"), "versionAsOf")
VERSION_OPTIONS |= dict.fromkeys(("TIMESTAMP", "SYSTEM_TIME"), "timestampAsOf")


class RelationParser(PrimaryParser):
    def _parse_table_parts(self, *args: Any, **kwargs: Any) -> Any:
        table = super()._parse_table_parts(*args, **kwargs)
        self._required(self._curr.token_type != TokenType.STAR)
        return table

    def _parse_table_parts_fast(self, allow_keywords: bool = False) -> None:
        """This shortcut takes no keyword for an alias."""

    def _parse_table_hints(self) -> None:
        if self._match_pair(TokenType.WITH, TokenType.L_PAREN):
            raise NotSupportedError("options after a table's name, in WITH (…)")

    def _parse_version(self) -> Any:
        for word, option in VERSION_OPTIONS.items():
            if self._match_text_seq("FOR", word, "AS", "OF") or self._match_text_seq(word, "AS", "OF"):
                return exp.Version(this=option, expression=self._required(self._parse_operations()))
        return None

    def _parse_table_alias(self, *args: Any, **kwargs: Any) -> Any:
        has_keyword = self._next.token_type in NAMES and self._match(TokenType.ALIAS)
        kind = self._curr.token_type
        goes_on = self._starts_clause() or (kind in AFTER_A_RELATION and not self._ends_item())
        if not has_keyword and (kind not in NAMES or kind in NEVER_AN_ALIAS or goes_on):
            return None
        self._required(kind not in NEVER_AN_ALIAS)
        name = self._parse_name()
        return exp.TableAlias(this=name, columns=self._parse_names() if self._curr.text == "(" else None)

    def _parse_subquery(self, this: Any, parse_alias: bool = True) -> Any:
        subquery = exp.Subquery(this=self._required(this))
        if parse_alias:
            subquery.set("sample", self._parse_table_sample())
            subquery.set("alias", self._parse_table_alias())
        return subquery

    def _parse_value(self, values: bool = True) -> Any:
        """A row of VALUES. A struct gives its fields."""
        value: Any = self._parse_disjunction()
        is_row = isinstance(value, exp.Tuple) or (isinstance(value, exp.Anonymous) and value.name == "struct")
        return exp.Tuple(expressions=value.expressions if is_row else [value])

    def _parse_derived_table_values(self, allow_value_synonym: bool = False) -> Any:
        if self._is_table_named_values() or not self._match(TokenType.VALUES):
            return None
        return exp.Values(expressions=self._parse_csv(self._parse_value), alias=self._parse_table_alias())

    def _is_table_named_values(self) -> bool:
        """It is, where the next word could be its alias or start a clause."""
        if self._ends_item():
            return True
        is_after_from = self._prev.token_type in (TokenType.FROM, TokenType.JOIN, TokenType.COMMA)
        if not is_after_from or self._next.token_type not in NAMES or self._next.text.upper() in ("CASE", "INTERVAL"):
            return False
        return self._ahead(2).token_type not in (TokenType.L_PAREN, TokenType.STRING)

    def _parse_table_sample(self, as_modifier: bool = False) -> Any:
        if self._ends_item() or not self._match(TokenType.TABLE_SAMPLE):
            return None
        if self._match_text_seq("SYSTEM"):
            raise NotSupportedError("TABLESAMPLE SYSTEM")
        self._match_text_seq("BERNOULLI")
        self._expect("(")
        if self._match_text_seq("BUCKET"):
            sample = exp.TableSample(bucket_numerator=self._parse_operations())
            self._expect("OUT", "OF")
            sample.set("bucket_denominator", self._parse_operations())
            if self._match(TokenType.ON):
                raise NotSupportedError("TABLESAMPLE (BUCKET … ON …)")
        else:
            amount = self._parse_operations()
            is_share = self._required(self._match_one("PERCENT", "ROWS")) == "PERCENT"
            sample = exp.TableSample(percent=amount) if is_share else exp.TableSample(size=amount)
        self._expect(")")
        if self._next.token_type == TokenType.L_PAREN and self._match_text_seq("REPEATABLE"):
            sample.set("seed", self._parse_wrapped(self._parse_operations))
        return sample

    def _parse_join(self, *args: Any, **kwargs: Any) -> Any:
        if self._match(TokenType.COMMA):
            return exp.Join(this=self._required(self._parse_table()), kind="CROSS")
        return super()._parse_join(*args, **kwargs)

    def _parse_using_identifiers(self) -> list[Any]:
        return self._parse_names()

    def _parse_lateral(self) -> Any:
        if not self._match_text_seq("LATERAL", "VIEW"):
            return super()._parse_lateral()
        is_outer = self._match(TokenType.OUTER)
        call, table = self._required(self._parse_function()), self._parse_name()
        has_columns = self._match(TokenType.ALIAS) or self._curr.token_type in (TokenType.VAR, TokenType.IDENTIFIER)
        alias = exp.TableAlias(this=table, columns=self._parse_csv(self._parse_name) if has_columns else None)
        return exp.Lateral(this=call, view=True, outer=is_outer, alias=alias)

    def _parse_pivot_aggregation(self) -> Any:
        return self._parse_expression()

    def _parse_pivot_in(self) -> Any:
        column = self._parse_column()
        self._expect("IN")
        return exp.In(this=column, expressions=self._parse_wrapped_csv(self._parse_expression))

    def _pivot_column_names(self, aggregations: list[Any]) -> list[str]:
        """The analyzer names them."""
        return []
