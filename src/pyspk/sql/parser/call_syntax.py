"""Calls in Spark's SQL: their arguments, the functions with a syntax of their own, and windows."""

from collections.abc import Callable
from typing import Any

from pyspk._vendor.sqlglot import TokenType, exp
from pyspk.errors import NotSupportedError, ParseException
from pyspk.sql.parser.literal_syntax import LiteralParser, cast_node
from pyspk.sql.parser.tokens import NAMES

PICKS = ("first", "last", "any_value")  # which take IGNORE NULLS inside the brackets
TRIMS = {"LEADING": "ltrim", "TRAILING": "rtrim"}
QUERY_STARTS = {TokenType.SELECT, TokenType.WITH, TokenType.FROM, TokenType.VALUES, TokenType.TABLE}
QUERY_SEQUELS = {
    *(TokenType.UNION, TokenType.EXCEPT, TokenType.INTERSECT, TokenType.PIPE_GT, TokenType.LIMIT, TokenType.OFFSET),
    *(TokenType.ORDER_BY, TokenType.SORT_BY, TokenType.CLUSTER_BY, TokenType.DISTRIBUTE_BY),
}


class TableArgument(exp.Expression):
    """`TABLE(…)` in the call of a table function."""

    arg_types = dict.fromkeys(("this", "partition", "order", "single"), False)


def select_from(source: Any, *columns: Any) -> Any:
    return exp.Select(expressions=[*columns] or [exp.Star()], distinct=None, from_=exp.From(this=source))


def _call(name: str, *args: Any) -> Any:
    return exp.Anonymous(this=name, expressions=[arg for arg in args if arg is not None])


