"""This week against the one before: attention, and the reposts between camps.

Both weeks are recounted from the history, so nothing is stored for them. An hour that was not
watched in one week is left out of the other too, and so a silence cannot look like a change.
"""

from collections.abc import Iterator, Mapping, Sequence
from statistics import median

import numpy as np

from riftwatch.detectors.accounts import places_in
from riftwatch.detectors.alerts.base import Members
from riftwatch.detectors.alerts.reposts import BUCKET, PER_DAY, Reposts, Segment
from riftwatch.detectors.camps.fit import TopicFit
from riftwatch.detectors.measures.crossing import WeekPart, crossing
from riftwatch.engine.window import LayerTotals
from riftwatch.schemas.arrays import Bools, Int32s, Int64s
from riftwatch.schemas.catalogue import weeks as metrics
from riftwatch.schemas.catalogue.metric import Sample
from riftwatch.schemas.events import ALL_TOPICS
from riftwatch.schemas.silence import Silence
from riftwatch.schemas.times import DAY, HOUR, WEEK

_DAYS = 15  # the last day, and two weeks before it
_BACKLOG = HOUR  # What a collector missed may be dated just after it resumes.
_WHOLE_DAY, _FEWEST_USUAL_DAYS = 0.75, 3
_MOST_PARTIES = 12
_MOST_ACCOUNTS = 5  # of those that got the most, of those that gained, and of those that lost


