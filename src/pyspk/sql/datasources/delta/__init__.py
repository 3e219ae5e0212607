"""Delta tables: their log, by Delta's protocol, over our own scans and writers."""
