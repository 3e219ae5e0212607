"""Turns jobs into stages and tasks. A state machine with no I/O, clock or thread: events in, commands out."""
