"""What changes a Delta table, or tells of it."""
