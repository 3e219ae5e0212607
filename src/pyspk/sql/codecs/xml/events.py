"""Finds the records in XML. Entities are never expanded, and nothing is fetched."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple
from xml.parsers import expat

from pyspk.errors import NotSupportedError
from pyspk.sql.codecs.xml.dialect import Dialect


class Start(NamedTuple):
    name: str
    attributes: dict[str, str]  # by the names of their fields
    written: tuple[str, dict[str, str]]  # both, as the text has them


Event = Start | str | None  # None ends an element
Record = list[Event]


class _Finder:
    """With no tag, the record is the outermost element."""

    def __init__(self, dialect: Dialect, tag: str | None) -> None:
        self._tag, self._prefix = tag, dialect.attribute_prefix
        self._drops_attributes = dialect.options.flag("excludeAttribute")
        self._drops_namespaces = dialect.options.flag("ignoreNamespace")
        self.found: list[Record] = []
        self._record: Record = []
        self._pieces: list[str] = []
        self._depth = 0
        self.parser = parser = expat.ParserCreate("utf-8")
        parser.specified_attributes = True
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler, parser.CommentHandler = self._pieces.append, self._end_text
        parser.EntityDeclHandler, parser.SkippedEntityHandler = _refuse_entity, _report_entity

    def _local(self, name: str) -> str:
        return name.rpartition(":")[2] if self._drops_namespaces else name

    def _end_text(self, *_: str) -> None:
        if self._pieces and self._depth:
            self._record.append("".join(self._pieces))
        self._pieces.clear()

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        self._end_text()
        if self._depth or self._tag in (None, self._local(name)):
            kept = () if self._drops_attributes else attributes.items()
            fields = {self._prefix + self._local(key): value for key, value in kept}
            self._record.append(Start(self._local(name), fields, (name, attributes)))
            self._depth += 1

    def _end(self, name: str) -> None:
        self._end_text()
        if self._depth:
            self._record.append(None)
            self._depth -= 1
            if not self._depth:
                self.found.append(self._record)
                self._record = []


def _refuse_entity(name: str, *_: Any) -> None:
    raise NotSupportedError("XML that declares entities", f"It declares {name}.")


def _report_entity(name: str, *_: Any) -> None:
    raise expat.ExpatError(f"undefined entity {name}")


def records_in(pieces: Iterable[str], dialect: Dialect, tag: str | None) -> Iterator[Record | expat.ExpatError]:
    """They end at the first fault, which comes last."""
    finder = _Finder(dialect, tag)
    try:
        for piece in pieces:
            finder.parser.Parse(piece)
            yield from finder.found
            finder.found.clear()
        finder.parser.Parse("", True)
        yield from finder.found
    except expat.ExpatError as error:
        yield from finder.found
        yield error


def record_of(text: str, dialect: Dialect) -> Record | expat.ExpatError:
    return next(records_in([text], dialect, None))


def is_blank(text: str) -> bool:
    return not text.strip(" \t\r\n")
