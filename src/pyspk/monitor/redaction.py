"""Makes notices fit to be shown and stored: secrets hidden, and failures as text."""

import getpass
import os
import platform
import re
from collections.abc import Mapping

import pyspk
from pyspk import settings
from pyspk.monitor.recorder import QUERY_ID
from pyspk.monitor.status import JOB_DESCRIPTION, JOB_GROUP, JOB_TAGS
from pyspk.runtime import events, failures
from pyspk.settings.secrets import HIDDEN

SECRETS = re.compile(r"(?i)secret|passw(or)?d|token|credential|(access|account|private|api|encryption)[._-]?key")
PASSWORD_IN_URL = re.compile(r"(://[^\s/:@]*:)\S{1,256}(?=@)")  # it may hold slashes, as keys of S3 do
PASSWORD_IN_QUERY = re.compile(r"(?i)([?&;](?:password|pwd|sig|[\w-]{0,20}(?:secret|token|signature))=)[^\s&;'\"]+")
SHOWN_PROPERTIES = (JOB_DESCRIPTION, JOB_GROUP, JOB_TAGS, QUERY_ID)  # a user's own may hold anything
MAX_ERROR_CHARACTERS = 20_000
# Numbers that the history reads back, whatever the pattern matches
LIMITS = (settings.RETAINED_JOBS, settings.RETAINED_STAGES, settings.RETAINED_TASKS, settings.RETAINED_QUERIES)


def without_passwords(text: str) -> str:
    return PASSWORD_IN_QUERY.sub(rf"\1{HIDDEN}", PASSWORD_IN_URL.sub(rf"\1{HIDDEN}", text))


def application_started(conf: Mapping[str, str], executor_bytes: int | None) -> events.ApplicationStarted:
    secrets = settings.REDACTION.of(conf) or SECRETS
    shown = {
        key: HIDDEN if secrets.search(key) or secrets.search(value) else without_passwords(value)
        for key, value in sorted(conf.items())
    }
    shown.update((each.key, conf[each.key]) for each in LIMITS if each.key in conf)
    name, versions = settings.APP_NAME.of(conf), (pyspk.__version__, platform.python_version())
    return events.ApplicationStarted(conf["spark.app.id"], name, _user(), *versions, shown, executor_bytes)


def _user() -> str:
    try:
        return os.environ.get("SPARK_USER") or getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return str(os.getuid())


def presentable(notice: events.ListenerEvent) -> events.ListenerEvent:
    if isinstance(notice, (events.TaskEnded, events.JobEnded)):
        if notice.error or notice.failure:
            story = failures.describe(notice.failure)[:MAX_ERROR_CHARACTERS] if notice.failure else ""
            return notice._replace(error=without_passwords(f"{story}\n{notice.error}".strip()), failure=None)
    elif isinstance(notice, events.JobStarted):
        if given := notice.properties:
            shown = {key: without_passwords(str(given[key])) for key in SHOWN_PROPERTIES if key in given}
            return notice._replace(properties=shown)
    elif isinstance(notice, events.QueryPlanned):
        return notice._replace(
            optimized=without_passwords(notice.optimized), physical=without_passwords(notice.physical)
        )
    elif isinstance(notice, events.QueryEnded) and notice.error:
        return notice._replace(error=without_passwords(notice.error))
    return notice
