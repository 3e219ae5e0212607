"""Reads a statement word by word. Its queries and expressions go to sqlglot."""

import re
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from pyspk.errors import NotSupportedError, ParseException
from pyspk.sql import types as t
from pyspk.sql.analysis import local_relations
from pyspk.sql.analysis.resolver import Resolver
from pyspk.sql.catalog.columns import DEFAULT
from pyspk.sql.datasources.file.partitions import Spec
from pyspk.sql.functions.registry import Binder
from pyspk.sql.logical import Plan, syntax
from pyspk.sql.parser.dialect import parse
from pyspk.sql.parser.grammar import grammar_of
from pyspk.sql.parser.queries import Queries
from pyspk.sql.parser.tokens import skip_blank, syntax_error, unquoted
from pyspk.sql.types import ddl, inference

if TYPE_CHECKING:
    from pyspk.sql.session.state import SessionState

T = TypeVar("T")
TOKEN = re.compile(
    r"""(?P<string> [rR]'[^']*' | [rR]"[^"]*" | '(?:[^'\\]|\\.|'')*+' | "(?:[^"\\]|\\.|"")*+" )
      | (?P<quoted> `(?:[^`]|``)*+` ) | (?P<word> \w+ ) | (?P<hint> /\*\+.*?\*/ )
      | (?P<end> [;\s]*+\Z ) | (?P<sign> . )""",
    re.DOTALL | re.VERBOSE,
)


class Token(NamedTuple):
    kind: str
    text: str
    start: int
    stop: int


