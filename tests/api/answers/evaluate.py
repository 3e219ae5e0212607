"""Evaluates a file of cases: one Python expression a line, set-up after `!` (⏎ is a line break), comments after `#`.

To record PySpark's answers beside the cases: `spark-submit --master 'local[2]' evaluate.py CASES.txt`.
"""

import json
import re
import sys
import tempfile
from pathlib import Path


def answers(cases, sc, folder):
    names, found = {"__name__": "__main__", "sc": sc, "here": folder}, {}
    for line in cases.read_text(encoding="utf-8").splitlines():
        if line.startswith("!"):
            exec(line[1:].replace("⏎", "\n"), names)
        elif not line.startswith("#"):
            try:
                found[line] = re.sub(r"np\.\w+\(([^()]*)\)", r"\1", repr(eval(line, names)))
            except (AttributeError, NameError):
                raise
            except Exception:
                found[line] = "raises"
    return found


if __name__ == "__main__":
    from pyspark import SparkContext

    with SparkContext() as context, tempfile.TemporaryDirectory() as scratch:
        context.setLogLevel("OFF")
        recorded = answers(Path(sys.argv[1]), context, Path(scratch))
    Path(sys.argv[1]).with_suffix(".json").write_text(
        json.dumps(recorded, indent=0, ensure_ascii=False) + "\n", "utf-8"
    )
