"""XPath 1.0 over XML in a text."""

import decimal
import functools
import math
import re
from collections.abc import Callable
from typing import Any
from xml.parsers import expat

from pyspk._native.float_text import java_text
from pyspk.errors import SparkRuntimeException
from pyspk.sql import types as t
from pyspk.sql.functions.registry import Binder, function
from pyspk.sql.logical.builders import in_python, literal
from pyspk.sql.logical.expressions import Expr

TOKEN = re.compile(
    r"""\s*("[^"]*"|'[^']*'|\d+\.?\d*|\.\d+|[^\W\d][\w.-]*(?::(?!:)[\w.*-]+)?(?:\s*\(|\s*::)?|\.\.|//|!=|<=|>=|\S)"""
)
NODE_TESTS = ("text", "node", "comment", "processing-instruction")
BEFORE_OPERAND = {"(", ",", "|", "+", "-", "=", "!=", "<", "<=", ">", ">="}


def _local(name: str) -> str:
    return name.rpartition(":")[2]


@functools.lru_cache(maxsize=1)  # a path may be evaluated twice
def _document(xml: str) -> Any:
    """Spark's parser knows no namespaces, so expat reads without them, and no outside entity either."""
    from lxml import etree

    builder, parser = etree.TreeBuilder(), expat.ParserCreate()

    def start(name: str, attributes: dict[str, str]) -> None:
        kept = {_local(key): value for key, value in attributes.items() if key.partition(":")[0] != "xmlns"}
        builder.start(_local(name), kept)

    parser.StartElementHandler, parser.CharacterDataHandler = start, builder.data
    parser.EndElementHandler = lambda name: builder.end(_local(name))
    parser.CommentHandler = builder.comment
    try:
        parser.Parse(xml, True)
    except (expat.ExpatError, ValueError) as error:
        raise SparkRuntimeException.of("MALFORMED_XML", f"{xml!r:.300} is not XML: {error}") from None
    return builder.close().getroottree()


def _from_document(path: str) -> str:
    """lxml starts a relative path at the root element, and Spark at the document above it."""
    pieces, depth, wants_operand, in_path = [], 0, True, False
    for token in TOKEN.findall(path):
        is_name = token[0].isalpha() or token[0] in "_*"
        is_call = is_name and token[-1] == "(" and token[:-1].strip() not in NODE_TESTS
        is_operator = is_name and not wants_operand and not in_path
        is_step = (is_name and not is_call and not is_operator) or token in ("@", ".", "..")
        pieces.append(("/" if is_step and wants_operand and not depth else "") + token)
        depth += (token == "[") - (token == "]")
        wants_operand = is_operator or is_call or token in BEFORE_OPERAND or token == "["
        in_path = token in ("/", "//", "@") or token.endswith("::")
    return " ".join(pieces)


@functools.lru_cache(maxsize=64)
def _compiled(path: str, conversion: str) -> Any:
    from lxml import etree

    etree.XPath(path)  # alone, so that its brackets cannot pair with the conversion's
    return etree.XPath(f"{conversion}({_from_document(path)})", smart_strings=False, regexp=False)


def _evaluated(xml: str, path: str, conversion: str) -> Any:
    from lxml import etree

    try:
        return _compiled(path, conversion)(_document(xml))
    except (etree.XPathError, ValueError) as error:
        raise SparkRuntimeException.of("INVALID_XPATH", f"{path!r} cannot be evaluated: {error}") from None


def _values(xml: str, path: str) -> list[str | None]:
    """An element has no value of its own."""
    if not isinstance(nodes := _evaluated(xml, path, ""), list):
        raise SparkRuntimeException.of("INVALID_XPATH", f"xpath needs a path to nodes, and {path!r} gives a value")
    return [node if isinstance(node, str) else None if isinstance(node.tag, str) else node.text for node in nodes]


def _string(xml: str, path: str) -> str:
    found = _evaluated(xml, path, "")
    if not isinstance(found, float):
        return str(_evaluated(xml, path, "string"))
    return f"{decimal.Decimal(java_text(found + 0.0)).normalize():f}"


def _boolean(xml: str, path: str) -> bool:
    return bool(_evaluated(xml, path, "boolean"))


def _number(xml: str, path: str) -> float:
    found = _evaluated(xml, path, "")
    if isinstance(found, float | bool):
        return float(found)
    text = _evaluated(xml, path, "string")
    return float(text) if re.fullmatch(r"\s*-?(\d+\.?\d*|\.\d+)\s*", text, re.ASCII) else math.nan


def _whole(bits: int, xml: str, path: str) -> int:
    """Java saturates to an int or a long, and then narrows."""
    number, limit = _number(xml, path), 1 << max(bits, 32) - 1
    whole = 0 if math.isnan(number) else int(min(max(number, -limit), limit - 1))
    return (whole + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def _unless_empty(evaluate: Callable[[str, str], Any], xml: str, path: str) -> Any:
    return evaluate(xml, path) if xml and path else None


def _register(name: str, to: t.DataType, evaluate: Callable[[str, str], Any]) -> None:
    @function(name)
    def xpath(b: Binder, xml: Expr, path: Expr) -> Expr:
        arguments = b.texts(xml, literal(b.constant(path, t.STRING)))
        return in_python(functools.partial(_unless_empty, evaluate), to, *arguments, nullable=True)


def _register_all() -> None:
    _register("xpath", t.ArrayType(t.STRING), _values)
    _register("xpath_string", t.STRING, _string)
    _register("xpath_boolean", t.BOOLEAN, _boolean)
    for name, real in {"double": t.DOUBLE, "number": t.DOUBLE, "float": t.FLOAT}.items():
        _register(f"xpath_{name}", real, _number)
    for name, whole in {"short": t.SHORT, "int": t.INT, "long": t.LONG}.items():
        _register(f"xpath_{name}", whole, functools.partial(_whole, whole._bits))


_register_all()
