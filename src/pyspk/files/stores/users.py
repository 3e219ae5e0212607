"""Who the user is to Hadoop."""

import functools
import getpass
import os
import re
import subprocess
from collections.abc import Mapping

from pyspk import settings

# What `--principal` and `--keytab` set, among the settings that travel to tasks
PRINCIPAL, KEYTAB = "hadoop.pyspk.kerberos.principal", "hadoop.pyspk.kerberos.keytab"
KEYTAB_COPY = "__pyspk__.keytab"


def kerberos_login(spark: Mapping[str, str]) -> dict[str, str]:
    principal, keytab = settings.PRINCIPAL.of(spark), settings.KEYTAB.of(spark).removeprefix("local:")
    if keytab and not (principal and os.path.isfile(keytab)):
        raise ValueError(f"the keytab {keytab} has to be a file here, and to come with {settings.PRINCIPAL.key}")
    return {PRINCIPAL: principal, KEYTAB: os.path.abspath(keytab)} if keytab else {}


def keytab_here(conf: Mapping[str, str]) -> str | None:
    """YARN's containers have a copy of the driver's."""
    return os.path.abspath(KEYTAB_COPY) if KEYTAB in conf and os.path.exists(KEYTAB_COPY) else conf.get(KEYTAB)


def is_secure(conf: Mapping[str, str]) -> bool:
    return conf.get("hadoop.security.authentication", "").strip().lower() == "kerberos"


def hadoop_user(conf: Mapping[str, str]) -> str:
    if is_secure(conf) and (principal := conf.get(PRINCIPAL) or _ticket_holder()):
        return re.split("[/@]", principal)[0]
    return os.environ.get("HADOOP_USER_NAME") or getpass.getuser()


@functools.cache
def _ticket_holder() -> str | None:
    try:
        listed = subprocess.run(["klist"], capture_output=True, text=True).stdout
    except FileNotFoundError:
        return None
    return found[1] if (found := re.search(r"(?i)principal: (\S+)", listed)) else None
