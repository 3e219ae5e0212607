"""Users' files: paths, splits, formats and commits, on any store."""
