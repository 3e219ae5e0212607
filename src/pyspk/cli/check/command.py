"""The command's arguments, and what it prints."""

import argparse
import os
import sys
from collections.abc import Sequence


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def main(arguments: Sequence[str]) -> int:
    """The status is 1 if anything is lacking."""
    parser = argparse.ArgumentParser(
        "pyspk check", description="List the PySpark features that a project uses and pyspk lacks. Nothing is run."
    )
    parser.add_argument("paths", metavar="PATH", nargs="*", default=["."], help="a folder or file; by default `.`")
    paths = parser.parse_args(arguments).paths
    if missing := [path for path in paths if not os.path.exists(path)]:
        parser.error(f"there is no file or folder {missing[0]}")
    from pyspk.cli.check import files

    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    found = {path: files.reports(path) for root in paths for path in files.files_in(root)}
    if not found:
        parser.error(f"there is no .py, .ipynb or .sql file in {', '.join(paths)}")
    reports = [report for each in found.values() for report in each]
    lines = [f"{report.place}:{line}: {feature}" for report in reports for line, feature in report.findings]
    troubles = [f"{report.place}: not checked: {report.trouble}" for report in reports if report.trouble]
    affected = sum(any(report.findings for report in each) for each in found.values())
    unread = sum(any(report.trouble for report in each) for each in found.values())
    for block in filter(None, [lines, troubles]):
        print(*block, sep="\n", end="\n\n")
    print(_summary(len(found), len(lines), affected, unread))
    return 1 if lines else 0


def _summary(files: int, uses: int, affected: int, unread: int) -> str:
    caveat = f" {_count(unread, 'file')} could not be checked in full." if unread else ""
    if uses:
        share = f"{affected} of {_count(files, 'file')}"
        return f"Found {_count(uses, 'use')} of features that pyspk lacks, in {share}.{caveat}"
    if unread == files:
        return caveat.lstrip()
    return (
        f"Found nothing that pyspk lacks in {_count(files - unread, 'file')}.{caveat}\n"
        "Only a run can make sure: try `pyspk submit script.py` or `pyspk run pytest`."
    )
