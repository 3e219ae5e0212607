"""MERGE, UPDATE and DELETE, planned once for every kind of table: as files to remove and rows to add."""
