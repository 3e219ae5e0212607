"""Tables of files: listing, splitting, committing, and each format."""
