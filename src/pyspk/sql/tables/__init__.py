"""Databases, tables and views: where they are recorded, and what statements and API calls do to them."""
