"""A Kafka broker that is its own controller."""

import socket
import subprocess

from .network import installed

PROPERTIES = """
process.roles=broker,controller
node.id=1
controller.listener.names=CONTROLLER
controller.quorum.voters=1@127.0.0.1:9093
log.dirs=topics
num.partitions=3
offsets.topic.num.partitions=1
offsets.topic.replication.factor=1
transaction.state.log.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
"""


class Broker:
    def __init__(self, daemons, listeners, formatting=()):
        """`listeners` are more properties, with one listener at port 9092. `formatting` goes to its storage tool."""
        self._daemons, self._java = daemons, ["java", "-Xmx512m", "-cp", f"{installed('kafka')}/*"]
        (daemons.folder / "kafka.properties").write_text(PROPERTIES + listeners)
        setup = ["kafka.tools.StorageTool", "format", "-t", "dGVzdHMtb2YtcHlzcGstMQ", "-c", "kafka.properties"]
        subprocess.run([*self._java, *setup, *formatting], cwd=daemons.folder, check=True, capture_output=True)
        self.start()

    def start(self):
        self._daemons.start("kafka", [*self._java, "kafka.Kafka", "kafka.properties"])
        self._daemons.wait_until(lambda: socket.create_connection(("127.0.0.1", 9092)).close() or True)

    def restart(self):
        self._daemons.kill("kafka")
        self.start()
