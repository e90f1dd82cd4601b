"""One election in memory: the Monitor and all that it owns. Nothing here does I/O."""
