"""What the driver and the executors share."""
