"""Keeps the last three weeks of reposts, so that the flow can be recounted for each new elite."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from riftwatch.detectors.accounts import Lookup, distinct
from riftwatch.detectors.alerts.reposts import (
    AGAIN,
    BUCKET,
    HISTORY_DAYS,
    LONGEST_SPIKE_DAYS,
    PER_DAY,
    REPOST,
    Reposts,
    Segment,
)
from riftwatch.schemas.arrays import Records, UInt64s
from riftwatch.schemas.batch import Batch

# Posts serve only the evidence of open spikes, which start at most a day before they are raised.
_POST_DAYS = LONGEST_SPIKE_DAYS + 2
_UNTAGGED = 0
# Making a segment takes a hundred bytes a repost for a moment, so a very busy day has several.
_SMALL_SEGMENT, _LARGEST_SEGMENT = 1 << 19, 1 << 21


@dataclass(eq=False)
class History(Reposts):
    """New reposts wait, by day, until `admit` makes segments of them."""

    first_day: int = 0
    waiting: dict[int, list[Records]] = field(default_factory=dict)

    def add(self, batch: Batch, *, again: bool = False) -> None:
        """With `again`, these reposts are here already, and only enter further topics."""
        if not len(batch):
            return
        # The last entry serves NO_TOPIC, which is -1.
        numbers = np.full(len(batch.topics) + 1, _UNTAGGED, np.int32)
        for index in np.flatnonzero(np.bincount(batch.rows["topic"] + 1)[1:]):
            numbers[index] = self.number(AGAIN * again + batch.topics[index])
        reposts = np.empty(len(batch), REPOST)
        for column in ("source", "target", "post"):
            reposts[column] = batch.rows[column]
        reposts["bucket"], reposts["second"] = np.divmod(batch.rows["time"], BUCKET)
        reposts["topic"] = numbers[batch.rows["topic"]]
        days = reposts["bucket"] // PER_DAY
        order = np.argsort(days, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(days[order])) + 1):
            if (day := int(days[rows[0]])) >= self.first_day:
                self.waiting.setdefault(day, []).append(reposts.take(rows))
                if batch.post_names:
                    names = _names_of(batch.post_names, [reposts["post"][rows]])
                    self.post_names.setdefault(day, {}).update(names)

    def turn_to(self, today: int) -> None:
        """Drop what is too old, and join the small segments of each day up to today."""
        self.first_day = today - HISTORY_DAYS
        for days in (self.waiting, self.by_day, self.post_names):
            for day in [day for day in days if day < self.first_day]:
                del days[day]
        for segments in self.by_day.values():
            small = [each for each in segments if len(each.buckets) < _SMALL_SEGMENT]
            if len(small) > 1:
                segments[:] = [each for each in segments if len(each.buckets) >= _SMALL_SEGMENT]
                segments += _segments_of(each.reposts() for each in small)
        self.admit(today)
        for day, segments in self.by_day.items():
            if day < today - _POST_DAYS:
                segments[:] = [each._replace(posts=np.empty(0, np.uint64)) for each in segments]
                self.post_names.pop(day, None)

    def admit(self, today: int) -> None:
        """Make segments of all that waits, up to the end of today."""
        for day in [day for day in self.waiting if day <= today]:
            self.by_day.setdefault(day, []).extend(_segments_of(self.waiting.pop(day)))

    def copy(self) -> "History":
        """One that can turn to another day. It shares the reposts, which never change in place."""
        return replace(
            self,
            by_day={day: list(segments) for day, segments in self.by_day.items()},
            waiting={day: list(parts) for day, parts in self.waiting.items()},
            post_names=dict(self.post_names),
        )

    def compact(self) -> None:
        """Join what waits for each day, since thousands of small arrays are slow to store."""
        for parts in self.waiting.values():
            if len(parts) > 1:
                parts[:] = [_joined(parts)]

    def forget(self, accounts: UInt64s) -> None:
        def others(reposts: Records) -> Records:
            erased = np.isin(reposts["source"], accounts) | np.isin(reposts["target"], accounts)
            return reposts[~erased]

        for day in {*self.waiting, *self.by_day}:
            waiting = [left for part in self.waiting.pop(day, ()) if len(left := others(part))]
            if waiting:
                self.waiting[day] = waiting
            segments = self.by_day.get(day, [])
            if any(np.isin(segment.accounts, accounts).any() for segment in segments):
                segments[:] = list(_segments_of(others(each.reposts()) for each in segments))
            posts = [part["post"] for part in waiting] + [each.posts for each in segments]
            self.post_names[day] = _names_of(self.post_names.get(day, {}), posts)


def _segments_of(parts: Iterable[Records]) -> Iterator[Segment]:
    held: list[Records] = []
    room = _LARGEST_SEGMENT
    for part in parts:
        while len(part):
            held.append(part[:room])
            part, room = part[room:], room - len(held[-1])
            if not room:
                yield Segment.of(_joined(held))
                held, room = [], _LARGEST_SEGMENT
    if held:
        yield Segment.of(_joined(held))


def _joined(parts: list[Records]) -> Records:
    """As plain bytes, since numpy copies records field by field."""
    return np.concatenate([part.view(np.uint8) for part in parts]).view(REPOST)


def _names_of(names: Mapping[int, str], posts: Iterable[UInt64s]) -> dict[int, str]:
    named = np.fromiter(names, np.uint64, len(names))
    found = (named[Lookup(distinct(some)).places(named) >= 0].tolist() for some in posts)
    return {post: names[post] for some in found for post in some}
