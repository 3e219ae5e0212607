"""PySpark's names for the RDD engine: thin faces over `plan/`, with the work in modules by topic."""
