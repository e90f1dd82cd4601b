"""Spikes in mass amplification: a camp's flow far above what the rest of the activity explains.

flow.py defines the flow, and spike_model.py scores it. This file follows the spikes, to keep them
out of later baselines, and gives each as a finding. docs/alerts.md describes the method.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product

import numpy as np
import polars as pl

from riftwatch.detectors.alerts.attention import Usual, is_broad
from riftwatch.detectors.alerts.base import Context, Midnight
from riftwatch.detectors.alerts.flow import FlowLabels
from riftwatch.detectors.alerts.recent import LOOKBACK, Finding, Recent
from riftwatch.detectors.alerts.reposts import BUCKET, HISTORY_DAYS, PER_DAY, PER_HOUR, Segment
from riftwatch.detectors.alerts.spike_day import Flow, SpikeDay, SpikeEpisode
from riftwatch.detectors.alerts.spike_extent import follow
from riftwatch.schemas.alerts import FLOW_COLUMNS
from riftwatch.schemas.arrays import UInt64s
from riftwatch.schemas.catalogue.alerts import FLOW_EXPECTED, FLOW_OBSERVED, SPIKE_READY
from riftwatch.schemas.catalogue.metric import Sample
from riftwatch.schemas.catalogue.polarization import CAMP_NAMES
from riftwatch.schemas.events import ALL_TOPICS
from riftwatch.schemas.times import DAY, next_multiple

_FLOW_TABLE = pl.Schema(zip(FLOW_COLUMNS, (int, str, str, int, float), strict=True))


@dataclass(eq=False)
class FlowWatch:
    episodes: list[SpikeEpisode] = field(default_factory=list)
    labels: dict[str, FlowLabels] = field(default_factory=dict)  # by topic

    def __post_init__(self) -> None:
        # The baselines are not stored. They are fitted again once the reposts are at hand.
        self._day: SpikeDay | None = None
        self._past_hours: list[pl.DataFrame] = []

    def at_midnight(self, context: Context, midnight: Midnight, false_per_week: float) -> None:
        today = midnight.time // DAY
        oldest = (today - HISTORY_DAYS) * PER_DAY
        self.episodes[:] = [each for each in self.episodes if (each.closed or oldest) >= oldest]
        labels = {
            topic: FlowLabels.of(topic, fit, context, today) for topic, fit in midnight.fits.items()
        }
        # A campaign must not change the labels by which it is measured.
        held = {each.topic: self.labels[each.topic] for each in self.episodes if not each.closed}
        self.labels = dict(sorted((labels | held).items()))
        self._begin_day(context, today, false_per_week)

    def judge(self, context: Context, start: int, end: int, false_per_week: float) -> bool:
        if not self.labels:
            return False
        day = self._day
        if not day or day.number != start // PER_DAY:
            day = self._begin_day(context, start // PER_DAY, false_per_week)
        day.catch_up()
        end = min(end, context.last_event // BUCKET + 1)
        return start < end and _judge(day, self.episodes, start, end)

    def findings(self, recent: Recent, usual: Usual, threshold: float) -> Iterator[Finding]:
        """Each spike as it is raised, and for some hours after. Only a broad one is a warning."""
        for spike, age in product(self.episodes, range(0, LOOKBACK, PER_HOUR)):
            now = spike.raised + age
            if spike.is_echo or not recent.start < now <= min(recent.end, spike.closed or now):
                continue
            start, flow = max(spike.start, now - LOOKBACK), (spike.topic, spike.camp)
            if not self._day or flow not in self._day.models:
                continue
            span, expected = recent.span(start, now), self._day.expected(flow, start, now).sum()
            rows = recent.rows_to(self.labels[spike.topic].elite_of(spike.camp), span)
            rows = np.sort(rows[recent.in_topic(spike.topic, rows)])
            if is_broad(recent, rows, span, expected, usual, threshold):
                yield Finding(now, rows, "broad", is_warning=True, start=spike.start)
            elif len(rows) and not age:
                yield Finding(now, rows, "popular_post", is_warning=False, start=spike.start)

    def samples(self, judged: int) -> Iterator[Sample]:
        if not (day := self._day):
            return
        for topic, labels in day.labels.items():
            for camp in range(labels.camps):
                is_ready = (topic, camp) in day.models
                yield SPIKE_READY.sample(int(is_ready), topic, CAMP_NAMES[camp])
        for _, topic, name, observed, expected in day.hours(judged - PER_HOUR, judged):
            yield FLOW_OBSERVED.sample(observed, topic, name)
            if expected is not None:
                yield FLOW_EXPECTED.sample(expected, topic, name)

    def forget(self, context: Context, accounts: UInt64s, false_per_week: float) -> None:
        self.labels = {topic: each.without(accounts) for topic, each in self.labels.items()}
        if self._day:
            self._begin_day(context, self._day.number, false_per_week)

    def flow_table(self, context: Context, judged: int) -> pl.DataFrame:
        """The observed and expected flow in each whole hour of today, or ever in an archive."""
        hours = pl.concat([*self._past_hours, self._todays_hours(context, judged)])
        return hours.unique(("time", "topic", "camp"), keep="last").sort("time", "topic", "camp")

    def _begin_day(self, context: Context, number: int, false_per_week: float) -> SpikeDay:
        if context.archive and self._day and self._day.flows:
            self._past_hours.append(self._todays_hours(context, number * PER_DAY))
        self._day = SpikeDay(number, context.reposts, self.labels, self.episodes, false_per_week)
        return self._day

    def _todays_hours(self, context: Context, judged: int) -> pl.DataFrame:
        if not (day := self._day):
            return pl.DataFrame(schema=_FLOW_TABLE)
        last_hour = next_multiple(context.last_event // BUCKET, PER_HOUR)
        rows = list(day.hours(day.midnight, min(judged, day.midnight + PER_DAY, last_hour)))
        # A spike raised today was counted with today's labels, also where it began yesterday.
        for each in self.episodes:
            if not each.is_echo and each.start < day.midnight < each.raised:
                hours = day.hours(each.start // PER_HOUR * PER_HOUR, day.midnight)
                rows += [row for row in hours if row[1:3] == (each.topic, CAMP_NAMES[each.camp])]
        return pl.DataFrame(rows, _FLOW_TABLE, orient="row")


def _judge(day: SpikeDay, episodes: list[SpikeEpisode], after: int, until: int) -> bool:
    """Bring the episodes from bucket `after` to `until`, within the day.

    Returns whether any was raised or closed. Every step depends only on the buckets before it, so
    the outcome is the same however the day is cut into calls.
    """
    changed = False
    for episode in episodes:
        if episode.closed is None and (episode.topic, episode.camp) not in day.models:
            episode.closed = after + 1
            changed = True
    judged = dict.fromkeys(day.models, after)
    changes = {flow: _next_change(day, episodes, flow, after, until) for flow in day.models}
    while due := [
        (change[0], s[0] == ALL_TOPICS, s, change[1]) for s, change in changes.items() if change
    ]:
        now, _, flow, episode = min(due, key=lambda change: change[:3])
        # Raising or closing changes what the topic's other camp expects, so both catch up first.
        for each in episodes:
            if each.closed is None and each.topic == flow[0]:
                each.end, _ = _follow(each, day, now)
        if any(episode is each for each in episodes):
            episode.closed = now
        else:
            if flow[0] == ALL_TOPICS and _lies_in_watched_topics(episode, day):
                episode.is_echo, episode.closed = True, episode.end
            episodes.append(episode)
        changed = True
        for other in changes:
            if other[0] == flow[0]:
                # Flows are taken in sorted order, so a later one has yet to be judged at `now`.
                judged[other] = max(judged[other], now - (other > flow))
                changes[other] = _next_change(day, episodes, other, judged[other], until)
    for episode in episodes:
        if episode.closed is None:
            episode.end, _ = _follow(episode, day, until)
    return changed


def _next_change(
    day: SpikeDay, episodes: list[SpikeEpisode], flow: Flow, after: int, until: int
) -> tuple[int, SpikeEpisode] | None:
    """When the flow's open episode closes, or else when a new one can be raised."""
    in_topic = [episode for episode in episodes if episode.topic == flow[0]]
    own = [episode for episode in in_topic if episode.camp == flow[1]]
    if own and own[-1].closed is None:
        _, over = _follow(own[-1], day, until)
        return None if over is None or after == until else (max(over, after + 1), own[-1])
    # What led up to the last episode, and the other camp's episodes, are no evidence for a new one.
    spans = [(each.start, each.end) for each in in_topic if each.closed is not None]
    usable = day.usable(spans + [(0, each.end) for each in own[-1:]])
    spike = day.models[flow].first_spike(
        day.counts(flow), usable, day.thresholds[flow], after - day.origin, until - day.origin
    )
    if not spike:
        return None
    start, end = spike.start + day.origin, spike.end + day.origin
    return end, SpikeEpisode(*flow, start, end, raised=end)


