"""Where executors run, and the thread that joins them to the scheduler."""
