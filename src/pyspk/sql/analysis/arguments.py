"""Puts the named arguments of a function of the library in their places."""

from collections.abc import Sequence

from pyspk.errors import AnalysisException
from pyspk.sql.functions.registry import Entry
from pyspk.sql.logical import syntax
from pyspk.sql.logical.builders import literal

GENERATOR_NAMES = {"explode": "collection", "posexplode": "collection", "inline": "input"}  # of their one argument


def by_position(entry: Entry, nodes: Sequence[syntax.Node]) -> list[syntax.Node]:
    args, keywords = syntax.split_keywords(nodes)
    count = len(args) - len(keywords)
    placed, named = args[:count], {name.lower(): arg for name, arg in zip(keywords, args[count:])}
    for parameter in entry.parameters[count:]:
        name = GENERATOR_NAMES.get(entry.name.removesuffix("_outer")) or parameter.name.rstrip("_").lower()
        if not named or (name not in named and parameter.default is parameter.empty):
            break
        placed.append(named.pop(name) if name in named else syntax.Resolved(literal(parameter.default)))
    if named:
        raise AnalysisException.of(
            "UNRECOGNIZED_PARAMETER_NAME", f"`{entry.name}` cannot take {', '.join(named)} here."
        )
    return placed
