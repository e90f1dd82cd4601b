"""Attention: the reposts or replies that a party or a roster account gets, against its usual share.

What else happens in the layer at the same moment sets the level, so the hour, the news and a
backlog cancel. docs/alerts.md describes the method.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from riftwatch.detectors.accounts import distinct, places_in
from riftwatch.detectors.alerts.base import Members
from riftwatch.detectors.alerts.recent import (
    FEWEST_ACCOUNTS,
    Finding,
    Grouped,
    Recent,
    RowCounts,
    rows_from,
)
from riftwatch.detectors.alerts.reposts import PER_DAY, PER_HOUR, Reposts
from riftwatch.detectors.compiled import kernel
from riftwatch.schemas.alerts import Pattern
from riftwatch.schemas.arrays import Bools, Floats, Int32s, Int64s, UInt64s
from riftwatch.schemas.catalogue.alerts import ATTENTION_EXPECTED, ATTENTION_OBSERVED
from riftwatch.schemas.catalogue.metric import Sample
from riftwatch.schemas.events import ALL_TOPICS

USUAL_DAYS = 7
_WIDTHS = (1, 3, 12, 36)  # in buckets
# Attention swings widely by itself, so it must stand out against this multiple, plus a few.
_ACCOUNT_SWING, _PARTY_SWING, _A_FEW = 5.0, 3.0, 5.0
_USUAL_PEAKS = 3.0  # An account's popular post is no news up to this multiple of its usual peak.
_TOP = 2  # authors that may just be popular
_NEARLY_ALL, _MOSTLY, _RARE = 0.9, 0.75, 0.1
_RETURNS = 0.25  # the share of visits that are not an account's first
# A rise that shows nothing but its size must pass a bar that is higher by so many events.
_MORE_REPLIES, _MORE_REPOSTS = 10.0, 20.0
_STEADY_BUCKETS, _LONG_STEADY_BUCKETS, _STEADY_EVENTS = 7, 24, 150
_SHOWN_PARTIES, _SHOWN_ACCOUNTS = 12, 10


class Received(NamedTuple):
    """Who got events on one day: each one's pseudonym, total and busiest hour."""

    accounts: UInt64s
    totals: Int32s
    peaks: Int32s

    @classmethod
    def on(cls, history: Reposts, day: int) -> "Received":
        targets = [np.empty(0, np.uint64)]
        for segment in history.segments(day, day):
            is_target = np.zeros(len(segment.accounts), np.bool_)
            is_target[segment.targets] = True
            targets.append(segment.accounts[is_target])
        accounts = distinct(np.concatenate(targets))
        table = _by_hour(history, accounts, day * PER_DAY)[:, :-1]
        return cls(accounts, table.sum(axis=0, dtype=np.int32), table.max(axis=0))


