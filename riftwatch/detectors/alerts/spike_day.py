"""What the spike detector has for one day: each camp's flow by the day's labels, and its model."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np

from riftwatch.detectors.alerts.flow import NO_FLOW, FlowLabels
from riftwatch.detectors.alerts.reposts import (
    BUCKET,
    HISTORY_DAYS,
    PER_DAY,
    PER_HOUR,
    REPOST,
    Reposts,
)
from riftwatch.detectors.alerts.spike_extent import deadline
from riftwatch.detectors.alerts.spike_model import LEAST_HISTORY, SpikeModel, fit_spike_model
from riftwatch.detectors.alerts.spike_threshold import shared_shape
from riftwatch.schemas.arrays import Bools, Floats, Records
from riftwatch.schemas.catalogue.polarization import CAMP_NAMES
from riftwatch.schemas.events import ALL_TOPICS

_PAST = HISTORY_DAYS * PER_DAY
_BUCKETS = _PAST + PER_DAY

Flow = tuple[str, int]  # a topic, and one of the topic's camps


@dataclass
class SpikeEpisode:
    """Times are buckets since 1970. The episode covers those from `start` up to `end`."""

    topic: str
    camp: int
    start: int
    end: int
    raised: int
    closed: int | None = None
    # An echo is a spike in `all` that lies in the topics' own flows. It gives no finding.
    is_echo: bool = False

    @property
    def deadline(self) -> int:
        return deadline(self.raised)


class SpikeDay:
    """Its arrays start at bucket `origin` and run to the end of the day."""

    def __init__(
        self,
        number: int,
        reposts: Reposts,
        labels: Mapping[str, FlowLabels],
        episodes: Sequence[SpikeEpisode],
        false_per_topic_week: float,
    ) -> None:
        self.number, self.reposts, self.labels = number, reposts, labels
        self._episodes = episodes  # This is the detector's own list, which changes during the day.
        self.midnight = number * PER_DAY
        self.origin = self.midnight - _PAST
        past = list(reposts.segments(number - HISTORY_DAYS, number - 1))
        self._counts: dict[str, Floats] = {}
        for topic in labels:
            sizes = (len(each.buckets[reposts.rows(each, topic)]) for each in past)
            if any(total >= LEAST_HISTORY for total in accumulate(sizes)):
                self._counts[topic] = np.zeros((3, _BUCKETS))
        self._counted_segments: dict[int, int] = {}  # by day
        self.catch_up()
        self.flows = [
            (topic, camp) for topic in self._counts for camp in range(labels[topic].camps)
        ]
        self.models: dict[Flow, SpikeModel] = {}
        for flow in self.flows:
            if model := self._fit(flow):
                self.models[flow] = model
        shape = shared_shape([model.tail for model in self.models.values()])
        self.thresholds = {
            flow: model.tail.threshold(shape, false_per_topic_week / labels[flow[0]].camps)
            for flow, model in self.models.items()
        }

    def catch_up(self) -> None:
        """Count the reposts that have arrived since, late ones too."""
        for day in range(self.number - HISTORY_DAYS, self.number + 1):
            segments = self.reposts.by_day.get(day, [])
            for segment in segments[self._counted_segments.get(day, 0) :]:
                for topic, counts in self._counts.items():
                    rows = self.reposts.rows(segment, topic)
                    self.labels[topic].count(segment, rows, self.origin, counts)
            self._counted_segments[day] = len(segments)

    def counts(self, flow: Flow) -> Floats:
        """The counts OWN, RIVAL and REST in each bucket, as spike_model.py defines them."""
        topic, camp = flow
        counts = self._counts[topic][[camp, 1 - camp, NO_FLOW]]
        if self.labels[topic].camps == 1 and ALL_TOPICS in self._counts:
            counts[1] = self._counts[ALL_TOPICS].sum(axis=0) - counts.sum(axis=0)
        return counts

    def observed(self, flow: Flow, start: int, end: int) -> Floats:
        topic, camp = flow
        return self._counts[topic][camp, start - self.origin : end - self.origin]

    def expected(self, flow: Flow, start: int, end: int) -> Floats:
        rival_is_calm = self.usable(
            (each.start, each.end if each.closed else self.midnight + PER_DAY)
            for each in self._episodes
            if (each.topic, 1 - each.camp) == flow
        )
        span = slice(start - self.origin, end - self.origin)
        return self.models[flow].expected(self.counts(flow), rival_is_calm, span)

    def hours(self, start: int, end: int) -> Iterator[tuple[int, str, str, int, float | None]]:
        """A row of FLOW_COLUMNS for each flow and whole hour, from bucket `start` up to `end`."""
        ends = range(start + PER_HOUR, end + 1, PER_HOUR)
        for flow in self.flows if ends else ():
            observed = self.observed(flow, start, ends[-1]).reshape(-1, PER_HOUR).sum(1).tolist()
            expected: list[float | None] = [None] * len(ends)
            if flow in self.models:
                expected = (
                    self.expected(flow, start, ends[-1]).reshape(-1, PER_HOUR).sum(1).tolist()
                )
            for bucket, count, due in zip(ends, observed, expected, strict=True):
                yield bucket * BUCKET, flow[0], CAMP_NAMES[flow[1]], int(count), due

    def reposts_in(self, flow: Flow, start: int, end: int) -> Records:
        """The flow's own reposts in these buckets."""
        topic, camp = flow
        parts = [np.empty(0, REPOST)]
        for segment in self.reposts.segments(start // PER_DAY, (end - 1) // PER_DAY):
            rows = self.reposts.rows(segment, topic)
            chosen = self.labels[topic].flow_camps(segment, rows) == camp
            chosen &= (segment.buckets[rows] >= start) & (segment.buckets[rows] < end)
            places = np.flatnonzero(chosen)
            parts.append(
                segment.reposts(places + rows.start if isinstance(rows, slice) else rows[places])
            )
        return np.concatenate(parts)

    def usable(self, spans: Iterable[tuple[int, int]]) -> Bools:
        """True for the buckets outside all of these spans."""
        usable = np.ones(_BUCKETS, bool)
        for start, end in spans:
            usable[max(start - self.origin, 0) : max(end - self.origin, 0)] = False
        return usable

    def _fit(self, flow: Flow) -> SpikeModel | None:
        topic = flow[0]
        past = list(_as_of(self.midnight, self._episodes))
        echoes = [each for each in past if each.topic == topic and each.is_echo]
        cut = [
            each
            for each in past
            if each.topic == topic
            or (not each.is_echo and any(each.start < e.end and e.start < each.end for e in echoes))
        ]
        return fit_spike_model(
            self.counts(flow)[:, :_PAST],
            self.usable((each.start, each.end) for each in cut)[:_PAST],
            one_camp=self.labels[topic].camps == 1,
        )


def _as_of(midnight: int, episodes: Sequence[SpikeEpisode]) -> Iterator[SpikeEpisode]:
    """The episodes to keep out of baselines, as they stood then, so that a restart fits alike."""
    for episode in episodes:
        if episode.raised > midnight:
            continue
        if episode.closed is None or episode.closed > midnight:
            yield replace(episode, end=midnight)
        elif episode.closed != episode.deadline:
            yield episode
