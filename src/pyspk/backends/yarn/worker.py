"""What runs in a container for tasks."""

import asyncio
import os

from pyspk.files.stores.users import KEYTAB_COPY

CREDENTIALS_NAME = "__pyspk__.pem"
PLACE = "PYSPK_WORKER"  # a variable with the master's address, the cores and the bytes of memory


def main() -> None:
    from pyspk.backends.dask import credentials, standalone

    master, cores, memory_bytes = os.environ[PLACE].split()
    scratch = os.environ["SPARK_LOCAL_DIRS"] = os.path.abspath("tmp")  # YARN clears it, whatever ends the container
    os.makedirs(scratch, exist_ok=True)
    if os.path.exists(KEYTAB_COPY):  # the tokens would be preferred, and they run out
        os.environ.pop("HADOOP_TOKEN_FILE_LOCATION", None)
    standalone.quieten()
    security, name = credentials.security(os.path.abspath(CREDENTIALS_NAME)), os.environ["CONTAINER_ID"]
    asyncio.run(standalone.run_worker(master, security, None, 0, int(cores), int(memory_bytes), scratch, name))
