"""PySpark's classes and functions. They build plans and commands."""
