"""sqlglot's parser for Spark, kept from rewriting function calls, and with Spark's precedence of operators."""

import logging
from collections.abc import Callable
from typing import Any, ClassVar

from sqlglot import TokenType, exp
from sqlglot.dialects.spark import Spark
from sqlglot.errors import ParseError, TokenError
from sqlglot.parsers.spark import SparkParser

from pyspk.errors import ParseException
from pyspk.sql.logical import deep_recursion
from pyspk.sql.parser.query_syntax import QueryParser

OWN_SYNTAX = (
    "CAST",
    "TRY_CAST",
    "EXTRACT",
    "TRIM",
    "SUBSTRING",
    "POSITION",
    "OVERLAY",
    "BROADCAST",
    "BROADCASTJOIN",
    "MAPJOIN",
    "MERGE",
)
HINTS = ("SHUFFLEMERGE", "MERGEJOIN", "SHUFFLE_HASH", "SHUFFLE_REPLICATE_NL")
_UNITS = ("YEAR", "MONTH", "WEEK", "DAY", "HOUR", "MINUTE", "SECOND", "MILLISECOND", "MICROSECOND")
INTERVAL_UNITS = {*_UNITS, *(f"{unit}S" for unit in _UNITS)}
DIALECT = Spark()

logging.getLogger("sqlglot").addHandler(logging.NullHandler())


class UnsignedRightShift(exp.Expression, exp.Binary):
    pass


class _Tokenizer(Spark.Tokenizer):
    STRING_ESCAPES: ClassVar[list[str]] = ["\\", "'", '"']  # a doubled quote is a quote
    KEYWORDS: ClassVar[dict[str, Any]] = {**Spark.Tokenizer.KEYWORDS, "!>": TokenType.LTE, "!<": TokenType.GTE}


class _Parser(QueryParser):
    FUNCTIONS: ClassVar[dict[str, Any]] = {}
    FUNCTION_PARSERS: ClassVar[dict[str, Any]] = {
        name: parse for name, parse in SparkParser.FUNCTION_PARSERS.items() if name in OWN_SYNTAX + HINTS
    }
    ARRAY_CONSTRUCTORS: ClassVar[dict[str, Any]] = {}
    NO_PAREN_FUNCTIONS: ClassVar[dict[Any, Any]] = {}
    TERM: ClassVar[dict[Any, Any]] = {**SparkParser.TERM, TokenType.DPIPE: exp.DPipe}

    def _parse_cast(self, *args: Any, **kwargs: Any) -> Any:
        """Marked, since sqlglot also makes casts of literals such as `1L`."""
        node = super()._parse_cast(*args, **kwargs)
        node.meta["written"] = True
        return node

    def _parse_column_ops(self, this: Any) -> Any:
        node = super()._parse_column_ops(this)
        is_suffix = isinstance(this, exp.Literal) and self._prev.text.upper() in _Tokenizer.NUMERIC_LITERALS
        if isinstance(node, exp.Cast) and node is not this and not is_suffix:
            node.meta["written"] = True  # with `::`
        return node

    def _parse_types(self, *args: Any, **kwargs: Any) -> Any:
        """A nested type takes angle brackets. With round ones it is a function."""
        is_call = self._curr and self._next and self._next.token_type == TokenType.L_PAREN
        return (
            None
            if is_call and self._curr.token_type in self.NESTED_TYPE_TOKENS
            else super()._parse_types(*args, **kwargs)
        )

    def _parse_position(self, *args: Any, **kwargs: Any) -> Any:
        """With commas it is an ordinary function, and with `IN` Spark names it `locate`."""
        given = self._parse_csv(self._parse_bitwise)
        if self._match(TokenType.IN):
            return exp.Anonymous(this="locate", expressions=[*given, self._parse_bitwise()])
        return exp.Anonymous(this="position", expressions=given)

    def _parse_extract(self) -> Any:
        """The field is any word, spelt as it was written."""
        self._advance()
        field = exp.var(self._prev.text)
        if not self._match(TokenType.FROM):
            self.raise_error("Expected FROM")
        return self.expression(exp.Extract(this=field, expression=self._parse_bitwise()))

    def _interval_term(self) -> list[str]:
        """A number or a text, perhaps signed, and its unit."""
        start = self._index
        sign = self._prev.text if self._match_set((TokenType.DASH, TokenType.PLUS)) else ""
        if self._match_set((TokenType.NUMBER, TokenType.STRING)):
            amount = sign + self._prev.text.strip()
            if self._match_texts(INTERVAL_UNITS):
                return [amount.replace("--", "").replace("-+", "-"), self._prev.text.lower()]
        self._retreat(start)
        return []

    def _parse_interval(self, *args: Any, **kwargs: Any) -> Any:
        """One literal of all its terms, where sqlglot would make a sum."""
        start, bounds = self._index, []
        if not self._match(TokenType.INTERVAL):
            return None
        words = [word for term in iter(self._interval_term, []) for word in term]
        if len(words) == 2 and self._match_text_seq("TO") and self._match_texts(INTERVAL_UNITS):
            bounds = [words.pop(), self._prev.text.lower()]
        is_text = not words
        if is_text and self._match(TokenType.STRING):
            words = [self._prev.text]
        if not words:
            self._retreat(start)
            return None
        node = self.expression(exp.Interval(this=exp.Literal.string(" ".join(words))))
        node.meta.update(bounds=bounds, is_text=is_text)
        return node

    def _parse_placeholder(self) -> Any:
        node = super()._parse_placeholder()
        if isinstance(node, exp.Placeholder) and not node.this:
            node.meta["position"] = (
                sum(token.token_type == TokenType.PLACEHOLDER for token in self._tokens[: self._index]) - 1
            )
        return node

    def _parse_pivot_aggregation(self) -> Any:
        return self._parse_alias(self._parse_function())

    def _chain(self, operand: Callable[[], Any], operators: dict[tuple[TokenType, ...], Any]) -> Any:
        left = operand()
        while cls := next((cls for tokens, cls in operators.items() if self._match_all(tokens)), None):
            left = self.expression(cls(this=left, expression=operand()))
        return left

    def _match_all(self, tokens: tuple[TokenType, ...]) -> bool:
        ahead = self._tokens[self._index : self._index + len(tokens)]
        if matches := tuple(token.token_type for token in ahead) == tokens:
            self._advance(len(tokens))
        return matches

    def _parse_bitwise(self) -> Any:
        """sqlglot puts these on one level."""
        shifts: dict[tuple[TokenType, ...], Any] = {
            (TokenType.LT,) * 2: exp.BitwiseLeftShift,
            (TokenType.GT,) * 3: UnsignedRightShift,
            (TokenType.GT,) * 2: exp.BitwiseRightShift,
        }

        def conjunction() -> Any:
            return self._chain(lambda: self._chain(self._parse_term, shifts), {(TokenType.AMP,): exp.BitwiseAnd})

        return self._chain(
            lambda: self._chain(conjunction, {(TokenType.CARET,): exp.BitwiseXor}), {(TokenType.PIPE,): exp.BitwiseOr}
        )


