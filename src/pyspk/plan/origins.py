"""Where a user's function was written."""

import functools
from types import FunctionType, MethodType

from pyspk.runtime.failures import is_ours

Origin = tuple[str, str, int]  # a name, a file and a line


def origin_of(function: object, wrappers: int = 2) -> Origin | None:
    """Of the function, or of the user's one that ours wraps. Built-in ones have none."""
    if isinstance(function, MethodType):
        function = function.__func__
    if isinstance(function, FunctionType):
        code = function.__code__
        if not is_ours(code.co_filename):
            return code.co_name, code.co_filename, code.co_firstlineno
        wrapped = _captured(function)
    elif isinstance(function, functools.partial):
        wrapped = [function.func, *function.args]
    else:
        return None
    for inner in wrapped if wrappers else ():
        if origin := origin_of(inner, wrappers - 1):
            return origin
    return None


def _captured(function: FunctionType) -> list[object]:
    try:
        return [cell.cell_contents for cell in function.__closure__ or ()]
    except ValueError:  # a variable that was never assigned
        return []
