"""The native extensions and the private copy of sqlglot. Everything else is in pyproject.toml."""

import importlib.metadata
import os
import re
import shutil
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

# Fused multiply-add rounds once where CPython rounds twice.
FLAGS = ["-g0", "-ffp-contract=off", "-fno-strict-aliasing", *os.environ.get("PYSPK_CFLAGS", "").split()]
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "cdivision": True,
    "initializedcheck": False,
    "auto_pickle": False,
    "binding": False,
}
VENDOR = Path("src/pyspk/_vendor")
MODULE_NAME = re.compile(r'(?m)(^ *from |^ *import |"(?=sqlglot[."]))sqlglot')
PLAIN_IMPORT = re.compile(r"(?m)^ *import pyspk\._vendor\.sqlglot[\w.]*$")  # it has to bind the name sqlglot still


def copy_sqlglot() -> None:
    """Our parser overrides private methods of one release, which must not decide what users may install."""
    distribution = importlib.metadata.distribution("sqlglot")
    shutil.rmtree(VENDOR / "sqlglot", ignore_errors=True)
    for file in distribution.files:
        if file.parts[0] == "sqlglot" and file.suffix == ".py":
            source = MODULE_NAME.sub(r"\1pyspk._vendor.sqlglot", file.read_text())
            source = PLAIN_IMPORT.sub(r"\g<0>; from pyspk._vendor import sqlglot", source)
            (VENDOR / file).parent.mkdir(parents=True, exist_ok=True)
            (VENDOR / file).write_text(source, encoding="utf-8")
    (VENDOR / "sqlglot/LICENSE").write_text(distribution.read_text("licenses/LICENSE"), encoding="utf-8")


copy_sqlglot()
extensions = [
    Extension(
        ".".join(source.with_suffix("").parts[1:]),
        [str(source)],
        include_dirs=["src/pyspk/_native"],
        depends=[str(header) for header in Path("src/pyspk/_native").glob("*.h")],
        extra_compile_args=["-O3" if source.parent.name == "ml" else "-O2", *FLAGS],  # -O3 for vector instructions
    )
    for source in sorted(Path("src/pyspk/_native").rglob("*.pyx"))
]

setup(
    ext_modules=cythonize(extensions, build_dir="build/cython", include_path=["src"], compiler_directives=DIRECTIVES),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