def _follow(episode: SpikeEpisode, day: SpikeDay, until: int) -> tuple[int, int | None]:
    """The episode's end as seen at `until`, and the bucket at which it closes, if it does."""
    flow, until = (episode.topic, episode.camp), min(until, episode.deadline)
    span = (flow, episode.end, until)
    gained, over = follow(day.observed(*span), day.expected(*span), day.models[flow].raised_ratio)
    if over is None:
        return episode.end + gained, until if until == episode.deadline else None
    return episode.end + gained, episode.end + over


def _lies_in_watched_topics(spike: SpikeEpisode, day: SpikeDay) -> bool:
    """Whether most of the excess is in topics' own flows, where news can be told from campaigns."""
    flow = (spike.topic, spike.camp)
    reposts = Segment.of(day.reposts_in(flow, spike.start - PER_DAY, spike.end))
    watched = np.zeros(len(reposts.buckets), bool)
    for topic, camp in day.models:
        if topic != ALL_TOPICS:
            rows = day.reposts.rows(reposts, topic)
            watched[rows] |= day.labels[topic].flow_camps(reposts, rows) == camp
    during = reposts.buckets >= spike.start
    usual_share = watched[~during].sum() / max((~during).sum(), 1)
    expected = day.expected(flow, spike.start, spike.end).sum()
    return bool(watched[during].sum() - usual_share * expected > (during.sum() - expected) / 2)
