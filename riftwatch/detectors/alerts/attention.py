"""Attention: the reposts or replies that a party or a roster account gets, against its usual share.

What else happens in the layer at the same moment sets the level, so the hour, the news and a
backlog cancel. docs/alerts.md describes the method.
"""

import math
from collections.abc import Iterator

import numpy as np

from riftwatch.detectors.accounts import places_in
from riftwatch.detectors.alerts.base import Members
from riftwatch.detectors.alerts.recent import Finding, Grouped, Recent
from riftwatch.detectors.alerts.reposts import PER_DAY, PER_HOUR, Reposts
from riftwatch.detectors.compiled import kernel
from riftwatch.schemas.alerts import Pattern
from riftwatch.schemas.arrays import Floats, Int32s, Int64s, UInt64s
from riftwatch.schemas.catalogue.alerts import ATTENTION_EXPECTED, ATTENTION_OBSERVED
from riftwatch.schemas.catalogue.metric import Sample
from riftwatch.schemas.events import ALL_TOPICS

_USUAL_DAYS = 7
_WIDTHS = (1, 3, 12, 36)  # in buckets
# Attention swings widely by itself, so it must stand out against this multiple, plus a few.
_ACCOUNT_SWING, _PARTY_SWING, _A_FEW = 5.0, 3.0, 5.0
_USUAL_PEAKS = 3.0  # An account's popular post is no news up to this multiple of its usual peak.
_TOP = 2  # posts or authors that may just be popular
_NEARLY_ALL, _MOSTLY, _RARE = 0.9, 0.75, 0.1
_RETURNS = 0.25
_STEADY_BUCKETS, _LONG_STEADY_BUCKETS, _STEADY_EVENTS = 7, 24, 150
_SHOWN_PARTIES, _SHOWN_ACCOUNTS = 12, 10


