"""spark-submit's options, which several commands take."""

import json
import os
import sys
from collections.abc import Mapping, Sequence

from pyspk.api import launch

SHIMS = os.path.join(os.path.dirname(__file__), "shims")


def parsed(command: str, arguments: Sequence[str], operands: str = "") -> tuple[dict[str, str], list[str]]:
    """The properties that the options ask for, and the arguments that follow them."""
    try:
        return launch.parse(arguments, f"pyspk {command}", operands)
    except (OSError, ValueError, NotImplementedError) as error:
        sys.exit(f"pyspk {command}: {error}")


def hand_over(properties: Mapping[str, str]) -> None:
    """To the context that this process, or the program that it becomes, will start."""
    os.environ[launch.SUBMITTED] = json.dumps(properties)


def set_import_path(libraries: Sequence[str]) -> None:
    """For a program that is to import these, and to get pyspk for `import pyspark`."""
    paths = (os.path.dirname(path) if path.endswith(".py") else path for path in map(os.path.abspath, libraries))
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [SHIMS, *paths, os.environ.get("PYTHONPATH")]))


def adopt(command: str, arguments: Sequence[str], defaults: Mapping[str, str]) -> None:
    """For a command that takes only options."""
    properties, rest = parsed(command, arguments)
    if rest:
        sys.exit(f"pyspk {command}: {rest[0]} is not an option; `pyspk {command} --help` lists them")
    hand_over({**defaults, **properties})