class Weeks:
    """The two weeks before `midnight`. The data covers the time from `start` up to `end`."""

    def __init__(
        self, history: Reposts, midnight: int, start: int, end: int, silences: Sequence[Silence]
    ) -> None:
        self._history, self._midnight = history, midnight
        self._first_day = midnight // DAY - _DAYS
        self._segments = [
            (day, segment)
            for day in range(_DAYS)
            for segment in history.by_day.get(self._first_day + day, ())
        ]
        self._silences = [each for each in silences if each.end > self._first_day * DAY]
        self._watched = self._watched_buckets(ALL_TOPICS, start, end)
        self._in_both = self._watched[1:8] & self._watched[8:]
        self._is_compared = self._in_both.mean() >= metrics.LEAST_COMPARED
        # Whether each bucket counts. The first day is in neither week.
        counted = np.zeros_like(self._watched)
        counted[1:8] = self._in_both if self._is_compared else False
        counted[8:] = self._in_both if self._is_compared else True
        self._counted = [
            (int(day >= 8), segment, _in_buckets(segment, counted[day]))
            for day, segment in self._segments
            if counted[day].any()
        ]

    def samples(
        self, fits: Mapping[str, TopicFit], members: Members, window: int
    ) -> Iterator[Sample]:
        """`fits` are that midnight's, and `window` is their length in seconds."""
        yield metrics.WEEK_END.sample(self._midnight)
        yield metrics.WEEK_WATCHED.sample(float(self._watched[8:].mean()))
        yield metrics.WEEK_COMPARED.sample(float(self._in_both.mean()))
        by_day, by_week, by_member = self._counts(members)
        comparable = {}
        for topic in sorted({ALL_TOPICS, *fits}):
            sets = self._history.numbers(topic)
            watched, is_compared = self._watched, self._is_compared
            if any(each.topic == topic != ALL_TOPICS for each in self._silences):
                watched = watched & self._watched_buckets(topic, 0, self._midnight)
                is_compared &= np.array_equal(watched[1:], self._watched[1:])
            before, now = by_week[:, sets].sum(axis=1).tolist()
            if before or now:
                yield from _pair(before if is_compared else None, now, topic, "", "", "")
                yield from _last_day(topic, by_day[:, sets].sum(axis=1).tolist(), watched)
            if is_compared and topic in fits and fits[topic].camps == 2:
                comparable[topic] = fits[topic]
        if by_member.any():
            yield from self._roster_samples(by_member, members)
        # Camps that were fitted on one of the weeks alone would separate that week better.
        if window >= 2 * WEEK:
            yield from self._crossing_samples(comparable)

    def _watched_buckets(self, topic: str, start: int, end: int) -> Bools:
        """A row for each day."""
        origin = self._first_day * DAY
        watched = np.ones(_DAYS * PER_DAY, np.bool_)
        hidden = (each for each in self._silences if each.hides(topic=topic))
        gaps = [(each.start, each.end + _BACKLOG) for each in hidden]
        for first, last in gaps:
            watched[max(first - origin, 0) // BUCKET : -(-(last - origin) // BUCKET)] = False
        # The buckets of the first and of the last event count as watched.
        watched[: max(start - origin, 0) // BUCKET] = False
        watched[-(-max(end - origin, 0) // BUCKET) :] = False
        return watched.reshape(_DAYS, PER_DAY)

    def _counts(self, members: Members) -> tuple[Int64s, Int64s, Int64s]:
        """Reposts by day and set of topics, by week and set of topics, and by week and member."""
        sets = len(self._history.topics) + 1
        by_day, by_week = np.zeros((_DAYS, sets), np.int64), np.zeros((2, sets), np.int64)
        by_member = np.zeros((2, len(members.ascending)), np.int64)
        for day, segment in self._segments:
            by_day[day, : len(segment.starts) - 1] += np.diff(segment.starts)
        for week, segment, is_counted in self._counted:
            left_out = np.diff(np.flatnonzero(~is_counted).searchsorted(segment.starts))
            by_week[week, : len(left_out)] += np.diff(segment.starts) - left_out
            rows = self._history.rows(segment, ALL_TOPICS)
            # The last entry serves the members that the segment lacks.
            targets = segment.targets[rows][is_counted[rows]]
            got = np.bincount(targets, minlength=len(segment.accounts) + 1)
            by_member[week] += got[places_in(segment.accounts, members.ascending)]
        return by_day, by_week, by_member

    def _roster_samples(self, by_member: Int64s, members: Members) -> Iterator[Sample]:
        parties = members.roster.parties
        by_party = [
            np.bincount(members.party_numbers + 1, week, len(parties) + 1)[1:].astype(np.int64)
            for week in by_member
        ]
        rows = [
            (int(by_party[0][n]), int(by_party[1][n]), parties[n], "", "")
            for n in _largest(by_party[0] + by_party[1], _MOST_PARTIES)
        ]
        # In the roster's order, ties are broken in the same way under any pseudonym key.
        before, now = by_member[:, np.searchsorted(members.ascending, members.pseudonyms)]
        leaders = (_largest(each, _MOST_ACCOUNTS) for each in (now, now - before, before - now))
        for n in sorted(set().union(*leaders)):
            member = members.roster.members[n]
            labels = member.party or "", member.account, member.name or ""
            rows.append((int(before[n]), int(now[n]), *labels))
        for earlier, later, *recipient in rows:
            yield from _pair(earlier if self._is_compared else None, later, "", *recipient)

    def _crossing_samples(self, fits: Mapping[str, TopicFit]) -> Iterator[Sample]:
        # Most fits share one table of accounts, in which each day's are then looked up only once.
        looked_up: dict[int, list[Int32s]] = {}
        for topic, fit in fits.items():
            table = fit.members.table
            if id(table) not in looked_up:
                looked_up[id(table)] = [places_in(table, s.accounts) for _, s, _ in self._counted]
            parts = []
            for (week, each, is_counted), places in zip(
                self._counted, looked_up[id(table)], strict=True
            ):
                rows = self._history.rows(each, topic)
                reposts = each.sources[rows], each.targets[rows], is_counted[rows]
                parts.append(WeekPart(week, *reposts, places))
            if found := crossing(parts, len(table), fit.members.places(), fit.camp):
                yield metrics.WEEK_CROSSING.sample(found.after, topic)
                yield metrics.LAST_WEEK_CROSSING.sample(found.before, topic)
                yield metrics.CROSSING_ACCOUNTS.sample(found.accounts, topic)
                if found.trend is not None:
                    yield metrics.CROSSING_MARGIN.sample(found.margin, topic)
                    yield metrics.CROSSING_TREND.sample(found.trend, topic)


def party_repost_samples(totals: LayerTotals, parties: Mapping[str, int]) -> Iterator[Sample]:
    """Whom each of these parties reposts in the window. `parties` gives their numbers."""
    weights = totals.party_weights[1:, 1:]
    for party, row in parties.items():
        if total := int(weights[row].sum()):
            yield metrics.PARTY_REPOSTS.sample(total, party, "")
            for other, column in parties.items():
                if count := int(weights[row, column]):
                    yield metrics.PARTY_REPOSTS.sample(count, party, other)


def _pair(before: int | None, now: int, *labels: str) -> Iterator[Sample]:
    yield metrics.WEEK_REPOSTS.sample(now, *labels)
    if before is not None:
        yield metrics.LAST_WEEK_REPOSTS.sample(before, *labels)


def _last_day(topic: str, by_day: list[int], watched: Bools) -> Iterator[Sample]:
    *earlier, last = by_day
    *were_whole, is_whole = (watched.mean(axis=1) >= _WHOLE_DAY).tolist()
    usual = [count for count, whole in zip(earlier, were_whole, strict=True) if whole]
    # The day after a long silence may hold its backlog.
    if last and is_whole and were_whole[-1] and len(usual) >= _FEWEST_USUAL_DAYS:
        yield metrics.DAY_REPOSTS.sample(last, topic)
        yield metrics.USUAL_DAY_REPOSTS.sample(median(usual), topic)


def _largest(values: Int64s, most: int) -> list[int]:
    """The places of the largest values above 0."""
    positive = np.flatnonzero(values > 0)
    places: list[int] = positive[np.argsort(-values[positive], kind="stable")[:most]].tolist()
    return places


def _in_buckets(segment: Segment, chosen: Bools) -> Bools:
    """Whether each repost is in one of the chosen buckets of its day."""
    if chosen.all():
        return np.ones(len(segment.buckets), np.bool_)
    return chosen.take(segment.buckets % PER_DAY)
