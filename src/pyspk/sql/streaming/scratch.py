"""A query's own folders on the driver's disk."""

from contextlib import ExitStack, closing

from pyspk.backends.local.node import make_scratch
from pyspk.sql.session.state import SessionState


def scratch_folder(session: SessionState, cleanup: ExitStack) -> str:
    """It goes when the query ends, which may be after its context. If the driver is killed, the next one removes it."""
    owner = make_scratch(dict(session.spark.getConf().getAll()), None, 0)
    return cleanup.enter_context(closing(owner)).scratch.disk
