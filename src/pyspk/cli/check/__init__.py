"""`pyspk check`: what a project uses that pyspk lacks, found without running it."""
