"""The live driver: events topic -> intake agents -> election logs -> monitor agents."""
