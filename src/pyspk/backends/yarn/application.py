"""An application on YARN: submitting it, and what its containers are given."""

import json
import os
import shlex
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from pyspk import settings
from pyspk.backends.local.node import python_command
from pyspk.backends.yarn import java
from pyspk.backends.yarn.channel import Channel
from pyspk.errors import PathError, PySparkRuntimeError
from pyspk.files import hadoop_conf, paths
from pyspk.files.stores.users import KEYTAB_COPY, hadoop_user, is_secure

INHERITED = "PYSPK_YARN_APPLICATION"  # how a driver's container hands its application to the script
WEB = ("http://", "https://", "ftp://")  # which the driver fetches
DIST_KEYS = {
    "FILE": ("spark.files", "spark.yarn.dist.files"),
    "ARCHIVE": ("spark.archives", "spark.yarn.dist.archives"),
}


class Resource(NamedTuple):
    """A file that YARN puts in each container's working folder, or unpacks there."""

    name: str
    kind: str
    url: str


def resource(path: str, kind: str = "FILE") -> Resource:
    """As in `env.tar.gz#env`, it may be given another name."""
    path, _, alias = path.partition("#")
    url = paths.absolute(path.removeprefix("local:"), os.getcwd())
    if paths.is_local(url) and not os.path.exists(url):
        raise PathError(f"cannot give YARN {url}: there is no such file")
    return Resource(alias or url.rpartition("/")[2], kind, paths.qualified(url))


def users_resources(conf: Mapping[str, str]) -> list[Resource]:
    named = [
        (path, kind) for kind, keys in DIST_KEYS.items() for key in keys for path in settings.names(conf.get(key, ""))
    ]
    found = [resource(path, kind) for path, kind in named if not path.startswith(WEB)]
    return found + [resource(f"{keytab}#{KEYTAB_COPY}") for keytab in [settings.KEYTAB.of(conf)] if keytab]


def python_of(conf: Mapping[str, str], environment_prefix: str) -> str:
    named = settings.WORKER_PYTHON.of(conf) or conf.get(f"{environment_prefix}PYSPARK_PYTHON")
    return named or os.environ.get("PYSPARK_PYTHON") or sys.executable


class YarnApplication:
    """In client mode it submits one, whose master is a child of this process. In cluster mode it finds its own."""

    def __init__(self, conf: Mapping[str, str], submits_driver: bool = False) -> None:
        self.conf, self.hadoop = conf, hadoop_conf.hadoop_settings(conf)
        self.is_inherited = INHERITED in os.environ and not submits_driver
        if self.is_inherited:
            self.id, descriptors, resources = json.loads(os.environ[INHERITED])
            self.channel, self.resources = Channel(*descriptors), [Resource(*each) for each in resources]
            for descriptor in descriptors:
                os.set_inheritable(descriptor, False)
            return
        if not (os.environ.get("HADOOP_CONF_DIR") or os.environ.get("YARN_CONF_DIR")):
            raise PySparkRuntimeError("The master yarn needs HADOOP_CONF_DIR or YARN_CONF_DIR, to find the cluster.")
        if settings.DEPLOY_MODE.of(conf) == "CLUSTER" and not submits_driver:
            raise PySparkRuntimeError("Only `pyspk submit --master yarn` can start a driver in cluster mode.")
        self.resources, self.jar = users_resources(conf), java.master_jar(conf)
        class_path = os.pathsep.join([self.jar, *hadoop_conf.conf_folders(), java.hadoop_class_path()])
        self.channel = Channel.start(java.command(class_path), outlives_group=True)
        introduce(self.channel, conf)
        self.channel.order("create", settings.YARN_STAGING.of(conf))
        if not submits_driver:
            self.submit()

    def submit(self) -> None:
        conf = self.conf
        name, queue, attempts = (
            settings.APP_NAME.of(conf),
            settings.YARN_QUEUE.of(conf),
            settings.YARN_ATTEMPTS.of(conf),
        )
        self.channel.order("submit", name, queue, attempts or 0, *settings.YARN_TAGS.of(conf))

    def stage(self, resources: Sequence[Resource]) -> list[Resource]:
        """For the containers that start from now on. It gives them with their new places."""
        staged = []
        for each in resources:
            self.channel.order("stage", *each)
            staged.append(each._replace(url=self.channel.expect("staged")[1]))
        return staged

    def prescribe(
        self, prefix: str, mebibytes: int, cores: int, main: Callable[[], object], own: Mapping[str, str]
    ) -> None:
        """What containers run. Settings that start with `prefix` are their environment, with `own`."""
        environment = {key.removeprefix(prefix): value for key, value in self.conf.items() if key.startswith(prefix)}
        if not is_secure(self.hadoop):
            environment.setdefault("HADOOP_USER_NAME", hadoop_user(self.hadoop))
        for name, value in {**environment, **own}.items():
            self.channel.order("export", name, value)
        words = shlex.join([python_of(self.conf, prefix), *python_command(main)[1:]])
        # YARN puts the command between double quotes.
        quoted = "".join("\\" * (letter in '\\"$`') + letter for letter in words)
        self.channel.order("run", mebibytes, cores, f"exec {quoted} 1><LOG_DIR>/stdout 2><LOG_DIR>/stderr")


def introduce(channel: Channel, conf: Mapping[str, str]) -> None:
    """Tell a new Java process the settings, and who the user is."""
    for key, value in {
        "yarn.client.application-client-protocol.poll-interval-ms": "20",
        **hadoop_conf.among_sparks(conf),
    }.items():
        channel.order("set", key, value)
    if keytab := settings.KEYTAB.of(conf):
        channel.order("login", settings.PRINCIPAL.of(conf), os.path.abspath(keytab.removeprefix("local:")))
    for url in settings.SECURE_FILE_SYSTEMS.of(conf):
        channel.order("secure", url)
