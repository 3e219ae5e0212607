"""These run through `ci/servers`."""

from tests.servers.conftest import daemons, endpoint, hdfs, hosts, yarn  # noqa: F401
