"""One happening is one alert, whichever tests find it and in whichever order.

The tests give findings. This file joins them into episodes, follows those to their end, and
decides their kind and severity. docs/alerts.md describes the rules.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from riftwatch.detectors.alerts.attention import (
    USUAL_DAYS,
    Received,
    Usual,
    attention_findings,
    attention_samples,
)
from riftwatch.detectors.alerts.base import Context, Detector, Midnight
from riftwatch.detectors.alerts.crowds import Crowds, Spread
from riftwatch.detectors.alerts.groups import Joins
from riftwatch.detectors.alerts.lockstep import lockstep_findings
from riftwatch.detectors.alerts.recent import FEWEST_ACCOUNTS, LOOKBACK, Finding, Recent
from riftwatch.detectors.alerts.reposts import BUCKET, PER_DAY, PER_HOUR, Reposts
from riftwatch.detectors.alerts.spikes import FlowWatch
from riftwatch.detectors.alerts.surge import REPLY, Surge
from riftwatch.detectors.alerts.surge_evidence import surge_alert
from riftwatch.schemas.arrays import UInt64s
from riftwatch.schemas.catalogue.alerts import COORDINATION_READY
from riftwatch.schemas.catalogue.metric import Sample
from riftwatch.schemas.events import layer_name
from riftwatch.schemas.times import DAY

_TESTS_A_WEEK = 25 * 7 * PER_DAY
_NULL_DAYS = 7
# Newcomers vary more from day to day than their null allows, so they need this much more evidence.
_NEW_MARGIN = 1.4
_DAYS_TO_KNOW_A_PACE = 4


class Together:
    """The tests of acting together. A replay runs them on a day, and then learns from that day."""

    def __init__(self, recent: Recent) -> None:
        self.recent, self.joins, self.crowds = recent, Joins(recent), Crowds(recent)

    def findings(self, nulls: "Nulls", threshold: float) -> Iterator[Finding]:
        """Those of lockstep, of the same group, and of unusual crowds."""
        yield from lockstep_findings(self.recent, threshold)
        yield from self.joins.findings(float(np.median(nulls.chances)) if nulls.chances else 1.0)
        if nulls.new:
            higher = threshold * _NEW_MARGIN
            yield from self.crowds.findings("new_accounts", _median(nulls.new), higher)
        if len(nulls.keen) >= _DAYS_TO_KNOW_A_PACE:
            yield from self.crowds.findings("few_accounts", _median(nulls.keen), threshold)


@dataclass
class Nulls:
    """What each of the last days showed of ordinary behaviour. The tests take the median day."""

    chances: list[float] = field(default_factory=list)
    new: list[Spread] = field(default_factory=list)
    keen: list[Spread] = field(default_factory=list)

    def learn(self, day: Together) -> None:
        chance = day.joins.chance()
        new, keen = day.crowds.spread("new_accounts"), day.crowds.spread("few_accounts")
        self.chances = [*self.chances, chance][-_NULL_DAYS:] if chance is not None else self.chances
        self.new = [*self.new, new][-_NULL_DAYS:] if new else self.new
        self.keen = [*self.keen, keen][-_NULL_DAYS:] if keen else self.keen


@dataclass(eq=False)
class SurgeDetector(Detector[Surge]):
    FALSE_ALERT_SHARE = 0.8

    flows: FlowWatch = field(default_factory=FlowWatch)
    nulls: Nulls = field(default_factory=Nulls)

    def __post_init__(self) -> None:
        self._usual: dict[tuple[str, int], Usual] = {}
        # By layer and day, with the number of reposts that were counted. Late ones raise it.
        self._received: dict[tuple[str, int], tuple[int, Received]] = {}
        self._whole_day: Together | None = None  # if the last call was for one
        self._attention: list[Sample] = []
        self._is_watching = False

    def at_midnight(self, context: Context, midnight: Midnight) -> None:
        now = midnight.time // DAY * PER_DAY
        if not self._whole_day or self._whole_day.recent.end != now:
            yesterday = Recent(context.reposts, now - PER_DAY, now)
            self._whole_day = Together(yesterday) if len(yesterday) >= FEWEST_ACCOUNTS else None
        if self._whole_day:
            self.nulls.learn(self._whole_day)
        self._whole_day = None
        for surge in self.episodes:
            if surge.closed and surge.closed < now - LOOKBACK:
                surge.targets = surge.targets[:0]  # No finding can reach back to it any more.
        self.flows.at_midnight(context, midnight, self.false_alerts_per_week(context))

    def judge(self, context: Context, start: int, end: int) -> bool:
        changed = self.flows.judge(context, start, end, self.false_alerts_per_week(context))
        known = min(end, context.last_event // BUCKET + 1)
        self._usual = {
            key: each for key, each in self._usual.items() if key[1] >= start // PER_DAY - 1
        }
        self._attention, self._is_watching = [], False
        for layer, history in _layers(context):
            self._is_watching |= history.any_between(end - PER_DAY, end)
            if start < known:
                changed |= self._judge_layer(context, layer, Recent(history, start, known))
            if context.members.roster.members:
                usual = self._usual_of(layer, history, (end - 1) // PER_DAY)
                self._attention += attention_samples(history, usual, context.members, layer, end)
        return changed

    def samples(self, judged: int) -> Iterator[Sample]:
        yield from self.flows.samples(judged)
        yield COORDINATION_READY.sample(int(self._is_watching))
        yield from self._attention

    def forget(self, context: Context, accounts: UInt64s) -> None:
        self.flows.forget(context, accounts, self.false_alerts_per_week(context))
        self._usual, self._received, self._whole_day, self._attention = {}, {}, None, []
        for surge in self.episodes:
            surge.targets = np.setdiff1d(surge.targets, accounts)

    def _usual_of(self, layer: str, history: Reposts, day: int) -> Usual:
        if (layer, day) not in self._usual:
            self._received = {
                key: each for key, each in self._received.items() if key[1] >= day - USUAL_DAYS
            }
            days = range(day - USUAL_DAYS, day)
            self._usual[layer, day] = Usual([self._received_on(layer, history, n) for n in days])
        return self._usual[layer, day]

    def _received_on(self, layer: str, history: Reposts, day: int) -> Received:
        size = sum(len(segment.buckets) for segment in history.segments(day, day))
        if (layer, day) not in self._received or self._received[layer, day][0] != size:
            self._received[layer, day] = size, Received.on(history, day)
        return self._received[layer, day][1]

    def _judge_layer(self, context: Context, layer: str, recent: Recent) -> bool:
        surges = [
            each
            for each in self.episodes
            if each.layer == layer and (len(each.targets) or not each.closed)
        ]
        before = {id(each): each.outline for each in surges}
        if len(recent) < FEWEST_ACCOUNTS and not surges:
            return False
        usual = self._usual_of(layer, recent.history, recent.start // PER_DAY)
        for surge in surges:
            if surge.odds is None:
                surge.weigh(recent, usual)
        for finding in self._findings(context, layer, recent, usual) if len(recent) else ():
            for surge in surges:
                surge.follow(recent, finding.bucket)
            if not finding.is_warning and any(each.is_about(finding, recent) for each in surges):
                continue
            found = Surge.of(finding, layer, recent, usual)
            name = partial(found.name, finding.rows, recent, self.flows.labels, context.members)
            if _take(found, finding, surges, recent, usual, name):
                name()
                surges.append(found)
                self.episodes.append(found)
        changed = False
        for surge in surges:
            surge.follow(recent, recent.end)
            earlier = before.get(id(surge))
            if surge.outline != earlier:
                surge.alert = surge_alert(surge, recent.history, self.flows.labels, context.members)
                changed |= earlier is None or earlier.milestones != surge.outline.milestones
        return changed

    def _findings(
        self, context: Context, layer: str, recent: Recent, usual: Usual
    ) -> list[Finding]:
        """Those of every test, in the order in which they are to be taken."""
        threshold = least_evidence(self.false_alerts_per_week(context))
        found: list[Finding] = []
        if layer == REPLY or usual.days:
            new_share = _median(self.nulls.new).mean if self.nulls.new else 1.0
            found += attention_findings(
                recent, usual, context.members, threshold, new_share, of_replies=layer == REPLY
            )
            if not usual.days:
                found = [each for each in found if _begins_in_sight(each, recent, context)]
        if layer != REPLY:
            together = Together(recent)
            self._whole_day = together if recent.end - recent.start == PER_DAY else None
            found += together.findings(self.nulls, threshold)
        found = [
            each
            for each in found
            if len(recent.tally(recent.sources, each.rows).firsts) >= FEWEST_ACCOUNTS
        ]
        if layer != REPLY:
            found += self.flows.findings(recent, usual, threshold)
        return sorted(
            found,
            key=lambda each: (
                each.bucket,
                each.is_weak,
                not each.is_warning,
                -len(each.rows),
                each.pattern,
                recent.times[each.rows[0]],
            ),
        )


def least_evidence(false_per_week: float) -> float:
    """The threshold of every test, in nats."""
    return math.log(_TESTS_A_WEEK / false_per_week)


def _begins_in_sight(finding: Finding, recent: Recent, context: Context) -> bool:
    """With no usual level, attention is news only if it began while events were coming in."""
    first, target = int(recent.buckets[finding.rows[0]]), recent.targets[finding.rows]
    before = recent.targets[recent.span(2 * first - finding.bucket, first)]
    was_watched = any(
        history.any_between(first - PER_DAY, first - PER_HOUR) for _, history in _layers(context)
    )
    return was_watched and bool(np.isin(before, target).sum() <= len(target) / 5)


def _take(
    found: Surge,
    finding: Finding,
    surges: list[Surge],
    recent: Recent,
    usual: Usual,
    name: Callable[[], None],
) -> bool:
    """Let an episode take the finding in. Returns True if it is a new happening instead.

    `name` gives `found` its kind, which only an episode's first warning needs.
    """
    related = [surge for surge in surges if surge.covers(found, finding, recent)]
    for surge in sorted(related, key=lambda each: (each.warned is None, each.closed is not None)):
        if surge.closed is not None:
            if surge.warned or not finding.is_warning:
                return False
        elif not finding.is_warning or surge.warned or found.start <= surge.start + PER_HOUR:
            if found.warned and not surge.warned:
                name()
            surge.take(found, recent, usual)
            return False
        elif not finding.is_weak:
            # A post was popular for hours before this began, so the two are separate happenings.
            surge.close(finding.bucket, min(surge.end, found.start))
    return not finding.is_weak


def _layers(context: Context) -> list[tuple[str, Reposts]]:
    if not context.settings.camps.enabled:
        return []
    layers = {REPLY: context.replies, layer_name(context.settings.camps.layer): context.reposts}
    return list(layers.items())


def _median(spreads: list[Spread]) -> Spread:
    return Spread(*np.median(spreads, axis=0).tolist())
