"""HDFS and YARN from Hadoop's own JARs. The masters run on the gateway."""

import os
import shutil
import subprocess

import requests

from .network import GATEWAY, Daemons, installed

JAVA = ["java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Djava.net.preferIPv4Stack=true"]
JAVA += ["--add-opens", "java.base/java.lang=ALL-UNNAMED"]
NAME_NODE = "hdfs.server.namenode.NameNode"
SERVICE, NAME_NODES = "lake", {"first": (8020, 9870), "second": (8021, 9880)}
MANAGER = f"http://{GATEWAY}:8088/ws/v1/cluster"
BLOCK_BYTES = 4 << 20


class Hadoop(Daemons):
    def __init__(self, folder, settings=None):
        """`settings` has more of them, by the file."""
        super().__init__(folder)
        self.conf, self.class_path = folder / "conf", f"{folder}/conf:{installed('hadoop')}/*"
        for name, own in self._settings().items():
            self.configure(name, own | (settings or {}).get(name, {}))
        (command := folder / "bin/hadoop").parent.mkdir()
        command.write_text(f"#!/bin/sh\n[ $1 = classpath ] && echo '{self.class_path}'\n")
        command.chmod(0o755)
        self.env = {"HADOOP_CONF_DIR": str(self.conf), "PATH": f"{command.parent}:{os.environ['PATH']}"}

    def _settings(self):
        hdfs = {
            "dfs.nameservices": SERVICE,
            f"dfs.ha.namenodes.{SERVICE}": ",".join(NAME_NODES),
            f"dfs.client.failover.proxy.provider.{SERVICE}": (
                "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider"
            ),
            "dfs.namenode.shared.edits.dir": f"file://{self.folder}/edits",
            "dfs.blocksize": BLOCK_BYTES,
            "dfs.replication": 2,
            "dfs.heartbeat.interval": 1,
            "dfs.namenode.safemode.extension": 0,
            "dfs.namenode.redundancy.considerLoad": "false",
        }
        for name, (rpc, web) in NAME_NODES.items():
            hdfs[f"dfs.namenode.rpc-address.{SERVICE}.{name}"] = f"{GATEWAY}:{rpc}"
            hdfs[f"dfs.namenode.http-address.{SERVICE}.{name}"] = f"{GATEWAY}:{web}"
        yarn = {
            "yarn.resourcemanager.hostname": GATEWAY,
            "yarn.application.classpath": self.class_path.replace(":", ","),
            "yarn.scheduler.minimum-allocation-mb": 128,
            "yarn.nodemanager.resource.memory-mb": 8192,
            "yarn.nodemanager.vmem-check-enabled": "false",
            "yarn.nodemanager.disk-health-checker.enable": "false",
            "yarn.nodemanager.container-monitor.interval-ms": 300,
        }
        queues = {"root.queues": "default,nightly", "root.default.capacity": 80, "root.nightly.capacity": 20}
        queues |= {"maximum-am-resource-percent": 0.5, "root.nightly.user-limit-factor": 5}
        return {
            "core-site": {"fs.defaultFS": f"hdfs://{SERVICE}"},
            "hdfs-site": hdfs,
            "yarn-site": yarn,
            "capacity-scheduler": {f"yarn.scheduler.capacity.{key}": value for key, value in queues.items()},
        }

    def configure(self, name, settings):
        self.conf.mkdir(exist_ok=True)
        entries = (f"<property><name>{key}</name><value>{value}</value></property>" for key, value in settings.items())
        (self.conf / f"{name}.xml").write_text("\n".join(["<configuration>", *entries, "</configuration>"]))

    def _java(self, main, *arguments):
        return [
            *JAVA,
            f"-Dhadoop.log.dir={self.folder}",
            "-cp",
            self.class_path,
            f"org.apache.hadoop.{main}",
            *arguments,
        ]

    def run(self, main, *arguments):
        done = subprocess.run(self._java(main, *arguments), env=os.environ | self.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-3000:]
        return done.stdout

    def fs(self, *arguments):
        return self.run("fs.FsShell", *arguments)

    def _daemon(self, name, main, *arguments, host=GATEWAY):
        self.start(name, self._java(main, f"-Dhadoop.tmp.dir={self.folder}/{name}", *arguments), host, self.env)

    # HDFS

    def start_hdfs(self, hosts):
        first, second = NAME_NODES
        (self.folder / "edits").mkdir()
        self.run(
            NAME_NODE, f"-Dhadoop.tmp.dir={self.folder}/{first}", f"-Ddfs.ha.namenode.id={first}", "-format", "-force"
        )
        shutil.copytree(self.folder / first, self.folder / second)
        for name in NAME_NODES:
            self.start_name_node(name)
        for host in hosts:
            self._daemon(f"data-{host}", "hdfs.server.datanode.DataNode", host=host)
        self._data_hosts = hosts
        for name in NAME_NODES:
            self._wait_for(name)
        self.activate(first)

    def _wait_for(self, name):
        self.wait_until(lambda: self.log(name).count("Processing first storage report") >= len(self._data_hosts))

    def start_name_node(self, name):
        (self.folder / f"{name}.log").unlink(missing_ok=True)
        self._daemon(name, NAME_NODE, f"-Ddfs.ha.namenode.id={name}")

    def activate(self, name):
        self.run("hdfs.tools.DFSHAAdmin", "-transitionToActive", "--forceactive", name)
        self.active = name

    def fail_over(self):
        """The active name node is killed, and comes back as the standby."""
        self.kill(lost := self.active)
        self.activate(next(name for name in NAME_NODES if name != lost))
        self.start_name_node(lost)
        self._wait_for(lost)

    # YARN

    def start_yarn(self, hosts):
        self._daemon("manager", "yarn.server.resourcemanager.ResourceManager")
        for host in hosts:
            folders = (f"-Dyarn.nodemanager.{kind}-dirs={self.folder}/{kind}-{host}" for kind in ("local", "log"))
            self._daemon(f"node-{host}", "yarn.server.nodemanager.NodeManager", *folders, host=host)
        self.wait_until(lambda: self.ask("metrics")["clusterMetrics"]["activeNodes"] == len(hosts))

    def ask(self, path):
        return requests.get(f"{MANAGER}/{path}", timeout=30).json()

    def application(self, name):
        return self.ask(f"apps/{name}")["app"]

    def outcome(self, name):
        self.wait_until(lambda: self.application(name)["state"] in ("FINISHED", "FAILED", "KILLED"))
        return self.application(name)["finalStatus"]

    def container_logs(self, name, stream):
        return "".join(path.read_text() for path in self.folder.glob(f"log-*/{name}/*/{stream}"))
