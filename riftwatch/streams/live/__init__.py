"""Live monitoring of an election, over any log and store."""
