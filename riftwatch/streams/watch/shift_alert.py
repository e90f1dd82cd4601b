"""A shift as an alert, in words."""

from riftwatch.schemas.alerts import ALERT_VERSION, SHIFT, Alert, Movement
from riftwatch.schemas.events import ALL_TOPICS
from riftwatch.schemas.times import DAY
from riftwatch.streams.watch.episode import alert_id, moment

# A topic, another topic and a layer, each empty where it does not apply. The measures of one
# subject move together, so they share an episode.
Subject = tuple[str, str, str]


def shift_alert(
    subject: Subject, raised: int, started: int, peak: int, movements: tuple[Movement, ...]
) -> Alert:
    topic, other_topic, layer = subject
    headline = movements[0]
    return Alert(
        version=ALERT_VERSION,
        id=alert_id(raised, SHIFT, *subject),
        kind=SHIFT,
        time=moment(raised),
        started=moment(started),
        peak=moment(peak),
        topic=topic or None,
        camp=headline.labels.get("camp"),
        layer=layer or None,
        other_topic=other_topic or None,
        observed=headline.after,
        expected=headline.before,
        summary=(
            f"{_title(headline)} {'rose' if headline.after > headline.before else 'fell'} from "
            f"{headline.before:.3f} to {headline.after:.3f} in {(peak - started) // DAY} days."
        ),
        movements=movements,
    )


def _title(movement: Movement) -> str:
    labels = movement.labels
    if "layer" in labels:
        return f"Party modularity in the {labels['layer']} layer"
    if "tier" in labels:
        return (
            f"{labels['tier'].title()} alignment of {labels['topic']} and {labels['other_topic']}"
        )
    where = "across all topics" if labels["topic"] == ALL_TOPICS else f"on {labels['topic']}"
    if "camp" in labels:
        return f"Camp {labels['camp']}'s {labels['component'].replace('_', ' ')} {where}"
    return f"{'The bridge between the camps' if 'component' in labels else 'The AEI'} {where}"
