"""YARN as a launcher of pyspk's workers."""
