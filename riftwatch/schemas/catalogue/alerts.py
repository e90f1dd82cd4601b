"""The detectors' readiness, the flow that they watch, and their episodes."""

from riftwatch.schemas.catalogue.metric import Metric

SPIKE_READY = Metric(
    "spike_ready",
    ("topic", "camp"),
    "1 if the camp has enough history to be watched for spikes, else 0.",
)
SHIFT_READY = Metric(
    "shift_ready",
    ("topic", "other_topic", "layer"),
    "1 if the topic, pair of topics or layer has enough history to be watched for shifts, else 0.",
)
FLOW_OBSERVED = Metric(
    "flow_observed",
    ("topic", "camp"),
    "Reposts of the camp's elite by accounts outside the elite, in the last hour.",
)
FLOW_EXPECTED = Metric(
    "flow_expected",
    ("topic", "camp"),
    "The flow that the rest of the activity in the last hour would lead one to expect.",
)
ALERTS_OPEN = Metric("alerts_open", ("kind",), "Episodes that have not ended.")

# One series for each episode that is open or ended in the last day of event time.
_EPISODE = ("alert_id", "kind", "topic", "camp", "other_topic", "layer")
# This is recent once for each episode, however short, and never for old history.
ALERT_ACTIVE = Metric(
    "alert_active_seconds", _EPISODE, "The last event time at which the episode was open."
)
ALERT_RAISED = Metric(
    "alert_raised_seconds", _EPISODE, "The event time at which the episode could first be raised."
)
ALERT_OBSERVED = Metric(
    "alert_observed", _EPISODE, "A spike's reposts so far, or a shifted measure's furthest value."
)
ALERT_EXPECTED = Metric(
    "alert_expected", _EPISODE, "A spike's expected reposts, or the value before a shift."
)
