"""Checks that the installed pyspk has each file of the source that it reads at run time, type information included."""

import sys
from pathlib import Path

import pyspk

COMPILED = {".pyx", ".pxd", ".h"}

source, installed = Path(sys.argv[1], "pyspk"), Path(pyspk.__file__).parent
wanted = [path.relative_to(source) for path in source.rglob("*") if path.is_file() and path.suffix not in COMPILED]
missing = [str(path) for path in wanted if not (installed / path).exists()]
sys.exit(f"the package lacks {missing}" if missing else 0)
