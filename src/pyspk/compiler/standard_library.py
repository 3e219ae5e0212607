"""The pure functions of the standard library beyond the built-in ones.

Most have no kernel. Such a function alone is called for each row, and the code around it stays in columns.
"""

import datetime as dt
import decimal
import functools
import re
import sysconfig
from collections.abc import Mapping, Sequence
from types import FunctionType
from typing import Any

from pyspk._native.kernels import times
from pyspk._native.kernels.state import add_self_contained
from pyspk.compiler.emitter import Emitter, Value
from pyspk.compiler.program import Operation
from pyspk.compiler.records import name_in

VALUE_CLASSES = (dt.date, dt.datetime, dt.timedelta, dt.timezone, decimal.Decimal)
VALUE_METHODS = (
    *("date", "isoformat", "isoweekday", "strftime", "timestamp", "toordinal", "total_seconds", "weekday"),
    *("quantize", "is_nan"),
)
MODULES = {"base64", "datetime", "decimal", "hashlib", "json", "math", "re", "string", "unicodedata", "zlib"}
DIGESTS = {f"_hashlib.openssl_{name}" for name in ("md5", "sha1", "sha224", "sha256", "sha384", "sha512")}
FUNCTIONS = {
    *(f"datetime.{name}" for name in ("date", "datetime", "timedelta", "date.fromisoformat", "date.fromordinal")),
    *(f"datetime.datetime.{name}" for name in ("strptime", "fromisoformat", "fromtimestamp")),
    *("decimal.Decimal", "json.loads", "json.dumps", "zlib.crc32", "zlib.adler32"),
    *("unicodedata.normalize", "unicodedata.category", "unicodedata.combining"),
    *(f"base64.{name}" for name in ("b64encode", "b64decode", "urlsafe_b64encode", "urlsafe_b64decode")),
    *(f"urllib.parse.{name}" for name in ("quote", "quote_plus", "unquote", "unquote_plus")),
}

add_self_contained(*VALUE_CLASSES)


class Digest(Value):
    description = "a hash other than for its digest"

    def __init__(self, constructor: Any, data: Value) -> None:
        self.constructor, self.data = constructor, data


def full_name(function: Any) -> str:
    """Empty for a function that only claims to be the library's, as one that wraps it does."""
    if type(function) is FunctionType and not function.__code__.co_filename.startswith(_library_folder()):
        return ""
    owner = getattr(function, "__self__", None)
    module = getattr(owner if isinstance(owner, type) else function, "__module__", None)
    return f"{module}.{getattr(function, '__qualname__', '')}"


@functools.cache
def _library_folder() -> str:
    return sysconfig.get_path("stdlib")


def call_function(
    emitter: Emitter, function: Any, arguments: Sequence[Value], keywords: Mapping[str, Value]
) -> Value | None:
    name = full_name(function)
    if name in DIGESTS and len(arguments) == 1 and not keywords:
        return Digest(function, arguments[0])
    if name not in FUNCTIONS:
        return None
    if name == "datetime.datetime.strptime" and len(arguments) == 2 and (format := name_in(arguments[1])):
        parse = Operation(name, lambda text: function(text, format), _parsing_kernel(format), format)
        return emitter.apply(parse, arguments[0])
    if name == "json.loads" and len(arguments) == 1 and not keywords:
        return emitter.apply(Operation(name, _quick_loads(function), is_fresh=True), *arguments)
    operation = Operation(name, function, is_fresh=name == "json.loads").with_keywords(len(arguments), tuple(keywords))
    return emitter.apply(operation, *arguments, *keywords.values())


def call_digest_method(emitter: Emitter, digest: Digest, name: str) -> Value | None:
    constructor = digest.constructor
    ways = {"hexdigest": lambda data: constructor(data).hexdigest(), "digest": lambda data: constructor(data).digest()}
    return emitter.apply(Operation(name, ways[name], None, constructor), digest.data) if name in ways else None


def _parsing_kernel(format: str) -> Any:
    import calendar

    letters = re.findall("%(.?)", format, re.DOTALL)
    fields = {letter.replace("y", "Y").replace("b", "m") for letter in letters}
    # Python warns of a day without a year.
    if not format.isascii() or not {*letters} <= {*times.DIRECTIVES} or len(fields) < len(letters) or "Y" not in fields:
        return None
    return functools.partial(times.parse, format.encode(), "".join(calendar.month_abbr).encode())


def _quick_loads(loads: Any) -> Any:
    """Most of the time of `json.loads` for a short text goes into the Python code around its scanner."""
    import json

    decoder: Any = json.JSONDecoder()
    scan = decoder.scan_once

    def quick(text: Any) -> Any:
        if type(text) is str and text[:1] == "{":
            value, end = scan(text, 0)
            if end == len(text):
                return value
        return loads(text)

    return quick
