"""The last three weeks of reposts, kept so that the flow can be recounted for each new elite."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

import msgspec
import numpy as np

from riftwatch.detectors.accounts import places_in
from riftwatch.detectors.spikes.buckets import BUCKET, PER_DAY
from riftwatch.schemas.arrays import Arrays, Bools, Records, UInt64s, nest, unnest
from riftwatch.schemas.batch import Batch
from riftwatch.schemas.events import ALL_TOPICS
from riftwatch.streams.watch.episode import LONGEST_DAYS
from riftwatch.streams.watch.segment import REPOST, Segment

HISTORY_DAYS = 21
# Posts serve only the evidence of open spikes, which start at most a day before they are raised.
_POST_DAYS = LONGEST_DAYS + 2
UNTAGGED = 0


class History:
    """Reposts wait, by day, until `admit` makes segments of them."""

    def __init__(self) -> None:
        self.topics: dict[str, int] = {}
        self._first_day = 0
        self._waiting: defaultdict[int, list[Records]] = defaultdict(list)
        self._segments: dict[int, list[Segment]] = {}
        self._post_names: defaultdict[int, dict[int, str]] = defaultdict(dict)

    def add(self, batch: Batch) -> None:
        if not len(batch):
            return
        # The last entry serves NO_TOPIC, which is -1.
        numbers = np.full(len(batch.topics) + 1, UNTAGGED, np.int32)
        for index in np.flatnonzero(np.bincount(batch.rows["topic"] + 1)[1:]):
            numbers[index] = self.topics.setdefault(batch.topics[index], len(self.topics) + 1)
        reposts = np.empty(len(batch), REPOST)
        for field in ("source", "target", "post"):
            reposts[field] = batch.rows[field]
        reposts["bucket"] = batch.rows["time"] // BUCKET
        reposts["topic"] = numbers[batch.rows["topic"]]
        self._add_by_day(reposts, batch.post_names)

    def _add_by_day(self, reposts: Records, post_names: Mapping[int, str]) -> None:
        days = reposts["bucket"] // PER_DAY
        order = np.argsort(days, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(days[order])) + 1):
            if len(rows) and (day := int(days[rows[0]])) >= self._first_day:
                self._waiting[day].append(reposts.take(rows))
                if post_names:
                    self._post_names[day] |= _names_of(post_names, [reposts["post"][rows]])

    def post_names(self, first_day: int = 0) -> dict[int, str]:
        """The text ids of the roster's posts that were reposted on that day or later."""
        names: dict[int, str] = {}
        for day, of_day in self._post_names.items():
            if day >= first_day:
                names |= of_day
        return names

    def turn_to(self, today: int) -> None:
        """Drop what is too old, and leave each past day in one segment."""
        self._first_day = today - HISTORY_DAYS
        for days in (self._waiting, self._segments, self._post_names):
            for day in [day for day in days if day < self._first_day]:
                del days[day]
        for day, segments in self._segments.items():
            if len(segments) > 1:
                self._waiting[day] += [segment.reposts() for segment in segments]
                segments.clear()
        self.admit(today - 1)
        for day, segments in self._segments.items():
            if day < today - _POST_DAYS:
                segments[:] = [each._replace(posts=np.empty(0, np.uint64)) for each in segments]
                self._post_names.pop(day, None)

    def admit(self, today: int) -> list[Segment]:
        """Make segments of all that waits up to the end of today, and give the new ones."""
        admitted = []
        for day in range(self._first_day, today + 1):
            if day in self._waiting:
                admitted.append(Segment.of(np.concatenate(self._waiting.pop(day))))
                self._segments.setdefault(day, []).append(admitted[-1])
        return admitted

    def segments(self, first_day: int, last_day: int) -> Iterator[Segment]:
        for day in range(first_day, last_day + 1):
            yield from self._segments.get(day, ())

    def rows(self, segment: Segment, topic: str) -> slice:
        if topic == ALL_TOPICS:
            return segment.rows(None)
        return segment.rows(self.topics[topic]) if topic in self.topics else slice(0, 0)

    def between(self, topic: str, start: int, end: int) -> Records:
        """The topic's admitted reposts in these buckets."""
        parts = [np.empty(0, REPOST)]
        for segment in self.segments(start // PER_DAY, (end - 1) // PER_DAY):
            rows = self.rows(segment, topic)
            inside = (segment.buckets[rows] >= start) & (segment.buckets[rows] < end)
            parts.append(segment.reposts(rows.start + np.flatnonzero(inside)))
        return np.concatenate(parts)

    def seen_before(self, accounts: UInt64s, bucket: int) -> Bools:
        """Whether each of these ascending accounts reposted, or was reposted, before the bucket."""
        day = bucket // PER_DAY
        seen = np.zeros(len(accounts), bool)
        for segment in self.segments(self._first_day, day - 1):
            seen |= places_in(segment.accounts, accounts) >= 0
        for segment in self.segments(day, day):
            earlier = segment.buckets < bucket
            was_active = np.zeros(len(segment.accounts), bool)
            was_active[segment.sources[earlier]] = was_active[segment.targets[earlier]] = True
            seen |= places_in(segment.accounts[was_active], accounts) >= 0
        return seen

    def forget(self, accounts: UInt64s) -> None:
        def others(reposts: Records) -> Records:
            erased = np.isin(reposts["source"], accounts) | np.isin(reposts["target"], accounts)
            return reposts[~erased]

        for day in {*self._waiting, *self._segments}:
            waiting = [left for part in self._waiting.pop(day, ()) if len(left := others(part))]
            if waiting:
                self._waiting[day] = waiting
            segments = self._segments.get(day, [])
            if any(np.isin(segment.accounts, accounts).any() for segment in segments):
                left = others(np.concatenate([segment.reposts() for segment in segments]))
                segments[:] = [Segment.of(left)] if len(left) else []
            posts = [part["post"] for part in waiting] + [each.posts for each in segments]
            self._post_names[day] = _names_of(self._post_names[day], posts)

    def state(self) -> Arrays:
        """The live arrays, not copies."""
        segments = [each for of_day in self._segments.values() for each in of_day]
        waiting = [reposts for parts in self._waiting.values() for reposts in parts]
        notes = msgspec.msgpack.encode((self.topics, self._post_names, len(segments)))
        state: Arrays = {"notes": np.frombuffer(notes, np.uint8)}
        for number, segment in enumerate(segments):
            state |= nest(str(number), segment._asdict())
        return state | {"waiting": np.concatenate([np.empty(0, REPOST), *waiting])}

    def load_state(self, state: Arrays) -> None:
        self.topics, post_names, count = msgspec.msgpack.decode(
            state["notes"].tobytes(), type=tuple[dict[str, int], dict[int, dict[int, str]], int]
        )
        self._post_names.update(post_names)
        for number in range(count):
            segment = Segment(**unnest(str(number), state))
            self._segments.setdefault(segment.day, []).append(segment)
        self._add_by_day(state["waiting"], {})


def _names_of(names: Mapping[int, str], posts: Iterable[UInt64s]) -> dict[int, str]:
    distinct = (post for some in posts for post in np.unique(some).tolist())
    return {post: names[post] for post in distinct if post in names}
