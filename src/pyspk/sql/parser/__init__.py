"""SQL text in Spark's dialect, into commands, and into the same plans as API calls build.

It takes a tenth of a second to import, so the rest of `sql` imports it on first use.
"""
