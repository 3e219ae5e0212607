"""`pyspk sql`: runs statements from a prompt, an argument or a file, as spark-sql does."""

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

from pyspk import settings
from pyspk.cli import results, scripts
from pyspk.cli.options import adopt
from pyspk.cli.session import start_session
from pyspk.errors import PySparkException
from pyspk.sql.api.session import SparkSession

FAILURES = (PySparkException, ArithmeticError, OSError, ValueError)


def _assignment(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected KEY=VALUE, not {text!r}")
    return key, value


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "pyspk sql",
        description="Run SQL. Without -e or -f, statements come from a prompt or from standard input.",
        epilog="It also takes the options of `pyspk submit`, such as --master and --conf.",
        allow_abbrev=False,
    )
    source = parser.add_mutually_exclusive_group()
    source.add_argument("-e", dest="text", metavar="SQL", help="run these statements")
    source.add_argument("-f", dest="file", metavar="FILE", help="run this file")
    parser.add_argument("-i", dest="first", metavar="FILE", action="append", default=[], help="run this file first")
    parser.add_argument("--database", metavar="NAME", help="the database to start in")
    parser.add_argument(
        *("-d", "--define", "--hivevar", "--hiveconf"),
        dest="variables",
        metavar="KEY=VALUE",
        type=_assignment,
        action="append",
        default=[],
        help="what ${KEY} stands for",
    )
    parser.add_argument("-S", "--silent", action="store_true", help="print no greeting at the prompt")
    return parser


def main(arguments: Sequence[str]) -> None:
    options, rest = _parser().parse_known_args(arguments)
    adopt("sql", rest, {settings.APP_NAME.key: "pyspk-sql"})
    try:
        _run_all(start_session("sql"), options)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(128 + signal.SIGPIPE)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except FAILURES as error:
        _fail(_one_line(error))


def _run_all(spark: SparkSession, options: argparse.Namespace) -> None:
    for key, value in options.variables:
        spark.conf.set(key, value)
    if options.database:
        spark.catalog.setCurrentDatabase(options.database)
    for path in options.first:
        _run_script(spark, _read(path), path, prints=False)
    if options.text is not None:
        _run_script(spark, options.text, "-e")
    elif options.file is not None:
        _run_script(spark, _read(options.file), options.file)
    elif not sys.stdin.isatty():
        _run_script(spark, scripts.decoded(sys.stdin.buffer.read()), "standard input")
    else:
        if not options.silent:
            print("End each statement with a semicolon. `quit;` or Ctrl-D leaves.", file=sys.stderr)
        _converse(spark)


def _fail(message: str) -> NoReturn:
    sys.exit(f"pyspk sql: {message}")


def _one_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


def _read(path: str) -> str:
    try:
        return scripts.read_text(path)
    except OSError as error:
        _fail(f"cannot read {path}: {error.strerror}")
    except UnicodeDecodeError as error:
        _fail(f"{path} is not UTF-8 text: {error}")


def _run(spark: SparkSession, statement: str, prints: bool = True) -> None:
    if statement.lower() in ("quit", "exit"):
        sys.exit(0)
    frame = spark.sql(statement)
    if prints:
        sys.stdout.writelines(f"{line}\n" for line in results.lines(statement, frame))
        sys.stdout.flush()


def _run_script(spark: SparkSession, script: str, name: str, prints: bool = True) -> None:
    for statement in scripts.statements(script):
        try:
            _run(spark, statement.text, prints)
        except BrokenPipeError:
            raise
        except FAILURES as error:
            _fail(f"{name}, line {statement.line}: {_one_line(error)}")


def _converse(spark: SparkSession) -> None:
    with suppress(ImportError):
        import readline  # noqa: F401 (it gives `input` editing and history)
    pending = ""
    while True:
        prompt = f"pyspk-sql ({spark.catalog.currentDatabase()})> "
        try:
            typed = pending + input("> ".rjust(len(prompt)) if pending else prompt) + "\n"
            pending = _run_ended(spark, typed)
        except EOFError:
            print()
            return
        except KeyboardInterrupt:
            print()
            pending = ""
        except FAILURES as error:
            print(_one_line(error), file=sys.stderr)
            pending = ""


def _run_ended(spark: SparkSession, typed: str) -> str:
    """Gives the start of a statement that has no semicolon yet."""
    for statement in scripts.statements(typed):
        if not statement.is_ended:
            return typed[typed.rindex(statement.text) :]
        _run(spark, statement.text)
    return ""
