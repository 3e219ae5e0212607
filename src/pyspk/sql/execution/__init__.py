"""The physical plan, the planner that makes it, and the operators that run it."""