def _by_hour(history: Reposts, accounts: UInt64s, start: int) -> Int32s:
    """What these ascending accounts, and last all others, got in the 24 hours from a bucket."""
    table = np.zeros((24, len(accounts) + 1), np.int32)
    for segment in history.segments(start // PER_DAY, (start + PER_DAY - 1) // PER_DAY):
        rows, places = history.rows(segment, ALL_TOPICS), places_in(accounts, segment.accounts)
        _count(segment.targets[rows], segment.buckets[rows], places, start, table)
    return table


@kernel
def _count(targets: Int32s, buckets: Int32s, places: Int32s, start: int, table: Int32s) -> None:
    for row in range(len(targets)):
        if 0 <= buckets[row] - start < PER_DAY:
            table[(buckets[row] - start) // PER_HOUR, places[targets[row]]] += 1


class Usual:
    """What accounts got in one layer, on those of the last days that had any event."""

    def __init__(self, last_days: Sequence[Received]) -> None:
        days = [day for day in last_days if day.totals.any()]
        self.days = len(days)
        self._accounts = distinct(
            np.concatenate([np.empty(0, np.uint64), *(day.accounts for day in days)])
        )
        # These have a column for each day, and a last row of zeros for accounts that got nothing.
        self._totals, self._peaks = np.zeros((2, len(self._accounts) + 1, self.days), np.int32)
        for column, (targets, totals, peaks) in enumerate(days):
            rows = places_in(self._accounts, targets)
            self._totals[rows, column], self._peaks[rows, column] = totals, peaks
        self._everyone = self._totals.sum(axis=0)

    def together(self, accounts: UInt64s) -> float:
        """Their usual events for every one that goes to anyone else. Accounts ascend."""
        return float(self._odds(self._totals[self._rows(accounts)].sum(axis=0, keepdims=True))[0])

    def each(self, accounts: UInt64s) -> Floats:
        return self._odds(self._totals[self._rows(accounts)])

    def of_parties(self, members: Members) -> Floats:
        aligned = members.party_numbers >= 0
        own = np.zeros((len(members.roster.parties), self.days), np.int64)
        totals = self._totals[self._rows(members.ascending[aligned])]
        for day in range(self.days):
            own[:, day] = np.bincount(members.party_numbers[aligned], totals[:, day], len(own))
        return self._odds(own)

    def peaks(self, accounts: UInt64s) -> Floats:
        """Each account's busiest hour on the median day."""
        peaks = self._peaks[self._rows(accounts)]
        return _median_day(peaks) if self.days else np.zeros(len(accounts))

    def _rows(self, accounts: UInt64s) -> Int32s:
        return places_in(self._accounts, accounts)

    def _odds(self, own: Int32s | Int64s) -> Floats:
        """The median day's, so that a campaign does not become the usual, or 1 with no past."""
        odds = (own + 0.5) / (self._everyone - own + 0.5)
        return _median_day(odds) if self.days else np.ones(len(own))


def _median_day(table: Floats | Int32s) -> Floats:
    """The median of each row. numpy's own is several times slower on tables this small."""
    ordered: Floats = np.sort(table).astype(np.float64)
    days = table.shape[1]
    return (ordered[:, days // 2] + ordered[:, (days - 1) // 2]) / 2


def attention_findings(
    recent: Recent,
    usual: Usual,
    members: Members,
    threshold: float,
    new_share: float,
    *,
    of_replies: bool,
) -> Iterator[Finding]:
    """Any author's rise is a warning if it looks arranged. Else only the roster's is reported."""
    places = places_in(members.ascending, recent.accounts)
    is_watched = np.diff(recent.by_target.starts) >= FEWEST_ACCOUNTS
    authors = np.flatnonzero(is_watched & ((places >= 0) | (not of_replies)))
    watched, is_listed = recent.accounts[authors], (places[authors] >= 0).tolist()
    highs, odds = (_USUAL_PEAKS * usual.peaks(watched)).tolist(), usual.each(watched)
    surges = _surges(recent, recent.by_target, authors, _ACCOUNT_SWING * odds, threshold)
    for bucket, author, rows, bar in surges:
        rise = _Rise(recent, bucket, rows, bar, threshold)
        is_high = len(rows) >= highs[author]
        pattern: Pattern | None = None
        if is_listed[author] and not of_replies and rise.is_a_swarm(new_share):
            pattern = "new_accounts"
        elif is_high and not of_replies:
            pattern = rise.how_taken_up()
        if is_high and is_listed[author] and not pattern:
            pattern = rise.how_it_came(of_replies=of_replies)
        if pattern:
            yield Finding(bucket, rows, pattern, is_warning=pattern != "popular_post")

    odds = _PARTY_SWING * usual.of_parties(members)
    parties = np.append(members.party_numbers, -1).astype(np.int32)[places][recent.targets]
    by_party = Grouped.of(parties, len(odds))
    for bucket, _, rows, bar in _surges(recent, by_party, np.arange(len(odds)), odds, threshold):
        if _is_spread(recent.tally(recent.targets, rows), len(rows), bar, threshold):
            yield Finding(bucket, rows, "broad", is_warning=True)


@dataclass
class _Rise:
    """The events that one author got in a window that ends at `bucket`, far above `bar`."""

    recent: Recent
    bucket: int
    rows: Int32s
    bar: float
    threshold: float

    @property
    def is_by_newcomers(self) -> bool:
        return self._share(self.recent.past.is_new) >= _NEARLY_ALL

    @property
    def visits(self) -> Int32s:
        return self.rows[self.recent.opens_visit.take(self.rows)]

    def is_a_swarm(self, new_share: float) -> bool:
        """One popular post may reach only new accounts, unless those are rare or come evenly."""
        return self.is_by_newcomers and (
            self._is_on_many_posts(self.visits)
            or new_share <= _RARE
            or (new_share <= 0.5 and self._is_steady(_STEADY_BUCKETS))
        )

    def how_taken_up(self) -> Pattern | None:
        """How strangers take up the author's posts, if no popular post or thread explains it."""
        recent = self.recent
        if self._share(recent.past.is_stranger) < _MOSTLY:
            return None
        visits = self.visits
        visits = visits[recent.past.is_stranger.take(visits)]
        firsts = recent.tally(recent.sources, visits).firsts
        returns = len(visits) - len(firsts)
        if returns >= _RETURNS * len(visits) and self._stands_out(returns):
            return "same_group"
        # The readers of a thread all come in at its first post.
        return "broad" if self._is_on_many_posts(firsts) else None

    def how_it_came(self, *, of_replies: bool) -> Pattern | None:
        """A rise that keeps an even pace, a pile-on, or else a popular post if it is large."""
        if self._is_steady(_LONG_STEADY_BUCKETS) and not self._is_on_one_post():
            return "new_accounts" if not of_replies and self.is_by_newcomers else "broad"
        if self._stands_out(len(self.rows), _MORE_REPLIES if of_replies else _MORE_REPOSTS):
            return "broad" if of_replies else "popular_post"
        return None

    def _stands_out(self, count: int, more: float = 0.0) -> bool:
        return surprise(count, self.bar + more) >= self.threshold

    def _share(self, flags: Bools) -> float:
        return int(np.count_nonzero(flags.take(self.rows))) / len(self.rows)

    def _is_on_many_posts(self, rows: Int32s) -> bool:
        tally = self.recent.tally(self.recent.posts, rows)
        return _is_spread(tally, len(rows), self.bar, self.threshold)

    def _is_on_one_post(self) -> bool:
        rows = self.rows[self.recent.has_post.take(self.rows)]
        return 2 * self.recent.tally(self.recent.posts, rows).most > len(rows)

    def _is_steady(self, length: int) -> bool:
        """Whether events have come at one pace since an abrupt start. Sharing swells and fades."""
        if len(self.rows) < _STEADY_EVENTS:
            return False
        ages = self.bucket - 1 - self.recent.buckets.take(self.rows)
        counts = np.bincount(ages, minlength=length + 2).tolist()
        run, before = counts[:length], counts[length + 1 :]
        mean = sum(run) / length
        is_even = max(max(run) - mean, mean - min(run)) <= 2.5 * math.sqrt(mean)
        return bool(sum(run) >= _STEADY_EVENTS and is_even and sum(before) <= mean / 4)


def is_broad(
    recent: Recent, rows: Int32s, span: slice, expected_flow: float, usual: Usual, threshold: float
) -> bool:
    """Whether a spike in a camp's flow is more than one or two popular authors can explain."""
    targets, counts = np.unique(recent.targets[rows], return_counts=True)
    expected = usual.each(recent.accounts[targets]) * (span.stop - span.start - len(rows))
    excess = np.maximum(counts - expected, 0)
    rest, top = np.split(np.argsort(excess), [-_TOP])
    rest = rest[excess[rest] > 0]
    nats = surprise(int(counts[rest].sum()), float(expected[rest].sum()) + _A_FEW)
    return bool(excess[top].sum() <= _MOSTLY * (len(rows) - expected_flow) and nats >= threshold)


def attention_samples(
    history: Reposts, usual: Usual, members: Members, layer: str, end: int
) -> Iterator[Sample]:
    """The last day's attention to the parties and the accounts that got the most."""
    totals = _by_hour(history, members.ascending, end - PER_DAY).sum(axis=0)
    places, everything = np.flatnonzero(totals[:-1]), int(totals.sum())
    listed, got = members.ascending[places], totals[places]
    parties, names = members.party_numbers[places], members.roster.parties
    by_party = np.bincount(parties[parties >= 0], got[parties >= 0], len(names)).astype(np.int64)
    shown = [
        (int(by_party[n]), names[n], "", odds) for n, odds in enumerate(usual.of_parties(members))
    ]
    shown = sorted(shown, key=lambda each: (-each[0], each[1]))[:_SHOWN_PARTIES]
    least = np.sort(got)[-_SHOWN_ACCOUNTS:].min(initial=everything)
    tops = zip(
        listed[got >= least].tolist(),
        got[got >= least].tolist(),
        usual.each(listed[got >= least]),
        strict=True,
    )
    accounts = [
        (count, members.by_pseudonym[each].party or "", members.by_pseudonym[each].account, odds)
        for each, count, odds in tops
    ]
    shown += sorted(accounts, key=lambda each: (-each[0], each[2]))[:_SHOWN_ACCOUNTS]
    for count, party, account, odds in shown if everything else ():
        yield ATTENTION_OBSERVED.sample(count, layer, party, account)
        if usual.days:
            yield ATTENTION_EXPECTED.sample(
                float(everything * odds / (1 + odds)), layer, party, account
            )


def _is_spread(tally: RowCounts, events: int, bar: float, threshold: float) -> bool:
    """Whether a surge still stands without its two most popular posts or authors."""
    rest = events - tally.most - tally.next_most
    return 3 * rest >= events and surprise(rest, bar) >= threshold


def _surges(
    recent: Recent, grouped: Grouped, groups: Int64s, odds: Floats, threshold: float
) -> Iterator[tuple[int, int, Int32s, float]]:
    """Each bucket and window in which one of `groups` stands out.

    It gives the bucket, the place in `groups`, the rows, and the bar that they pass.
    """
    origin = recent.start - _WIDTHS[-1]
    everyone = recent.edges[origin - recent.origin :]
    found = rows_from(_scan, 5, *grouped, groups, odds, everyone, everyone.copy(), threshold)
    for end, place, first, last, bar in found.tolist():
        yield origin + int(end), int(place), grouped.order[int(first) : int(last)], bar


@kernel
def surprise(count: int, mean: float) -> float:
    """The log likelihood ratio of a Poisson count above its mean."""
    return count * math.log(count / mean) - count + mean if count > mean else 0.0


@kernel
def _scan(
    order: Int32s,
    starts: Int64s,
    groups: Int64s,
    odds: Floats,
    everyone: Int64s,
    own: Int64s,
    threshold: float,
    found: Floats,
) -> int:
    """`everyone` has the first row of each bucket, and `own` gets a group's first in `order`."""
    total = 0
    for place in range(len(groups)):
        index, stop = starts[groups[place]], starts[groups[place] + 1]
        if stop - index <= 2 * _A_FEW:
            continue
        for end in range(len(everyone)):
            while index < stop and order[index] < everyone[end]:
                index += 1
            own[end] = index
            if end <= _WIDTHS[-1] or index == own[end - 1]:
                continue
            for width in _WIDTHS:
                first = own[end - width]
                others = everyone[end] - everyone[end - width] - (index - first)
                bar = odds[place] * (others + 1) + _A_FEW
                if surprise(index - first, bar) >= threshold:
                    if total < len(found):
                        found[total, 0], found[total, 1], found[total, 4] = end, place, bar
                        found[total, 2], found[total, 3] = first, index
                    total += 1
    return total
