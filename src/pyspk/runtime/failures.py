"""Carries a task's exception to the driver, and tells it there in the user's terms."""

import contextlib
import functools
import os
import pickle
import traceback

from pyspk._native.pickling import dump_whole
from pyspk.errors import StoreOutageError
from pyspk.runtime.messages import Failure, Raised

PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
MAX_CHAIN = 8
MAX_PICKLE_BYTES = 1 << 20
WRAPPERS = (contextlib.__file__, functools.__file__)  # whose frames lie between ours


def is_ours(filename: str) -> bool:
    return filename.startswith(PACKAGE) or "pyspk/_native/" in filename or filename in WRAPPERS


def capture(error: BaseException) -> Failure:
    chain: list[Raised] = []
    link: BaseException | None = error
    while link is not None and len(chain) < MAX_CHAIN:
        frames = [(f.f_code.co_filename, line, f.f_code.co_name) for f, line in traceback.walk_tb(link.__traceback__)]
        headline = "".join(traceback.format_exception_only(link)).strip()
        chain.append(Raised(headline, tuple(frame for frame in frames if not is_ours(frame[0]))))
        link = link.__cause__ or (None if link.__suppress_context__ else link.__context__)
    pickled = b""
    with contextlib.suppress(Exception):
        pickled = dump_whole(error)
    return Failure(
        tuple(chain), pickled if 0 < len(pickled) <= MAX_PICKLE_BYTES else None, isinstance(error, StoreOutageError)
    )


def describe(failure: Failure) -> str:
    """Each exception and then its frames. Source lines are read here, where a notebook's cells are known."""
    return "\nCaused by ".join(
        "".join([f"{raised.headline}\n", *traceback.format_list([(*frame, None) for frame in raised.frames])]).rstrip()
        for raised in failure.chain
    )


def rebuild(failure: Failure) -> BaseException | None:
    """The exception itself, if it survives pickling."""
    with contextlib.suppress(Exception):
        error = pickle.loads(failure.pickled or b"")
        if isinstance(error, BaseException):
            return error
    return None
