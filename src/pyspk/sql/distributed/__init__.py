"""Plans whose joins, aggregates, sorts and windows are spread over many tasks, for clusters."""
