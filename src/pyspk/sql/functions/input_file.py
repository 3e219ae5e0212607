"""The functions that tell which file a row was read from."""

import functools

from pyspk.sql import types as t
from pyspk.sql.functions.casts import field_of
from pyspk.sql.functions.registry import Binder, function
from pyspk.sql.logical.builders import call, typed_literal
from pyspk.sql.logical.expressions import Expr, FileMetadata


def _url(metadata: Expr) -> Expr:
    """Unlike the metadata's, it has an empty host."""
    return call("regexp_replace({0}, '^file:/', 'file:///')", t.STRING, field_of(metadata, 0))


_START, _LENGTH = (functools.partial(field_of, index=index) for index in (3, 4))


@function("input_file_name")
def input_file_name(b: Binder) -> Expr:
    return FileMetadata(t.STRING, False, (typed_literal("", t.STRING),), extract=_url)


@function("input_file_block_start")
def input_file_block_start(b: Binder) -> Expr:
    return FileMetadata(t.LONG, False, (typed_literal(-1, t.LONG),), extract=_START)


@function("input_file_block_length")
def input_file_block_length(b: Binder) -> Expr:
    return FileMetadata(t.LONG, False, (typed_literal(-1, t.LONG),), extract=_LENGTH)
