"""Regular expressions as trees, and as programs for the native matcher."""
