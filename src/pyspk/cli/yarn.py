"""`pyspk submit --master yarn --deploy-mode cluster`: at the gateway, and in the driver's container."""

import json
import os
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from pyspk import settings
from pyspk.backends.yarn import application as yarn
from pyspk.backends.yarn import java
from pyspk.backends.yarn.channel import Channel
from pyspk.cli import options
from pyspk.errors import PySparkException
from pyspk.files import hadoop_conf
from pyspk.files.stores.users import KEYTAB_COPY

JOB, JAR, CONF = "__pyspk__.json", "__pyspk__.jar", "__pyspk_conf__"  # in the container's folder
DRIVER_ENV = "spark.yarn.appMasterEnv."
MIN_OVERHEAD = 384 << 20
ENDED = ("FINISHED", "FAILED", "KILLED")


def submit(properties: Mapping[str, str], program: Sequence[str]) -> int:
    """Gives the exit code."""
    conf = {settings.APP_NAME.key: os.path.basename(program[0]), **properties}
    try:
        application = yarn.YarnApplication(conf, submits_driver=True)
        try:
            return _follow(application, _launch(application, program))
        finally:
            application.channel.finish("FAILED")  # which leaves an application alone once it is submitted
    except (PySparkException, ValueError) as error:
        sys.exit(f"pyspk submit: {error}")


def _launch(application: yarn.YarnApplication, program: Sequence[str]) -> str:
    conf = application.conf
    _, staging, class_path = application.channel.expect("created")
    script, libraries = yarn.resource(program[0]), [*map(yarn.resource, settings.PY_FILES.of(conf))]
    files = [path if path.startswith(yarn.WEB) else yarn.resource(path).name for path in settings.FILES.of(conf)]
    there = {settings.PY_FILES.key: ",".join(each.name for each in libraries), settings.FILES.key: ",".join(files)}
    there |= {settings.KEYTAB.key: KEYTAB_COPY} if settings.KEYTAB.of(conf) else {}
    job = {"properties": {**conf, **there}, "program": [script.name, *program[1:]], "staging": staging}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, JOB).write_text(json.dumps(job | {"resources": application.stage(application.resources)}))
        with zipfile.ZipFile(Path(folder, "conf.zip"), "w") as archive:
            found = {path.name: path for each in hadoop_conf.conf_folders()[::-1] for path in Path(each).glob("*.xml")}
            for name, path in found.items():
                if os.access(path, os.R_OK):
                    archive.write(path, name)
        ours = [yarn.resource(f"{folder}/{JOB}"), yarn.resource(f"{application.jar}#{JAR}")]
        application.stage([script, *libraries, *ours, yarn.resource(f"{folder}/conf.zip#{CONF}", "ARCHIVE")])
    memory = settings.DRIVER_MEMORY.of(conf)
    mebibytes = (memory + (settings.DRIVER_OVERHEAD.of(conf) or max(MIN_OVERHEAD, memory // 10))) >> 20
    own = {
        "CLASSPATH": "<CPS>".join([JAR, CONF, class_path]),
        "PYSPARK_PYTHON": yarn.python_of(conf, DRIVER_ENV),
    }
    application.prescribe(DRIVER_ENV, mebibytes, settings.DRIVER_CORES.of(conf), run_driver, own)
    application.submit()
    [name] = application.channel.expect("submitted")
    print(f"Submitted application {name}", file=sys.stderr, flush=True)
    return name


def _follow(application: yarn.YarnApplication, name: str) -> int:
    last = None
    while last not in ENDED:
        state, status, diagnostics = application.channel.expect("state")
        if state != last:
            print(f"Application report for {name} (state: {(last := state)})", file=sys.stderr, flush=True)
        if not settings.YARN_WAITS.of(application.conf) and state not in ENDED:
            return 0
    print(f"final status: {status}\n{diagnostics}".strip(), file=sys.stderr)
    if status != "SUCCEEDED":
        print(f"`yarn logs -applicationId {name}` shows what the driver printed.", file=sys.stderr)
    return int(status != "SUCCEEDED")


def run_driver() -> None:
    """The container's own process. Its children are the application's master and the script."""
    job = json.loads(Path(JOB).read_text())
    conf, name = job["properties"], job["staging"].rpartition("/")[2]
    channel = Channel.start(java.command(os.environ["CLASSPATH"]), outlives_group=False)
    yarn.introduce(channel, conf)
    channel.order("resume", job["staging"])
    channel.expect("registered")
    os.environ["HADOOP_CONF_DIR"] = os.environ["SPARK_CONF_DIR"] = os.path.abspath(CONF)
    os.environ[yarn.INHERITED] = json.dumps([name, channel.descriptors, job["resources"]])
    os.environ["SPARK_LOCAL_DIRS"] = os.path.abspath("tmp")
    if settings.KEYTAB.of(conf):  # the tokens would be preferred, and they run out
        os.environ.pop("HADOOP_TOKEN_FILE_LOCATION", None)
    options.hand_over(conf)
    options.set_import_path(settings.PY_FILES.of(conf))
    code = subprocess.run([sys.executable, *job["program"]], pass_fds=channel.descriptors).returncode
    channel.finish(*(("FAILED", f"The script exited with the status {code}.") if code else ("SUCCEEDED",)))
    sys.exit(code)
