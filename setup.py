"""The native extensions. Everything else about the package is in pyproject.toml."""

import os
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
