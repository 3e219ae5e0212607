"""CSV text into fields, and fields into typed columns."""
