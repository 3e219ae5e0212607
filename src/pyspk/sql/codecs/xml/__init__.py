"""XML, for the functions and for the file format."""