class CallParser(LiteralParser):
    # Queries within expressions

    def _parse_query(self, first: Any = None) -> Any:
        """`first` is its first operand, if that has been read."""
        query: Any = self._required(first or self._parse_select(nested=True, parse_subquery_alias=False))
        query = self._parse_query_modifiers(self._parse_set_operations(query))
        return self._parse_pipe_syntax_query(self._required(query))

    def _starts_query(self, distance: int) -> bool:
        """These words are also columns' names, as in `(from, to)`."""
        word, following = self._ahead(distance), self._ahead(distance + 1)
        if (
            word.token_type not in QUERY_STARTS
            or self._ends_item(distance + 1)
            or following.token_type == TokenType.DOT
        ):
            return False
        return following.token_type != TokenType.OPERATOR or word.token_type in (TokenType.SELECT, TokenType.VALUES)

    def _parse_query_or_items(self, parse_item: Callable[[], Any]) -> tuple[Any, list[Any]]:
        """What brackets hold: one or the other."""
        self._expect("(")
        query, items = (self._parse_query(), []) if self._starts_query(0) else (None, self._parse_csv(parse_item))
        if len(items) == 1 and isinstance(items[0], exp.Subquery) and self._curr.token_type in QUERY_SEQUELS:
            query = self._parse_query(items.pop())
        self._expect(")")
        return query, items

    # Calls

    def _parse_function(self, *args: Any, **kwargs: Any) -> Any:
        """A table function's call, if one comes."""
        if self._curr.token_type not in NAMES or self._next.token_type != TokenType.L_PAREN:
            return None
        return self._parse_call(self._parse_name().name)

    def _parse_call(self, written: str) -> Any:
        name = written.lower().removeprefix("system.") if "." in written else written.lower()
        may_be_query = name == "exists" and (self._starts_query(1) or self._ahead(1).token_type == TokenType.L_PAREN)
        if may_be_query and (query := self._try_parse(lambda: self._parse_wrapped(self._parse_query))):
            return exp.Exists(this=query)
        self._expect("(")
        if (node := self._parse_own_syntax(name)) is not None:
            self._expect(")")
            return node
        has_quantifier = self._match_texts(("ALL", "DISTINCT"), advance=False) and self._is_quantifier()
        is_distinct = has_quantifier and self._match_one("ALL", "DISTINCT") == "DISTINCT"
        parse_argument = self._parse_expression if name == "struct" else self._parse_argument
        args = [] if self._curr.token_type == TokenType.R_PAREN else self._parse_csv(parse_argument)
        if node := self._parse_keyed_arguments(name, args):
            self._expect(")")
            return node
        node = exp.Anonymous(this=name, expressions=[exp.Distinct(expressions=args)] if is_distinct else args)
        if name in PICKS and self._match_text_seq("IGNORE", "NULLS"):
            node = exp.IgnoreNulls(this=node)
        self._expect(")")
        if name == "transform" and (self._match_text_seq("ROW", "FORMAT") or self._match_one("USING", "RECORDWRITER")):
            raise NotSupportedError("TRANSFORM … USING, which pipes rows through a script")
        return self._parse_call_clauses(node)

    def _parse_own_syntax(self, name: str) -> Any:
        """What stands between the brackets, for a call that opens otherwise than with an argument."""
        if name in ("cast", "try_cast"):
            value = self._parse_disjunction()
            self._expect("AS")
            return cast_node(value, self._parse_data_type(), name == "try_cast")
        if name == "extract" and self._next.token_type == TokenType.FROM:
            field = self._parse_name().name
            self._advance()
            return _call(name, exp.Literal.string(field), self._parse_operations())
        if name == "position" and (found := self._try_parse(self._parse_position)):
            return found
        if name == "trim" and (side := self._match_operator("BOTH", "LEADING", "TRAILING")):
            characters = None if self._curr.token_type == TokenType.FROM else self._parse_operations()
            self._expect("FROM")
            return _call(TRIMS.get(side, "trim"), characters, self._parse_operations())
        return None

    def _parse_position(self, *args: Any, **kwargs: Any) -> Any:
        """With `IN`, Spark names it `locate`. With commas, it is an ordinary call."""
        part = self._parse_operations()
        return _call("locate", part, self._parse_operations()) if self._match_text_seq("IN") else None

    def _parse_keyed_arguments(self, name: str, args: list[Any]) -> Any:
        """The rest of a call that has words between its arguments."""
        if name in ("substr", "substring"):
            start = self._parse_operations() if len(args) == 1 and self._match(TokenType.FROM) else None
            if start is not None or (len(args) == 2 and self._curr.token_type == TokenType.FOR):
                length = self._parse_operations() if self._match_one("FOR", ",") else None
                return _call("substring", *args, start, length)
        if len(args) != 1:
            return None
        if name == "trim" and self._match(TokenType.FROM):
            return _call(name, *args, self._parse_operations())
        if name == "overlay" and self._match_text_seq("PLACING"):
            new = self._parse_operations()
            self._expect("FROM")
            start = self._parse_operations()
            return _call(name, *args, new, start, self._parse_operations() if self._match(TokenType.FOR) else None)
        return None

    def _parse_argument(self) -> Any:
        if self._next.text == "=>" and self._next.token_type == TokenType.OPERATOR:
            name = self._parse_name()
            self._advance()
            return exp.Kwarg(this=name, expression=self._parse_argument())
        if self._curr.token_type == TokenType.TABLE and self._next.token_type in (TokenType.L_PAREN, TokenType.VAR):
            return self._parse_table_as_argument()
        return self._parse_disjunction()

    def _parse_table_as_argument(self) -> Any:
        self._advance()
        is_wrapped = self._match(TokenType.L_PAREN)
        is_query = is_wrapped and (self._starts_query(0) or self._curr.token_type == TokenType.L_PAREN)
        query = self._parse_query() if is_query else select_from(self._parse_table_parts())
        self._required(not is_wrapped or self._match(TokenType.R_PAREN))
        single = self._match_text_seq("WITH", "SINGLE", "PARTITION")
        partition = self._parse_keys(self._parse_disjunction, TokenType.PARTITION_BY, TokenType.DISTRIBUTE_BY)
        order = self._parse_keys(self._parse_ordered, TokenType.ORDER_BY, TokenType.SORT_BY)
        return TableArgument(this=query, partition=partition, order=order, single=single)

    def _parse_keys(self, parse: Callable[[], Any], *keywords: TokenType) -> list[Any]:
        """Several need brackets, since a comma also ends the argument."""
        if not self._match_set(keywords):
            return []
        return self._parse_wrapped_csv(parse) if self._curr.token_type == TokenType.L_PAREN else [parse()]

    def _parse_call_clauses(self, node: Any) -> Any:
        if self._match_text_seq("WITHIN", "GROUP", "(", "ORDER BY"):
            node = exp.WithinGroup(this=node, expression=exp.Order(expressions=self._parse_csv(self._parse_ordered)))
            self._expect(")")
        if self._match_text_seq("FILTER", "(", "WHERE"):
            node = exp.Filter(this=node, expression=exp.Where(this=self._parse_disjunction()))
            self._expect(")")
        if self._match_text_seq("IGNORE", "NULLS"):
            node = exp.IgnoreNulls(this=node)
        elif self._match_text_seq("RESPECT", "NULLS"):
            node = exp.RespectNulls(this=node)
        is_windowed = self._next.token_type != TokenType.FROM and self._match_operator("OVER")
        return self._parse_window(node) if is_windowed else node

    # Windows

    def _parse_named_window(self) -> Any:
        name = self._parse_name()
        self._expect("AS")
        return self._parse_window(name)

    def _parse_window(self, this: Any, alias: bool = False) -> Any:
        """A window's name or its clauses."""
        if not self._match(TokenType.L_PAREN):
            return exp.Window(this=this, alias=self._parse_name())
        window = exp.Window(this=this)
        if self._next.token_type == TokenType.R_PAREN and self._curr.token_type in NAMES:
            window.set("alias", self._parse_name())
        elif self._match(TokenType.CLUSTER_BY):
            window.set("partition_by", self._parse_csv(self._parse_disjunction))
        else:
            if self._match_set((TokenType.PARTITION_BY, TokenType.DISTRIBUTE_BY)):
                window.set("partition_by", self._parse_csv(self._parse_disjunction))
            if self._match_set((TokenType.ORDER_BY, TokenType.SORT_BY)):
                window.set("order", exp.Order(expressions=self._parse_csv(self._parse_ordered)))
        if kind := self._match_one("ROWS", "RANGE"):
            window.set("spec", self._parse_frame(kind))
        self._expect(")")
        return window

    def _parse_frame(self, kind: str) -> Any:
        has_end = self._match_text_seq("BETWEEN")
        start, start_side = self._parse_frame_bound()
        self._required(not has_end or self._match(TokenType.AND))
        end, end_side = self._parse_frame_bound() if has_end else ("CURRENT ROW", None)
        if (start, start_side) == ("UNBOUNDED", "FOLLOWING") or (end, end_side) == ("UNBOUNDED", "PRECEDING"):
            raise ParseException.of(
                "DATATYPE_MISMATCH.SPECIFIED_WINDOW_FRAME_INVALID_BOUND",
                "A frame cannot start at UNBOUNDED FOLLOWING, or end at UNBOUNDED PRECEDING.",
            )
        return exp.WindowSpec(kind=kind, start=start, start_side=start_side, end=end, end_side=end_side)

    def _parse_frame_bound(self) -> tuple[Any, str | None]:
        if self._match_text_seq("CURRENT", "ROW"):
            return "CURRENT ROW", None
        distance = self._match_one("UNBOUNDED") or self._parse_disjunction()
        return distance, self._required(self._match_one("PRECEDING", "FOLLOWING"))
