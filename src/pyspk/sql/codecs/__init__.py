"""Values to text and back, for the functions and for the file formats alike."""
