"""The base of our parser: names, aliases, lists and errors.

sqlglot reads many databases' SQL, and passes over what is missing. Here a part is there, or it is an error.
"""

from collections.abc import Callable
from typing import Any, NoReturn

from pyspk._vendor.sqlglot import ParseError, Token, TokenType, exp
from pyspk._vendor.sqlglot.dialects.spark import Spark
from pyspk._vendor.sqlglot.parsers.spark import SparkParser
from pyspk.sql.parser.grammar import Grammar
from pyspk.sql.parser.tokens import NAMES, WORDS

DIALECT = Spark()
AFTER_AN_ITEM = {TokenType.COMMA, TokenType.R_PAREN, TokenType.SEMICOLON}
CLAUSE_WORDS = {
    *(TokenType.FROM, TokenType.LATERAL, TokenType.WHERE, TokenType.HAVING, TokenType.WINDOW, TokenType.QUALIFY),
    *(TokenType.LIMIT, TokenType.OFFSET, TokenType.UNION, TokenType.EXCEPT, TokenType.INTERSECT, TokenType.FOR),
}


class UnexpectedToken(ParseError):
    def __init__(self, message: str, token: Token) -> None:
        super().__init__(message)
        self.token = token


class NameParser(SparkParser):
    def __init__(self, grammar: Grammar) -> None:
        super().__init__(dialect=DIALECT)
        self.grammar = grammar

    def raise_error(self, message: str, token: Token | None = None) -> NoReturn:
        raise UnexpectedToken(message, token or self._curr or self._prev)

    def _required(self, found: Any) -> Any:
        if not found:
            self.raise_error("Something is missing")
        return found

    def _expect(self, *texts: str) -> None:
        self._required(self._match_text_seq(*texts))

    def _match_one(self, *texts: str) -> str | None:
        """Which of these words or signs came next."""
        return self._prev.text.upper() if self._match_texts(texts) else None

    def _ahead(self, distance: int) -> Any:
        """A token that is yet to come. Past the end, it is a semicolon."""
        at = self._index + distance
        return self._tokens[at] if at < len(self._tokens) else Token(TokenType.SEMICOLON, ";")

    def _ends_item(self, distance: int = 1) -> bool:
        """If the token at this distance does, a keyword before it can only be a name."""
        return self._ahead(distance).token_type in AFTER_AN_ITEM

    def _parse_csv(self, parse_method: Callable[[], Any], sep: TokenType = TokenType.COMMA) -> list[Any]:
        items = [self._required(parse_method())]
        while self._match(sep):
            items.append(self._required(parse_method()))
        return items

    def _parse_id_var(self, *args: Any, **kwargs: Any) -> Any:
        if not self._match_set(NAMES):
            return None
        return exp.Identifier(this=self._prev.text, quoted=self._prev.token_type not in WORDS)

    def _parse_name(self) -> Any:
        return self._required(self._parse_id_var())

    def _parse_names(self) -> list[Any]:
        return self._parse_wrapped_csv(self._parse_name)

    def _parse_string_as_identifier(self) -> None:
        return None

    def _starts_clause(self) -> bool:
        if self._curr.token_type not in CLAUSE_WORDS or self._ends_item():
            return False
        return self._next.token_type != TokenType.FROM

    def _parse_alias(self, this: Any, explicit: bool = False) -> Any:
        has_keyword = not self._ends_item() and self._match(TokenType.ALIAS)
        if self._curr.token_type == TokenType.L_PAREN:
            return exp.Aliases(this=this, expressions=self._parse_names())
        if has_keyword or (self._curr.token_type in NAMES and not self._starts_clause()):
            return exp.Alias(this=this, alias=self._parse_name())
        return this

    def _is_quantifier(self) -> bool:
        """Whether the ALL or DISTINCT that comes next is followed by an expression, and so is not a column's name."""
        following, then = self._ahead(1), self._ahead(2)
        if following.token_type == TokenType.STAR:
            return self._ends_item(2) or then.token_type in CLAUSE_WORDS
        if following.token_type == TokenType.FROM:
            return self._ends_item(2) or then.token_type in (TokenType.FROM, TokenType.ALIAS)
        if following.token_type in WORDS and following.text.upper() in ("AND", "BETWEEN", "IS", "OR"):
            is_aliased = then.token_type == TokenType.ALIAS or self._ahead(3).token_type == TokenType.FROM
            return is_aliased or self._ends_item(2) or then.token_type in (TokenType.FROM, TokenType.L_PAREN)
        if following.token_type == TokenType.OPERATOR:
            return following.text in ("+", "-", "~", "!", ":")
        return following.token_type not in (*AFTER_AN_ITEM, TokenType.DOT)
