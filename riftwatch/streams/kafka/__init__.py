"""Live monitoring on Kafka: events topic -> intake agent -> election logs -> monitor agent."""