def _with_window_as_name(tokens: list[Any]) -> list[Any]:
    """`window` is a function's or a column's name, unless it starts `WINDOW w AS`."""
    for index, token in enumerate(tokens):
        if token.token_type == TokenType.WINDOW:
            following = [each.token_type for each in tokens[index + 2 : index + 3]]
            token.token_type = TokenType.WINDOW if following == [TokenType.ALIAS] else TokenType.VAR
    return tokens


def tokenize(text: str) -> list[Any]:
    try:
        return _with_window_as_name(_Tokenizer(DIALECT).tokenize(text))
    except TokenError:
        raise ParseException(f"[PARSE_SYNTAX_ERROR] A quote or a comment is not closed.\n\n== SQL ==\n{text}") from None


def parse(text: str) -> Any:
    try:
        with deep_recursion():
            statements = [each for each in _Parser(dialect=DIALECT).parse(tokenize(text), text) if each is not None]
    except ParseError as error:
        place: Any = error.errors[0] if error.errors else {"line": 1, "col": 1, "highlight": ""}
        raise syntax_error(text, place["line"], place["col"] - len(place["highlight"]), place["highlight"]) from None
    statements = [each for each in statements if not isinstance(each, exp.Semicolon)]
    if len(statements) != 1:
        raise ParseException(
            f"[{'PARSE_SYNTAX_ERROR' if statements else 'PARSE_EMPTY_STATEMENT'}] Expected one "
            f"statement, not {len(statements)}."
        )
    return statements[0]


def syntax_error(text: str, line: int, position: int, near: str) -> ParseException:
    lines = text.split("\n")
    marked = "\n".join([*lines[:line], "-" * max(position, 0) + "^^^", *lines[line:]])
    return ParseException(
        f"[PARSE_SYNTAX_ERROR] Syntax error at or near {near!r}. (line {line}, pos "
        f"{max(position, 0)})\n\n== SQL ==\n{marked}"
    )
