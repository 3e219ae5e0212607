"""`pyspk shell`: a Python prompt with `sc` and `spark` ready."""

import code
import sys
from importlib.util import find_spec
from typing import Any

from pyspk.api import launch
from pyspk.cli.session import start_session


def main() -> None:
    spark = start_session("shell")
    names = vars(sys.modules["__main__"])
    names.update(spark=spark, sc=spark.sparkContext, sql=spark.sql)
    web_ui = f"\nThe web UI is at {url}" if (url := spark.sparkContext.uiWebUrl) else ""
    print(
        f"{launch.version_line()}\n`sc` and `spark` are ready, on {spark.sparkContext.master}.{web_ui}", file=sys.stderr
    )
    if sys.stdin.isatty() and find_spec("IPython"):
        import IPython

        IPython.start_ipython(["--no-banner"], user_ns=names)
    else:
        _python_console(names)


def _python_console(names: dict[str, Any]) -> None:
    if not sys.stdin.isatty():
        sys.ps1 = sys.ps2 = ""
    elif hasattr(sys, "__interactivehook__"):
        sys.__interactivehook__()  # history and completion
    code.interact("", local=names, exitmsg="")
