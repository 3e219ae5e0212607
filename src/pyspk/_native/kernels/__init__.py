"""What compiled functions are made of: operations over whole columns."""
