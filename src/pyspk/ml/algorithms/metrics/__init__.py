"""How good predictions are. Each measure is taken in the executors, over blocks of plain arrays."""
