"""Where rows come from and go to: the registry of sources, and a folder for each."""