def _received(history: Reposts, start: int, end: int) -> tuple[UInt64s, Int64s, Int64s]:
    """Who got events in a day's buckets: each one's pseudonym, total and busiest hour."""
    targets, hours = [np.empty(0, np.uint64)], [np.empty((0, 24), np.int64)]
    for segment in history.segments(start // PER_DAY, (end - 1) // PER_DAY):
        rows = history.rows(segment, ALL_TOPICS)
        places, table = _by_hour(
            segment.targets[rows], segment.buckets[rows] - start, end - start, len(segment.accounts)
        )
        targets.append(segment.accounts[places])
        hours.append(table)
    accounts, which = np.unique(np.concatenate(targets), return_inverse=True)
    table = np.zeros((len(accounts), 24), np.int64)
    np.add.at(table, which, np.concatenate(hours))
    return accounts, table.sum(axis=1), table.max(axis=1)


@kernel
def _by_hour(targets: Int32s, buckets: Int32s, length: int, accounts: int) -> tuple[Int64s, Int64s]:
    inside = (buckets >= 0) & (buckets < length)
    places = np.flatnonzero(np.bincount(targets[inside], minlength=accounts))
    numbers, table = np.zeros(accounts, np.int64), np.zeros((len(places), 24), np.int64)
    numbers[places] = np.arange(len(places))
    for row in np.flatnonzero(inside):
        table[numbers[targets[row]], buckets[row] // PER_HOUR] += 1
    return places, table


class Usual:
    """What accounts got in one layer on the days before `today`."""

    def __init__(self, history: Reposts, today: int) -> None:
        days = (
            _received(history, d * PER_DAY, (d + 1) * PER_DAY)
            for d in range(today - _USUAL_DAYS, today)
        )
        self.days = [day for day in days if len(day[0])]

    def odds(self, accounts: UInt64s, groups: Int64s | None = None, count: int = 1) -> Floats:
        """Each group's usual events for every one that goes to anyone else. Accounts ascend.

        It is the median day's, so that a campaign does not become the usual, or 1 with no past.
        """
        groups = np.zeros(len(accounts), np.int64) if groups is None else groups
        by_day = []
        for targets, totals, _ in self.days:
            places = places_in(targets, accounts)
            own = np.bincount(groups[places >= 0], totals[places[places >= 0]], count)
            by_day.append((own + 0.5) / (totals.sum() - own + 0.5))
        odds: Floats = np.median(by_day, axis=0) if by_day else np.ones(count)
        return odds

    def each(self, accounts: UInt64s) -> Floats:
        return self.odds(accounts, np.arange(len(accounts)), len(accounts))

    def of_parties(self, members: Members) -> Floats:
        aligned, count = members.party_numbers >= 0, len(members.roster.parties)
        return self.odds(members.ascending[aligned], members.party_numbers[aligned], count)

    def peaks(self, accounts: UInt64s) -> Floats:
        """Each account's busiest hour on the median day."""
        by_day = [
            np.append(peaks, 0)[places_in(targets, accounts)] for targets, _, peaks in self.days
        ]
        peaks: Floats = np.median(by_day, axis=0) if by_day else np.zeros(len(accounts))
        return peaks


def attention_findings(
    recent: Recent,
    usual: Usual,
    members: Members,
    threshold: float,
    new_share: float,
    *,
    of_replies: bool,
) -> Iterator[Finding]:
    places = places_in(members.ascending, recent.accounts)
    listed = recent.accounts[places >= 0]
    accounts = np.where(places >= 0, np.cumsum(places >= 0) - 1, -1)[recent.targets]
    peaks, odds = usual.peaks(listed), _ACCOUNT_SWING * usual.each(listed)
    for bucket, account, rows, bar in _surges(recent, accounts, odds, threshold):
        is_high = len(rows) >= _USUAL_PEAKS * peaks[account]
        is_new = not of_replies and recent.past.is_new[rows].mean() >= _NEARLY_ALL
        # One popular post may reach only new accounts, unless those are rare or come evenly.
        if is_new and (
            _is_spread(recent.posts[rows], bar, threshold)
            or new_share <= _RARE
            or (new_share <= 0.5 and _is_steady(recent.buckets[rows], bucket, _STEADY_BUCKETS))
        ):
            yield Finding(bucket, rows, "new_accounts", is_warning=True)
        elif is_high and not of_replies and (pattern := _taken_up(recent, rows, bar, threshold)):
            yield Finding(bucket, rows, pattern, is_warning=True)
        elif is_high and _is_steady(recent.buckets[rows], bucket, _LONG_STEADY_BUCKETS):
            yield Finding(bucket, rows, "new_accounts" if is_new else "broad", is_warning=True)
        elif is_high and surprise(len(rows), bar + 4 * _A_FEW) >= threshold:
            yield Finding(bucket, rows, "broad" if of_replies else "popular_post", of_replies)

    odds = _PARTY_SWING * usual.of_parties(members)
    parties = np.append(members.party_numbers, -1)[places][recent.targets]
    for bucket, _, rows, bar in _surges(recent, parties, odds, threshold):
        if _is_spread(recent.targets[rows], bar, threshold):
            yield Finding(bucket, rows, "broad", is_warning=True)


def is_broad(recent: Recent, rows: Int64s, span: slice, usual: Usual, threshold: float) -> bool:
    """Whether a spike in a camp's flow is more than one or two popular authors can explain."""
    targets, counts = np.unique(recent.events["target"][rows], return_counts=True)
    expected = usual.each(targets) * (span.stop - span.start - len(rows))
    excess = np.maximum(counts - expected, 0)
    rest = np.argsort(excess)[:-_TOP]
    rest = rest[excess[rest] > 0]
    nats = surprise(int(counts[rest].sum()), float(expected[rest].sum()) + _A_FEW)
    return bool(4 * excess[rest].sum() >= excess.sum() and nats >= threshold)


def attention_samples(
    history: Reposts, usual: Usual, members: Members, layer: str, end: int
) -> Iterator[Sample]:
    """The last day's attention to the parties and the accounts that got the most."""
    targets, totals, _ = _received(history, end - PER_DAY, end)
    places = places_in(members.ascending, targets)
    listed, got, everything = targets[places >= 0], totals[places >= 0], int(totals.sum())
    parties, names = members.party_numbers[places[places >= 0]], members.roster.parties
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


def _taken_up(recent: Recent, rows: Int64s, bar: float, threshold: float) -> Pattern | None:
    """How strangers take up an author's posts, if no popular post or thread explains it."""
    strangers = rows[recent.past.is_stranger[rows]]
    if len(strangers) < _MOSTLY * len(rows):
        return None
    visits = strangers[recent.opens_visit[strangers]]
    _, firsts = np.unique(recent.sources[visits], return_index=True)
    returns = len(visits) - len(firsts)
    if returns >= _RETURNS * len(visits) and surprise(returns, bar) >= threshold:
        return "same_group"
    # The readers of a thread all come in at its first post.
    return "broad" if _is_spread(recent.posts[visits[firsts]], bar, threshold) else None


def _is_steady(buckets: Int64s, now: int, length: int) -> bool:
    """Whether events have come at one pace since an abrupt start. Sharing swells and fades."""
    counts = np.bincount(now - 1 - buckets, minlength=length + 2)
    run, before = counts[:length], counts[length + 1 :]
    is_even = np.abs(run - run.mean()).max() <= 2.5 * math.sqrt(run.mean())
    is_abrupt = before.sum() <= run.mean() / 4
    return bool(run.sum() >= _STEADY_EVENTS and is_even and is_abrupt)


def _is_spread(items: Int64s, bar: float, threshold: float) -> bool:
    """Whether a surge still stands without its most popular posts or authors."""
    rest = len(items) - int(np.sort(np.unique(items, return_counts=True)[1])[-_TOP:].sum())
    return 3 * rest >= len(items) and surprise(rest, bar) >= threshold


def _surges(
    recent: Recent, groups: Int64s, odds: Floats, threshold: float
) -> Iterator[tuple[int, int, Int64s, float]]:
    """Each bucket and window in which a group stands out: its rows, and the bar that they pass."""
    grouped = Grouped.of(groups)
    origin = recent.start - _WIDTHS[-1]
    everyone = np.searchsorted(recent.buckets, np.arange(origin, recent.end + 1))
    for bucket, group, width, bar in _scan(*grouped, everyone, origin, odds, threshold):
        yield bucket, group, grouped.rows(group, recent.span(bucket - width, bucket)), bar


@kernel
def surprise(count: int, mean: float) -> float:
    """The log likelihood ratio of a Poisson count above its mean."""
    return count * math.log(count / mean) - count + mean if count > mean else 0.0


@kernel
def _scan(
    order: Int64s, starts: Int64s, everyone: Int64s, origin: int, odds: Floats, threshold: float
) -> list[tuple[int, int, int, float]]:
    """`everyone` has the first row of each bucket from `origin` on."""
    found = [(0, 0, 0, 0.0) for _ in range(0)]
    for group in np.flatnonzero(np.diff(starts) > 2 * _A_FEW):
        own = np.searchsorted(order[starts[group] : starts[group + 1]], everyone)
        for end in range(_WIDTHS[-1] + 1, len(everyone)):
            for width in _WIDTHS:
                count = own[end] - own[end - width]
                bar = odds[group] * (everyone[end] - everyone[end - width] - count + 1) + _A_FEW
                if own[end] > own[end - 1] and surprise(count, bar) >= threshold:
                    found.append((origin + end, int(group), width, bar))
    return found
