"""What we use of sqlglot, always as Python: the classes that `sqlglot[c]` compiles cannot be subclassed."""

import builtins
import importlib
import importlib.machinery
import importlib.util
import logging
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

__all__ = ["Generator", "ParseError", "Spark", "SparkParser", "SqlglotError", "Token", "TokenType", "exp"]

PRIVATE_NAME = "_pyspk_sqlglot"


def _import(name: str, *args: Any, **kwargs: Any) -> ModuleType:
    """The `import` statement, as the modules of the private copy see it."""
    package, dot, rest = name.partition(".")
    return builtins.__import__(PRIVATE_NAME + dot + rest if package == "sqlglot" else name, *args, **kwargs)


class _PrivateLoader(importlib.machinery.SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = {**vars(builtins), "__import__": _import}
        super().exec_module(module)


class _PrivateFinder:
    """Finds the sources that lie beside the compiled modules. A program's own `import sqlglot` gets the compiled."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        package, *parts = name.split(".")
        if package != PRIVATE_NAME:
            return None
        stem = self._folder.joinpath(*parts)
        source = str(stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py"))
        return importlib.util.spec_from_file_location(name, source, loader=_PrivateLoader(name, source))


def _python_package() -> str:
    installed = importlib.util.find_spec("sqlglot")
    if installed is None or installed.origin is None:
        raise ModuleNotFoundError("SQL text needs the package sqlglot", name="sqlglot")
    folder = Path(installed.origin).parent
    if not any((folder / f"parser{suffix}").exists() for suffix in importlib.machinery.EXTENSION_SUFFIXES):
        return "sqlglot"
    sys.meta_path.insert(0, _PrivateFinder(folder))
    return PRIVATE_NAME


logging.getLogger("sqlglot").addHandler(logging.NullHandler())

if TYPE_CHECKING:
    from sqlglot import Generator, ParseError, Token, TokenType, exp
    from sqlglot.dialects.spark import Spark
    from sqlglot.errors import SqlglotError
    from sqlglot.parsers.spark import SparkParser
else:
    _package = importlib.import_module(_python_package())
    ParseError, Token, TokenType, exp = _package.ParseError, _package.Token, _package.TokenType, _package.exp
    Generator, SqlglotError = _package.Generator, _package.errors.SqlglotError
    Spark = importlib.import_module(".dialects.spark", _package.__name__).Spark
    SparkParser = importlib.import_module(".parsers.spark", _package.__name__).SparkParser
