"""Evaluates a file of cases: one Python expression a line, set-up after `!` (⏎ is a line break), comments after `#`.

A `prelude.py` beside the file runs first. To record PySpark's answers beside the cases:
`spark-submit --master 'local[2]' evaluate.py [--new] CASES.txt…`. With `--new`, recorded cases are not run again.
"""

import json
import re
import sys
import tempfile
from pathlib import Path


def answers(cases, sc, folder, known=None):
    names, found = {"__name__": "__main__", "sc": sc, "here": folder}, {}
    if (prelude := cases.with_name("prelude.py")).exists():
        exec(compile(prelude.read_text("utf-8"), prelude, "exec"), names)
    for line in filter(None, cases.read_text(encoding="utf-8").split("\n")):
        if line.startswith("!"):
            exec(line[1:].replace("⏎", "\n"), names)
        elif known and line in known:
            found[line] = known[line]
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

    with SparkContext() as context:
        context.setLogLevel("OFF")
        for cases in (Path(argument) for argument in sys.argv[1:] if argument != "--new"):
            record = cases.with_suffix(".json")
            known = json.loads(record.read_text("utf-8")) if "--new" in sys.argv and record.exists() else None
            with tempfile.TemporaryDirectory() as scratch:
                recorded = answers(cases, context, Path(scratch), known)
            record.write_text(json.dumps(recorded, indent=0, ensure_ascii=False) + "\n", "utf-8")
