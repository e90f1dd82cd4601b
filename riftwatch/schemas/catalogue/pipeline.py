"""The health of a live worker."""

from riftwatch.schemas.catalogue.metric import Metric

EVENT_TIME = Metric("event_time_seconds", (), "The end of the window, as a Unix time.")
