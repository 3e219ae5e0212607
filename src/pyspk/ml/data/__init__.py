"""From frames to NumPy's arrays and back: columns, their attributes, and cached blocks."""
