"""JSON text to and from Arrow arrays."""
