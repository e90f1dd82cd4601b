"""One day's view of the flow: the history recounted for its labels, and each camp's model."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from riftwatch.detectors.spikes.buckets import PER_DAY
from riftwatch.detectors.spikes.extent import is_burst
from riftwatch.detectors.spikes.model import LEAST_HISTORY, SpikeModel, fit_spike_model
from riftwatch.detectors.spikes.threshold import shared_shape
from riftwatch.schemas.arrays import Bools, Floats, Int8s, Records
from riftwatch.schemas.events import ALL_TOPICS
from riftwatch.streams.watch.counting import count_flow
from riftwatch.streams.watch.episode import Episode
from riftwatch.streams.watch.history import HISTORY_DAYS, History
from riftwatch.streams.watch.labels import NOT_ELITE, Labels
from riftwatch.streams.watch.segment import Segment

_PAST = HISTORY_DAYS * PER_DAY
_BUCKETS = _PAST + PER_DAY

Stream = tuple[str, int]  # a topic and a camp


class Day:
    """Its arrays start at bucket `origin` and run to the end of the day."""

    def __init__(
        self,
        number: int,
        history: History,
        labels: Mapping[str, Labels],
        episodes: Sequence[Episode],
        false_per_topic_week: float,
    ) -> None:
        self.number, self.history, self.labels = number, history, labels
        self._episodes = episodes  # the watch's own list, which changes during the day
        self.midnight = number * PER_DAY
        self.origin = self.midnight - _PAST
        history.turn_to(number)
        past = list(history.segments(number - HISTORY_DAYS, number - 1))
        self._counts = {
            topic: np.zeros((3, _BUCKETS))
            for topic in labels
            if _total(history.rows(segment, topic) for segment in past) >= LEAST_HISTORY
        }
        self._count([*past, *history.segments(number, number)])
        self.streams = [
            (topic, camp) for topic in self._counts for camp in range(labels[topic].camps)
        ]
        self.models: dict[Stream, SpikeModel] = {}
        for stream in self.streams:
            if model := self._fit(stream):
                self.models[stream] = model
        shape = shared_shape([model.tail for model in self.models.values()])
        self.thresholds = {
            stream: model.tail.threshold(shape, false_per_topic_week / labels[stream[0]].camps)
            for stream, model in self.models.items()
        }

    def catch_up(self) -> None:
        """Count the reposts that have arrived since, late ones too."""
        self._count(self.history.admit(self.number))

    def counts(self, stream: Stream) -> Floats:
        topic, camp = stream
        counts = self._counts[topic][[camp, 1 - camp, NOT_ELITE]]
        if self.labels[topic].camps == 1 and ALL_TOPICS in self._counts:
            counts[1] = self._counts[ALL_TOPICS].sum(axis=0) - counts.sum(axis=0)
        return counts

    def observed(self, stream: Stream, start: int, end: int) -> Floats:
        topic, camp = stream
        return self._counts[topic][camp, start - self.origin : end - self.origin]

    def expected(self, stream: Stream, start: int, end: int) -> Floats:
        rival_is_calm = self.usable(
            (each.start, each.end if each.closed else self.midnight + PER_DAY)
            for each in self._episodes
            if (each.topic, 1 - each.camp) == stream
        )
        expected = self.models[stream].expected(self.counts(stream), rival_is_calm)
        return expected[start - self.origin : end - self.origin]

    def burst_score(self, stream: Stream, start: int, end: int) -> float | None:
        """The highest score in these buckets, if their excess was brief."""
        if not is_burst(self.observed(stream, start, end), self.expected(stream, start, end)):
            return None
        span = (start - self.origin, end - self.origin)
        scores, _ = self.models[stream].scores(
            self.counts(stream), self.usable([(0, start)]), *span
        )
        return float(scores.max())

    def flow_camp(self, topic: str, reposts: Records) -> Int8s:
        """The camp to whose flow in the topic each repost belongs, or NOT_ELITE."""
        camp = self.labels[topic].flow_camp(reposts)
        if topic != ALL_TOPICS:
            camp[reposts["topic"] != self.history.topics.get(topic)] = NOT_ELITE
        return camp

    def flow(self, stream: Stream, start: int, end: int) -> Records:
        reposts = self.history.between(stream[0], start, end)
        return reposts.compress(self.flow_camp(stream[0], reposts) == stream[1])

    def usable(self, spans: Iterable[tuple[int, int]]) -> Bools:
        """True for the buckets outside all of these spans."""
        usable = np.ones(_BUCKETS, bool)
        for start, end in spans:
            usable[max(start - self.origin, 0) : max(end - self.origin, 0)] = False
        return usable

    def _count(self, segments: list[Segment]) -> None:
        for topic, counts in self._counts.items():
            for segment in segments:
                rows = self.history.rows(segment, topic)
                count_flow(segment, rows, self.labels[topic], self.origin, counts)

    def _fit(self, stream: Stream) -> SpikeModel | None:
        topic = stream[0]
        past = list(_as_of(self.midnight, self._episodes))
        echoes = [each for each in past if each.topic == topic and not each.alert]
        cut = [
            each
            for each in past
            if each.topic == topic
            or (each.alert and any(each.start < e.end and e.start < each.end for e in echoes))
        ]
        return fit_spike_model(
            self.counts(stream)[:, :_PAST],
            self.usable((each.start, each.end) for each in cut)[:_PAST],
            first_day=self.number - HISTORY_DAYS,
            one_camp=self.labels[topic].camps == 1,
            bursts=[e.burst_score for e in cut if (e.topic, e.camp) == stream and e.burst_score],
        )


def _as_of(midnight: int, episodes: Sequence[Episode]) -> Iterator[Episode]:
    """Those to keep out of baselines, as they stood, so that a restart fits the same models."""
    for episode in episodes:
        if episode.raised > midnight:
            continue
        if episode.closed is None or episode.closed > midnight:
            yield replace(episode, end=midnight, burst_score=None)
        elif episode.closed != episode.deadline:
            yield episode


def _total(slices: Iterable[slice]) -> int:
    return sum(rows.stop - rows.start for rows in slices)
