"""What runs each command. A runner finds what the command names, and calls the work that the API shares with it."""
