"""Evaluates a file of cases: one Python expression a line, set-up after `!` (⏎ is a line break), comments after `#`.

A `prelude.py` beside the file runs first. To record PySpark's answers beside the cases:
`spark-submit --master 'local[2]' evaluate.py [--new] [--variant NAME] CASES.txt…`. With `--new`, recorded cases are
not run again. A variant keeps only the answers that differ, in `CASES.NAME.json`:

parquet: the frames that the cases make with `D` are written to a file and read from it.
pandas3: PySpark runs with pandas 3.
"""

import argparse
import itertools
import json
import re
import sys
import tempfile
from pathlib import Path


def answers(cases, sc, folder, known=None, from_parquet=False):
    names, found = {"__name__": "__main__", "sc": sc, "here": folder}, {}
    if (prelude := cases.with_name("prelude.py")).exists():
        exec(compile(prelude.read_text("utf-8"), prelude, "exec"), names)
    if from_parquet:
        names["D"] = through_parquet(names["D"], folder)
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


def through_parquet(create, folder):
    from pyspark.errors import AnalysisException

    paths = (str(folder / f"frame{number}") for number in itertools.count())

    def stored(*args, **kwargs):
        frame, path = create(*args, **kwargs), next(paths)
        try:
            frame.coalesce(1).write.parquet(path)
        except AnalysisException:  # no file can hold it, as with repeated names
            return frame
        return frame.sparkSession.read.parquet(path)

    return stored


def recorded(cases, *variants):
    """PySpark's answers, with those of some variants in their place."""
    paths = [cases.with_suffix(".json"), *(cases.with_suffix(f".{variant}.json") for variant in variants)]
    return {
        case: right for path in paths if path.exists() for case, right in json.loads(path.read_text("utf-8")).items()
    }


def record(cases, sc, only_new, variant):
    with tempfile.TemporaryDirectory() as scratch:
        found = answers(cases, sc, Path(scratch), recorded(cases) if only_new else None, variant == "parquet")
    path = cases.with_suffix(f".{variant}.json" if variant else ".json")
    if variant:
        plain = recorded(cases)
        found = {case: right for case, right in found.items() if right != plain[case]}
    path.unlink(missing_ok=True)
    if found:
        path.write_text(json.dumps(found, indent=0, ensure_ascii=False) + "\n", "utf-8")


if __name__ == "__main__":
    from pyspark import SparkContext

    parser = argparse.ArgumentParser()
    parser.add_argument("files", nargs="+", type=Path)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--new", action="store_true")
    choice.add_argument("--variant", choices=["parquet", "pandas3"])
    arguments = parser.parse_args()
    if "pyspk" in sys.modules:
        sys.exit("Only real PySpark's answers are recorded.")
    with SparkContext() as context:
        context.setLogLevel("OFF")
        for file in arguments.files:
            record(file, context, arguments.new, arguments.variant)
