"""Bluesky's Jetstream feed, live or captured, as events."""
