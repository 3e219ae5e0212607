"""What consumes the scheduler's events."""