class Reader:
    def __init__(
        self, state: "SessionState", text: str, parameters: Mapping[Any, syntax.Node], frames: Mapping[str, Plan]
    ) -> None:
        self.state, self.text, self.position = state, text, 0
        self.opening = ""  # the phrase that told which statement it is
        self.has_arguments = bool(parameters or frames)
        self.queries = Queries(state, parameters, frames)
        self.grammar = grammar_of(state.sql_conf)

    # Tokens

    def peek(self) -> Token:
        match = TOKEN.match(self.text, skip_blank(self.text, self.position))
        assert match and match.lastgroup
        is_name = self.grammar.double_quoted_names and match[0].startswith('"')
        return Token("quoted" if is_name else match.lastgroup, match[0], *match.span())

    def take(self, *kinds: str) -> Token:
        token = self.peek()
        if token.kind == "end" or (kinds and token.kind not in kinds):
            raise self.error()
        self.position = token.stop
        return token

    def error(self) -> ParseException:
        token = self.peek()
        return syntax_error(self.text, token.start, "end of input" if token.kind == "end" else token.text)

    def accept(self, *phrases: str) -> str | None:
        """The first of these that comes next. A phrase is lower-case words and signs, with spaces between."""
        start = self.position
        for phrase in phrases:
            for word in phrase.split():
                if (token := self.peek()).text.lower() != word:
                    self.position = start
                    break
                self.position = token.stop
            else:
                return phrase
        return None

    def sees(self, *phrases: str) -> bool:
        start, found = self.position, self.accept(*phrases)
        self.position = start
        return found is not None

    def expect(self, *phrases: str) -> str:
        if (found := self.accept(*phrases)) is None:
            raise self.error()
        return found

    def at_end(self) -> bool:
        while self.accept(";"):
            if self.peek().kind != "end" and not self.sees(";"):
                raise self.error()
        return self.peek().kind == "end"

    def end(self) -> None:
        """Called before a statement changes anything."""
        if not self.at_end():
            raise self.error()

    def until(self, *stops: str) -> str:
        """The text up to one of these outside brackets, or to the statement's end."""
        start, depth = self.peek().start, 0
        while (token := self.peek()).kind != "end" and not (depth == 0 and self.sees(";", *stops)):
            depth += (token.text in ("(", "[")) - (token.text in (")", "]"))
            self.position = token.stop
        return self.text[start : self.position]

    def several(self, item: Callable[[], T]) -> list[T]:
        items = [item()]
        while self.accept(","):
            items.append(item())
        return items

    def enclosed(self, item: Callable[[], T]) -> list[T]:
        self.expect("(")
        items = self.several(item)
        self.expect(")")
        return items

    def unsupported(self) -> NotSupportedError:
        return NotSupportedError(f"this statement: {self.text.strip()[:100]}")

    # Names and values

    def identifier(self) -> str:
        token = self.take("word", "quoted")
        return unquoted(token.text) if token.kind == "quoted" else token.text

    def name(self) -> list[str]:
        if self.accept("identifier ("):
            inner = Reader(self.state, self.constant(self.until(")")) or "", {}, {})
            self.expect(")")
            parts = inner.name()
            inner.end()
            return parts
        parts = [self.identifier()]
        while self.accept("."):
            parts.append(self.identifier())
        return parts

    def parse(self, text: str) -> Any:
        return parse(text, self.grammar)

    def constant(self, text: str) -> str | None:
        """An expression's value, as text."""
        if not text:
            raise self.error()
        context = self.state.context()
        value = Resolver(context, local_relations.one_row()).resolve(self.queries.scalar(self.parse(text)))
        binder = Binder(context.conf, text)
        found: str | None = binder.constant(binder.cast(value, t.STRING))
        return found

    def string(self) -> str:
        if self.accept(":"):
            return self.constant(f":{self.identifier()}") or ""
        written = self.take("string").text
        is_plain = written[0] in "'\"" and "\\" not in written and written[0] not in written[1:-1]
        return written[1:-1] if is_plain else self.constant(written) or ""

    def number(self) -> int:
        if not self.peek().text.isdecimal():
            raise self.error()
        return int(self.take().text)

    def key(self) -> str:
        return self.string() if self.peek().kind == "string" else ".".join(self.name())

    def properties(self) -> dict[str, str]:
        def pair() -> tuple[str, str]:
            key = self.key()
            self.accept("=")
            return key, self.constant(self.until(",", ")")) or ""

        return self._distinct(self.enclosed(pair))

    def _distinct(self, pairs: list[tuple[str, T]]) -> dict[str, T]:
        if len(found := dict(pairs)) < len(pairs):
            raise ParseException(f"[DUPLICATE_KEY] A key is given twice among [{', '.join(key for key, _ in pairs)}].")
        return found

    def partition(self, dynamic: list[str] | None = None) -> Spec:
        """Empty if no PARTITION clause comes. Columns without a value are added to `dynamic`, if that is given."""

        def pair() -> list[tuple[str, str | None]]:
            name = self.identifier()
            if dynamic is not None and not self.sees("="):
                dynamic.append(name)
                return []
            self.expect("=")
            return [(name, self.constant(self.until(",", ")")))]

        return (
            self._distinct([each for found in self.enclosed(pair) for each in found])
            if self.accept("partition")
            else {}
        )

    # Columns

    def data_type(self) -> t.DataType:
        grammar, start = self.grammar, self.peek().start
        found, self.position = ddl.read_type(self.text, start, grammar.timestamp, grammar.double_quoted_names)
        return found

    def column(self) -> t.StructField:
        field = t.StructField(self.identifier(), self.data_type())
        while option := self.accept("not null", "comment", "default", "generated", "primary key", "constraint"):
            if option == "comment":
                field.metadata["comment"] = self.string()
            elif option == "default":
                field.metadata[DEFAULT] = self.until(",", ")", "comment", "not null")
            elif option != "not null":
                raise NotSupportedError(f"a column with {option.upper()}")
        return field

    # Queries

    def query_text(self) -> str:
        """The rest of the statement. `TABLE t` is short for all of it."""
        text = f"SELECT * FROM {self.until()}" if self.accept("table") else self.until()
        self.end()
        if not text:
            raise self.error()
        return text

    def query(self) -> Plan:
        return self.queries.query(self.parse(self.query_text()), self.state.context())


Handler = Callable[[Reader], Plan | None]
HANDLERS: dict[str, dict[str, Handler]] = {}  # by a statement's first word, and then by its opening phrase


def statement(*phrases: str) -> Callable[[Handler], Handler]:
    """Registers what runs a statement. It gets the reader after the phrase, and gives the result's rows, if any."""

    def register(handler: Handler) -> Handler:
        for phrase in phrases:
            HANDLERS.setdefault(phrase.split()[0], {})[phrase] = handler
        return handler

    return register


def result(columns: str, rows: list[Any]) -> Plan:
    schema = t.DataType.fromDDL(columns)
    assert isinstance(schema, t.StructType)
    return local_relations.local(schema, inference.batch_of_rows(rows, schema, verifies=False))
