"""One campaign is one episode, although its reposts show both in its topic and in `all`."""

from collections.abc import Iterable

import numpy as np

from riftwatch.detectors.spikes.buckets import PER_DAY
from riftwatch.schemas.events import ALL_TOPICS
from riftwatch.streams.watch.day import Day
from riftwatch.streams.watch.episode import Episode


def is_echo(spike: Episode, day: Day, episodes: Iterable[Episode]) -> bool:
    """Whether a new spike is already reported, or is for the topics to judge."""
    if spike.topic == ALL_TOPICS and _lies_in_watched_topics(spike, day):
        return True
    return any(_is_same_campaign(spike, other, day) for other in episodes)


def _lies_in_watched_topics(spike: Episode, day: Day) -> bool:
    """Most of the excess is in topics' own flows. Only there can news be told from a campaign."""
    stream = (spike.topic, spike.camp)
    flow = day.flow(stream, spike.start - PER_DAY, spike.end)
    watched = np.zeros(len(flow), bool)
    for topic, camp in day.models:
        if topic != ALL_TOPICS:
            watched |= day.flow_camp(topic, flow) == camp
    during = flow["bucket"] >= spike.start
    usual_share = watched[~during].sum() / max((~during).sum(), 1)
    expected = day.expected(stream, spike.start, spike.end).sum()
    return bool(watched[during].sum() - usual_share * expected > (during.sum() - expected) / 2)


def _is_same_campaign(spike: Episode, other: Episode, day: Day) -> bool:
    """One is in `all` and the other in a topic, at the same time and for the same people."""
    if not other.alert or (spike.topic == ALL_TOPICS) == (other.topic == ALL_TOPICS):
        return False
    if other.topic not in day.labels or (other.closed is not None and other.end <= spike.start):
        return False
    flow = day.flow((spike.topic, spike.camp), spike.start, spike.end)
    return bool(np.mean(day.labels[other.topic].role(flow["target"]) == other.camp) > 0.5)
