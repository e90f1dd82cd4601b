"""An episode of attention to some authors: whom it is about, and when it starts and ends."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from riftwatch.detectors.accounts import distinct
from riftwatch.detectors.alerts.attention import Usual
from riftwatch.detectors.alerts.base import Members, alert_id
from riftwatch.detectors.alerts.flow import FlowLabels
from riftwatch.detectors.alerts.recent import LOOKBACK, Finding, Recent
from riftwatch.detectors.alerts.reposts import BUCKET
from riftwatch.detectors.alerts.spike_extent import STILL_RAISED, deadline, follow
from riftwatch.schemas.alerts import COORDINATION, ROSTER, SPIKE, Alert, Kind, Pattern
from riftwatch.schemas.arrays import Bools, Floats, Int32s, UInt64s
from riftwatch.schemas.catalogue.polarization import CAMP_NAMES
from riftwatch.schemas.events import ALL_TOPICS

REPLY = "reply"

# The rows of these patterns are the very events that were arranged. Others' include ordinary ones.
_EXACT = ("lockstep", "same_group")
_REACH = 4
_FADED = 0.15  # An episode is over once it has fallen to this share of its first excess.
_LEAST_FLOW_SHARE = 0.25  # A camp's flow has risen if the excess is this much of it.


class Outline(NamedTuple):
    """All that an alert depends on, beside the events."""

    milestones: tuple[int | None, int | None]
    extent: tuple[int, int, int]
    patterns: tuple[Pattern, ...]


@dataclass(eq=False)
class Surge:
    """Times are buckets since 1970. It covers the events of its `targets` from `start` to `end`."""

    layer: str
    targets: UInt64s  # ascending
    start: int
    end: int
    raised: int
    warned: int | None
    patterns: list[Pattern]
    # The events that the targets usually get, for each that anyone else gets. See `weigh`.
    odds: float | None
    # It lasts while they get over `ratio` times that, and over `floor` in each bucket.
    ratio: float
    floor: float
    closed: int | None = None
    id: str = ""
    kind: Kind = COORDINATION
    topic: str | None = None
    camp: int | None = None
    alert: Alert | None = None

    @classmethod
    def of(cls, finding: Finding, layer: str, recent: Recent, usual: Usual) -> "Surge":
        now, buckets = finding.bucket, recent.buckets[finding.rows]
        # A long window goes on showing an episode that is over, so its last rows prove little.
        doubted = len(buckets) // (20 if finding.pattern in _EXACT else 2)
        first, last = int(buckets[0]), int(buckets[-1 - doubted])
        firsts = recent.tally(recent.targets, finding.rows).firsts
        targets = recent.accounts[np.sort(recent.targets[firsts])]
        if finding.pattern not in _EXACT:
            targets = _risen(targets, recent, recent.span(first, now), usual)
        warned = now if finding.is_warning else None
        surge = cls(layer, targets, first, last + 1, now, warned, [finding.pattern], None, 1, 0)
        surge.weigh(recent, usual)
        latest = int(buckets[-1]) + 1
        observed, expected = surge._series(recent, first, latest)
        surge.ratio = max(math.sqrt(observed.sum() / (expected.sum() + 1)), STILL_RAISED)
        surge.floor = _FADED * max(float((observed - expected).mean()), 0)
        if finding.start is not None:
            surge.start = finding.start
        elif finding.pattern not in _EXACT:
            # What a short window shows cannot have gone on for long, or it would have shown before.
            reach = min(_REACH * (now - first), LOOKBACK)
            observed, expected = surge._series(recent, now - reach, latest)
            surplus = observed - np.maximum(surge.ratio * expected, surge.floor)
            surge.start = latest - 1 - int(np.argmax(np.cumsum(surplus[::-1])))
        surge.end = max(surge.end, surge.start + 1)
        surge.end += surge._gain(recent, now)[0]
        return surge

    @property
    def closed_at(self) -> int | None:
        return self.closed and self.closed * BUCKET

    @property
    def outline(self) -> Outline:
        extent = self.start, self.end, len(self.targets)
        return Outline((self.warned, self.closed), extent, tuple(self.patterns))

    def name(
        self, rows: Int32s, recent: Recent, labels: Mapping[str, FlowLabels], members: Members
    ) -> None:
        """Give a new episode its id and the first kind that fits.

        The finding's `rows` decide, since its authors are also reposted on other topics.
        """
        span = recent.span(max(self.start, int(recent.buckets[rows[0]])), self.raised)
        own, found = recent.rows_to(self.targets, span), rows[self._is_own(recent, rows)]
        excess = len(own) - (self.odds or 0) * (max(span.stop - span.start, 0) - len(own))
        history = recent.history
        counts = np.bincount(recent.topics[found], minlength=len(history.topics) + 1)
        shares = {
            topic: counts[history.numbers(topic)].sum() / len(found) for topic in history.names()
        }
        most = [topic for topic, share in shares.items() if share > 0.5]
        most.sort(key=lambda topic: (topic == ALL_TOPICS, -shares[topic], topic))
        self.topic = next((topic for topic in most if topic != ALL_TOPICS), None)
        for topic in (topic for topic in most if topic in labels and self.layer != REPLY):
            for camp in range(labels[topic].camps):
                elite = labels[topic].elite_of(camp)
                aimed = recent.in_topic(topic, found) & recent.marked(elite)[recent.targets[found]]
                if self.kind != SPIKE and aimed.mean() > 0.5:
                    flow = recent.in_topic(topic, recent.rows_to(elite, span))
                    if excess >= _LEAST_FLOW_SHARE * flow.sum():
                        self.kind, self.topic, self.camp = SPIKE, topic, camp
        is_on_roster = recent.marked(members.ascending)[recent.targets[found]].mean() > 0.5
        if self.kind != SPIKE and is_on_roster and 2 * excess > len(own):
            self.kind, self.topic = ROSTER, None
        # A number tells apart two that are raised at once. Pseudonyms would change with the key.
        camp_name = "" if self.camp is None else CAMP_NAMES[self.camp]
        details = (self.topic or "", camp_name, self.layer, str(recent.times[own].sum()))
        self.id = alert_id(self.raised * BUCKET, self.kind, *details)

    def is_about(self, finding: Finding, recent: Recent) -> bool:
        """Whether it is open, and all the finding's events go to its authors."""
        return self.closed is None and bool(self._is_own(recent, finding.rows).all())

    def covers(self, found: "Surge", finding: Finding, recent: Recent) -> bool:
        """Whether a finding is about the same happening: mostly its authors, or its accounts."""
        rows = finding.rows
        if self.closed is not None and recent.buckets[rows[len(rows) // 2]] >= self.end:
            return False
        known = self._is_own(recent, rows[found._is_own(recent, rows)]).mean()
        goes_on = self.warned and finding.pattern in self.patterns
        if known > (0 if goes_on else 0.5):
            return True
        span = recent.span(max(self.start, finding.bucket - LOOKBACK), self.end)
        own = recent.rows_to(self.targets, span)
        accounts = recent.sources[recent.tally(recent.sources, rows).firsts]
        theirs = np.zeros(len(recent.accounts), np.bool_)
        theirs[accounts] = True
        shared = own[theirs.take(recent.sources.take(own))]
        # A popular post may chance to be among the finding's, but its crowd is then another one.
        if 4 * len(shared) > len(own) and 2 * found._is_own(recent, own).sum() > len(own):
            return True
        in_both = len(recent.tally(recent.sources, shared).firsts)
        return finding.pattern in _EXACT and 2 * in_both > len(accounts)

    def take(self, found: "Surge", recent: Recent, usual: Usual) -> None:
        """Join another finding about this open episode."""
        if found.warned and not self.warned:
            # What was arranged is now known better than when it only looked popular.
            self.warned, self.patterns, self.start = found.warned, found.patterns, found.start
            self.targets, self.odds = found.targets, found.odds
            self.kind, self.topic, self.camp = found.kind, found.topic, found.camp
            self.ratio, self.floor, self.end = found.ratio, found.floor, found.end
        elif bool(found.warned) == bool(self.warned):
            self.patterns = sorted({*self.patterns, *found.patterns})
            self.end = max(self.end, found.end)
            if found.patterns[0] == "same_group":
                self.start = min(self.start, found.start)
            # Later findings reach back over the episode, and pick up ordinary posts on the way.
            is_early = found.raised <= self.raised + LOOKBACK // 6 or found.patterns[0] in _EXACT
            targets = distinct(np.concatenate([self.targets, found.targets]))
            if is_early and len(targets) > len(self.targets):
                self.targets = targets
                self.weigh(recent, usual)

    def follow(self, recent: Recent, until: int) -> None:
        """Extend it while its authors get more than usual, and close it once they have not."""
        if self.closed is not None:
            return
        until = min(until, deadline(self.raised))
        gained, over = self._gain(recent, until)
        start, self.end = self.end, self.end + gained
        if over is not None or until == deadline(self.raised):
            self.closed = until if over is None else max(start + over, self.raised)

    def close(self, now: int, end: int) -> None:
        self.closed, self.end = now, max(end, self.start + 1)

    def weigh(self, recent: Recent, usual: Usual) -> None:
        if usual.days:
            self.odds = usual.together(self.targets)
        else:  # On the first day, the hours before it show what is usual.
            span = recent.span(max(self.raised, self.end) - LOOKBACK, self.start)
            own = len(recent.rows_to(self.targets, span))
            self.odds = (own + 0.5) / (max(span.stop - span.start, 0) - own + 0.5)

    def _gain(self, recent: Recent, until: int) -> tuple[int, int | None]:
        observed, expected = self._series(recent, self.end, max(until, self.end))
        return follow(observed, np.maximum(self.ratio * expected, self.floor), 1.0, calm_reposts=0)

    def _is_own(self, recent: Recent, rows: Int32s) -> Bools:
        return recent.marked(self.targets).take(recent.targets.take(rows))

    def _series(self, recent: Recent, start: int, end: int) -> tuple[Floats, Floats]:
        """What the targets got in each bucket, and what the other events lead one to expect."""
        counts = recent.received(self.targets, start, end)
        return counts[0], (self.odds or 0) * counts[1]


def _risen(targets: UInt64s, recent: Recent, span: slice, usual: Usual) -> UInt64s:
    """Those of the targets that got clearly more than usual, or all if none stands out."""
    if len(targets) == 1:
        return targets
    got = recent.accounts[recent.targets[recent.rows_to(targets, span)]]
    counts = np.bincount(np.searchsorted(targets, got), minlength=len(targets))
    others = span.stop - span.start - len(got)
    risen = counts >= STILL_RAISED * usual.each(targets) * others + 2
    return targets[risen] if risen.any() else targets
