"""The watch's state as samples, and its flow as a table."""

from collections.abc import Iterator, Sequence

import polars as pl

from riftwatch.detectors.spikes.buckets import BUCKET, PER_HOUR
from riftwatch.schemas.alerts import FLOW_COLUMNS, SHIFT, SPIKE, Alert
from riftwatch.schemas.catalogue import alerts as metrics
from riftwatch.schemas.catalogue.alerts import evidence_samples
from riftwatch.schemas.catalogue.metric import Sample
from riftwatch.schemas.catalogue.polarization import CAMP_NAMES
from riftwatch.streams.watch.day import Day

FlowRow = tuple[int, str, str, int, float | None]
_FLOW_TYPES = (pl.Int64, pl.String, pl.String, pl.Int64, pl.Float64)
# Open episodes are bounded by the topics and layers. This bounds those that have ended.
_MOST_ENDED = 100


def flow_rows(day: Day, start: int, end: int) -> Iterator[FlowRow]:
    """The flow in each whole hour after bucket `start`, up to `end`."""
    ends = range(start + PER_HOUR, end + 1, PER_HOUR)
    for stream in day.streams if ends else ():
        observed = day.observed(stream, start, ends[-1]).reshape(-1, PER_HOUR).sum(axis=1)
        expected: list[float | None] = [None] * len(ends)
        if stream in day.models:
            expected = day.expected(stream, start, ends[-1]).reshape(-1, PER_HOUR).sum(1).tolist()
        for bucket, count, due in zip(ends, observed.tolist(), expected, strict=True):
            yield bucket * BUCKET, stream[0], CAMP_NAMES[stream[1]], int(count), due


def flow_table(rows: Sequence[FlowRow]) -> pl.DataFrame:
    schema = dict(zip(FLOW_COLUMNS, _FLOW_TYPES, strict=True))
    return pl.DataFrame(rows, schema=schema, orient="row")


def flow_samples(day: Day, judged: int) -> Iterator[Sample]:
    for topic, labels in day.labels.items():
        for camp in range(labels.camps):
            is_ready = (topic, camp) in day.models
            yield metrics.SPIKE_READY.sample(int(is_ready), topic, CAMP_NAMES[camp])
    for _, topic, name, observed, expected in flow_rows(day, judged - PER_HOUR, judged):
        yield metrics.FLOW_OBSERVED.sample(observed, topic, name)
        if expected is not None:
            yield metrics.FLOW_EXPECTED.sample(expected, topic, name)


def episode_samples(recent: Sequence[tuple[Alert, int]]) -> Iterator[Sample]:
    """Each alert comes with the last time at which it was open."""
    still_open = [(alert, time) for alert, time in recent if alert.ended is None]
    ended = sorted((pair for pair in recent if pair[0].ended), key=lambda pair: pair[1])
    for kind in (SPIKE, SHIFT):
        yield metrics.ALERTS_OPEN.sample(sum(alert.kind == kind for alert, _ in still_open), kind)
    for alert, active in still_open + ended[-_MOST_ENDED:]:
        subject = (alert.topic, alert.camp, alert.other_topic, alert.layer)
        labels = (alert.id, alert.kind, *(name or "" for name in subject))
        yield metrics.ALERT_ACTIVE.sample(active, *labels)
        yield metrics.ALERT_RAISED.sample(int(alert.time.timestamp()), *labels)
        yield metrics.ALERT_OBSERVED.sample(alert.observed, *labels)
        yield metrics.ALERT_EXPECTED.sample(alert.expected, *labels)
        yield from evidence_samples(alert, labels)
