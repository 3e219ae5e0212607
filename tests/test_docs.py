"""The tables in docs/ that come from the code. With WRITE_DOCS=1 these tests write them afresh."""

import itertools
import os
import re
from pathlib import Path

from pyspk.settings import ALL_SETTINGS
from pyspk.sql.api import unsupported_functions
from pyspk.sql.functions.registry import entries

DOCS = Path(__file__).parents[1] / "docs"


def check_generated(page, text):
    path = DOCS / page
    marks = r"(?s)(?<=<!-- generated -->\n).*(?=<!-- end -->)"
    fresh = re.sub(marks, lambda _: text + "\n", path.read_text("utf-8"))
    if os.environ.get("WRITE_DOCS"):
        path.write_text(fresh, "utf-8")
    assert text in path.read_text("utf-8"), "run WRITE_DOCS=1 make test TESTS=tests/test_docs.py"


def test_the_settings_page_lists_each_setting():
    rows = [f"| `{s.key}` | {f'`{s.default}`' if s.default else ''} | {s.meaning} |" for s in ALL_SETTINGS]
    check_generated("settings.md", "\n".join(["| Key | Default | Meaning |", "|---|---|---|", *rows]))


def test_the_compatibility_page_lists_each_function():
    supported = sorted(name for name in entries() if name.isidentifier())
    assert not unsupported_functions.FUNCTIONS.keys() & supported
    groups = {first.upper(): list(names) for first, names in itertools.groupby(supported, lambda name: name[0])}
    groups["Not supported"] = sorted(unsupported_functions.FUNCTIONS)
    rows = [f"| {title} | {', '.join(f'`{name}`' for name in names)} |" for title, names in groups.items()]
    check_generated("compatibility.md", "\n".join(["| | Functions |", "|---|---|", *rows]))
