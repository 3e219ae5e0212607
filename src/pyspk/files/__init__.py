"""Users' files: paths, splits, formats and commits, on any file system that fsspec knows."""
