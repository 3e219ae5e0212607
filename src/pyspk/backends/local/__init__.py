"""One node on this machine, owned by the driver."""
