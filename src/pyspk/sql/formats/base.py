"""What a file format provides. Listing, partition columns, splitting and committing are the same for all."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import IO, Any, ClassVar, Protocol

from pyspk.errors import AnalysisException, IllegalArgumentException, NotSupportedError
from pyspk.files.codecs import Codec, codec_of_file, codec_of_name
from pyspk.files.paths import File
from pyspk.files.splits import Split
from pyspk.sql import types as t
from pyspk.sql.expressions import Expr
from pyspk.sql.library.casts import Mode
from pyspk.sql.library.registry import Binder

Write = Callable[[Any], None]  # takes one batch


class Options:
    """A reader's, writer's or function's options. Their names ignore case."""

    def __init__(self, given: Mapping[str, str]) -> None:
        self.given = {key.lower(): value for key, value in given.items()}

    def get(self, *names: str) -> str | None:
        """The first of these that is set."""
        return next((self.given[name.lower()] for name in names if name.lower() in self.given), None)

    def text(self, name: str, default: str) -> str:
        return self.given.get(name.lower(), default)

    def flag(self, name: str, default: bool = False) -> bool:
        value = self.text(name, str(default)).lower()
        if value not in ("true", "false"):
            raise IllegalArgumentException(f"the option {name} is true or false, not {self.get(name)!r}")
        return value == "true"

    def number(self, name: str, default: float) -> float:
        try:
            return float(self.text(name, str(default)))
        except ValueError:
            raise IllegalArgumentException(f"the option {name} is a number, not {self.get(name)!r}") from None


class Survey(Protocol):
    def __call__(self, look: Callable[[IO[bytes], Split], Any]) -> list[Any]:
        """What `look` gives for each split of the input, in order. It runs in executors unless the input is small."""


class Format:
    """It is pickled for tasks. `settings` are the session's."""

    name: ClassVar[str]
    is_text: ClassVar[bool] = True  # and so compressed as a whole, if at all

    def __init__(self, options: Options, mode: Mode, settings: Mapping[str, str]) -> None:
        self.options, self.settings = options, settings
        self.mode = mode._replace(zone=options.text("timeZone", mode.zone))

    def holds(self, data_type: t.DataType) -> bool:
        """Whether a column can have this type."""
        return True

    def check(self, schema: t.StructType) -> None:
        for field in schema:
            if not self.holds(field.dataType):
                raise AnalysisException(
                    f"[UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE] {self.name} cannot hold the column `{field.name}`, "
                    f"which is {t.sql_name(field.dataType)}."
                )

    # Reading

    def is_splittable(self, file: File) -> bool:
        return not (self.is_text and (codec_of_file(file.url) or self.options.flag("multiLine")))

    def infer(self, files: Sequence[File], survey: Survey) -> t.StructType | None:
        """The schema of these files, or None if they do not tell."""
        raise NotImplementedError

    def read(self, file: IO[bytes], split: Split, schema: t.StructType, wanted: Sequence[int]) -> Iterator[Any]:
        """Batches of the wanted columns of a split. The file is at its start, and unpacked if it is text."""
        raise NotImplementedError

    def infer_from_lines(self, survey: Callable[[Callable[[Iterator[Any]], Any]], list[Any]]) -> t.StructType:
        """For an RDD of text. `survey(look)` gives what `look` does for each partition's Arrow arrays of strings."""
        raise NotSupportedError(f"reading {self.name} from an RDD")

    def read_lines(self, lines: Iterator[Any], schema: t.StructType) -> Iterator[Any]:
        """Batches from one partition's Arrow arrays of strings."""
        raise NotSupportedError(f"reading {self.name} from an RDD")

    # Writing

    @property
    def codec(self) -> Codec | None:
        """What a file is packed with as it is written."""
        return codec_of_name(self.options.get("compression", "codec") or "none") if self.is_text else None

    @property
    def ending(self) -> str:
        return f".{self.name}{self.codec.ending if self.codec else ''}"

    def to_write(self, binder: Binder, columns: Sequence[Expr]) -> Sequence[Expr]:
        """What the query computes for the writer, such as each column as text."""
        return columns

    def writer(self, file: IO[bytes], schema: t.StructType) -> contextlib.AbstractContextManager[Write]:
        """Takes batches of what `to_write` gave. `schema` is that of the frame's own columns."""
        raise NotSupportedError(f"writing {self.name}")
