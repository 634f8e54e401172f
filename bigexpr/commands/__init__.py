"""One module for each command. Each reads like its method and returns plain results."""
