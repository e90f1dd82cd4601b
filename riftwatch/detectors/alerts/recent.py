"""The last hours of one layer in order of time, and what the weeks before say of each event."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from riftwatch.detectors.accounts import Lookup, distinct, is_among, numbered, places_in
from riftwatch.detectors.alerts.reposts import (
    BUCKET,
    HISTORY_DAYS,
    PER_DAY,
    PER_HOUR,
    Reposts,
    Segment,
    ranges,
)
from riftwatch.detectors.compiled import AHEAD, kernel, prefetch
from riftwatch.schemas.alerts import Pattern
from riftwatch.schemas.arrays import Bools, Floats, Int32s, Int64s, Records, UInt64s
from riftwatch.schemas.batch import ABSENT
from riftwatch.schemas.times import MINUTE

LOOKBACK = 6 * PER_HOUR  # No test reads further back than this many buckets.
# Any longer, and those whom one popular post brought would still be new on the next.
_NEW_FOR = 3 * PER_HOUR
FEWEST_ACCOUNTS = 15  # Fewer are a handful of keen people, whatever they do.
# A rank is one number: 17 bits for the seconds of a day and its lookback, a hash, and then a row.
_BELOW_TIME, _ROW_BITS = 46, 27
# So is a link: a repost's source, its target, and then its age in buckets.
_ACCOUNT_BITS, _AGE_BITS = 27, 9  # This allows 134 million recent accounts.
_SCATTER = 0x2545F4914F6CDD1D  # Multiplying by it spreads the links over a hash table.
# What the past shows of an account is one row, so that one cache miss fetches all of it. Two
# columns are a Bloom filter of whom it has reposted in the recent hours, with bit `target % 64`
# for each. Then come its reposts on earlier days, and the age of its first appearance.
_MADE, _AGE = 2, 3


class Finding(NamedTuple):
    """What one test shows once the buckets before `bucket` are known."""

    bucket: int
    rows: Int32s  # of Recent, ascending: the events that it is about
    pattern: Pattern
    is_warning: bool
    is_weak: bool = False  # It counts only for an episode that is open already.
    start: int | None = None  # the bucket in which it began, if the test can tell


def event_times(events: Records) -> Int64s:
    times: Int64s = events["bucket"].astype(np.int64) * BUCKET + events["second"]
    return times


def post_keys(events: Records) -> UInt64s:
    """One key for each post. Where there is no `post`, its author stands for it."""
    return _post_keys(events["post"], events["target"])


def _post_keys(posts: UInt64s | np.uint64, targets: UInt64s) -> UInt64s:
    keys: UInt64s = posts ^ (targets * np.uint64(0x9E3779B97F4A7C15))
    return keys


def rows_from(search: Callable[..., int], columns: int, *arguments: object) -> Floats:
    """Run a kernel that fills as much of a table as fits, and returns how many rows it found."""
    table = np.empty((1 << 14, columns))
    if (count := search(*arguments, table)) > len(table):
        search(*arguments, table := np.empty((count, columns)))
    return table[:count]


@kernel
def bisect(values: Int32s | Int64s, low: int, high: int, value: int) -> int:
    """The first place from `low` up to `high` whose value is not smaller, or else `high`."""
    while low < high:
        middle = (low + high) >> 1
        if values[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low


class Recent:
    """Holds what is needed to judge the buckets from `start` up to `end`, which lie in one day.

    Accounts and posts are numbered from 0. A test must give the same finding for a bucket
    whatever `start` and `end` are, so that a live monitor agrees with a replay.
    """

    def __init__(self, history: Reposts, start: int, end: int) -> None:
        self.history, self.start, self.end = history, start, end
        self.origin = start - LOOKBACK
        parts = list(history.during(self.origin, end))
        self._held_whole = [each for each, rows in parts if len(rows) == len(each.buckets)]
        active = [np.empty(0, np.uint64), *(segment.active(rows) for segment, rows in parts)]
        self.accounts = distinct(np.concatenate(active))
        size = sum(len(rows) for _, rows in parts)
        self.sources, self.targets, self.topics = (np.empty(size, np.int32) for _ in range(3))
        self.has_post = np.empty(size, np.bool_)
        last_row = (1 << max(size.bit_length(), _ROW_BITS)) - 1
        keys, ranks = np.empty(size, np.uint64), np.empty(size, np.int64)
        # An election night has tens of millions, so each large array is freed as soon as it can be.
        del active
        while parts:
            segment, rows = parts.pop()
            here, size = slice(size - len(rows), size), size - len(rows)
            places = self._places(segment)
            sources, targets = segment.sources.take(rows), segment.targets.take(rows)
            self.sources[here], self.targets[here] = places.take(sources), places.take(targets)
            posts = segment.posts.take(rows) if len(segment.posts) else np.uint64(ABSENT)
            self.topics[here], self.has_post[here] = segment.topics(rows), posts != ABSENT
            keys[here] = _post_keys(posts, segment.accounts.take(targets))
            # Ties are broken by content, so that the order of arrival changes nothing.
            ties = (segment.accounts.take(sources) ^ keys[here]).view(np.int64) << 15
            times = (segment.buckets.take(rows) - self.origin) * BUCKET + segment.seconds.take(rows)
            # Sorting numbers that end in their rows is several times quicker than `argsort`.
            ranks[here] = times.astype(np.int64) << _BELOW_TIME | np.arange(here.start, here.stop)
            ranks[here] |= ties & (1 << _BELOW_TIME) - (last_row + 1)
        self.posts = numbered(keys)[1]
        ranks.sort()
        order = np.bitwise_and(ranks, last_row, out=keys.view(np.int64))
        ranks -= order
        tied = np.flatnonzero(ranks[1:] == ranks[:-1])
        tied = np.union1d(tied, tied + 1)  # The hash is short, so a few rows are still in a tie.
        rows = order[tied]
        order[tied] = rows[np.lexsort((self.posts[rows], self.sources[rows], ranks[tied]))]
        for column in (self.sources, self.targets, self.topics, self.has_post, self.posts):
            column[:] = column.take(order)
        del order, keys
        self.times: Int64s = np.right_shift(ranks, _BELOW_TIME, out=ranks)
        self.times += self.origin * BUCKET
        # The first row of each bucket from `origin` on, and then the end.
        self.edges = self.times.searchsorted(np.arange(self.origin, end + 1) * BUCKET)
        self.buckets = np.arange(self.origin, end, dtype=np.int32).repeat(np.diff(self.edges))
        self._scratch = np.zeros(max(len(self.accounts), self.posts.max(initial=0) + 1), np.int32)
        self._received: dict[bytes, Floats] = {}

    def __len__(self) -> int:
        return len(self.times)

    def span(self, start: int, end: int) -> slice:
        """The rows of these buckets."""
        last = len(self.edges) - 1
        start, end = min(max(start - self.origin, 0), last), min(max(end - self.origin, 0), last)
        return slice(self.edges.item(start), self.edges.item(end))

    def tally(self, column: Int32s, rows: Int32s) -> "RowCounts":
        """Count these rows by their account or their post."""
        firsts = np.empty(len(rows), np.int32)
        count, most, next_most = _tally(column, rows, self._scratch, firsts)
        return RowCounts(firsts[:count], most, next_most)

    def marked(self, accounts: UInt64s) -> Bools:
        """For each number of an account, whether it is among these, which ascend."""
        return is_among(self.accounts, accounts)

    def rows_to(self, targets: UInt64s, within: slice) -> Int32s:
        """The rows that go to these ascending accounts, in no order."""
        places, (order, starts) = places_in(self.accounts, targets), self.by_target
        places = places[places >= 0]
        rows: Int32s = order[ranges(starts[places], starts[places + 1])]
        return rows.compress((rows >= within.start) & (rows < within.stop))

    def received(self, targets: UInt64s, start: int, end: int) -> Floats:
        """Two rows: what these ascending accounts got in each bucket, and what all others got."""
        if (key := targets.tobytes()) not in self._received:
            buckets = self.buckets.take(self.rows_to(targets, slice(0, len(self)))) - self.origin
            own = np.bincount(buckets, minlength=self.end - self.origin)
            self._received[key] = np.array([own, np.diff(self.edges) - own], np.float64)
        known = self._received[key][:, max(start - self.origin, 0) : max(end - self.origin, 0)]
        if known.shape[1] == end - start:
            return known
        before = min(max(self.origin - start, 0), end - start)
        return np.pad(known, ((0, 0), (before, end - start - before - known.shape[1])))

    def in_topic(self, topic: str, rows: Int32s) -> Bools:
        is_in = np.zeros(len(self.history.topics) + 1, np.bool_)
        is_in[self.history.numbers(topic)] = True
        return is_in.take(self.topics.take(rows))

    @cached_property
    def by_post(self) -> "Grouped":
        return Grouped.of(self.posts)

    @cached_property
    def by_target(self) -> "Grouped":
        return Grouped.of(self.targets, len(self.accounts))

    @cached_property
    def opens_visit(self) -> Bools:
        """False within a minute of the account's last repost, of the same author: a thread."""
        opens, last = np.empty(len(self), np.bool_), np.full((len(self.accounts), 2), -1)
        _mark_visits(self.sources, self.targets, self.times, last, opens)
        return opens

    @cached_property
    def past(self) -> "Past":
        today, size = self.start // PER_DAY, len(self.accounts)
        tomorrow = self.start + PER_DAY  # Ages count back from here, so that 0 can mean no link.
        seen = np.zeros((size + 1, 4), np.int32)  # The last row serves those who are not recent.
        own, oldest = np.empty(len(self), np.int64), np.zeros(len(self) * 3 // 2 + 1, np.int64)
        is_stranger, total = np.empty(len(self), np.bool_), 0
        reposts = np.arange(size, dtype=np.int32), self.sources, self.targets, self.buckets
        _look_back(*reposts, tomorrow, seen, own, is_recent=True, is_earlier_day=False)
        _keep_oldest(own, oldest, is_stranger, may_add=True)
        # One day less than is kept, so that yesterday can still be read as it was.
        for each in self.history.segments(today - HISTORY_DAYS + 1, today):
            is_earlier = bool(each.buckets[0] < today * PER_DAY)
            total += is_earlier * len(each.buckets)
            if is_earlier or not any(each is held for held in self._held_whole):
                reposts = self._places(each), each.sources, each.targets, each.buckets
                links = np.empty(len(each.buckets), np.int64)
                count = _look_back(
                    *reposts, tomorrow, seen, links, is_recent=False, is_earlier_day=is_earlier
                )
                _keep_oldest(links[:count], oldest, np.empty(count, np.bool_), may_add=False)
        _keep_oldest(own, oldest, is_stranger, may_add=False)  # Now the table has the whole past.
        del own, oldest
        return Past(
            is_new=seen[:, _AGE].take(self.sources) + self.buckets < tomorrow + _NEW_FOR,
            is_stranger=is_stranger,
            shares=(seen[:-1, _MADE] + 1) / (total + 1),
        )

    def _places(self, segment: Segment) -> Int32s:
        """A live day has hundreds of small segments, whose accounts lie too far apart to merge."""
        if 32 * len(segment.accounts) < len(self.accounts):
            return self._lookup.places(segment.accounts)
        return places_in(self.accounts, segment.accounts)

    @cached_property
    def _lookup(self) -> Lookup:
        return Lookup(self.accounts)


class Past(NamedTuple):
    is_new: Bools  # The source was first seen less than three hours before.
    is_stranger: Bools  # So was its first repost of this author.
    shares: Floats  # of the earlier days' events, that each account made


class RowCounts(NamedTuple):
    firsts: Int32s  # the first row of each account or post
    most: int  # the rows of the one that has the most
    next_most: int


class Grouped(NamedTuple):
    """The rows of group g are order[starts[g] : starts[g + 1]], in order of time."""

    order: Int32s
    starts: Int64s

    @classmethod
    def of(cls, groups: Int32s, count: int = 0) -> "Grouped":
        """There are at least `count` groups. Rows of the group -1 are left out."""
        starts = np.zeros(max(count, groups.max(initial=-1) + 1) + 2, np.int64)
        order = np.empty(np.count_nonzero(groups >= 0), np.int32)
        _sort_rows(groups, starts, order)
        return cls(order, starts[:-1])

    def rows(self, group: int, within: slice) -> Int32s:
        rows = self.order[self.starts[group] : self.starts[group + 1]]
        # With bounds of another type, numpy would convert all the rows.
        first, last = rows.searchsorted(np.array([within.start, within.stop], np.int32)).tolist()
        return rows[first:last]


@kernel
def _look_back(
    known: Int32s,
    sources: Int32s,
    targets: Int32s,
    buckets: Int32s,
    tomorrow: int,
    seen: Int32s,
    links: Int64s,
    is_recent: bool,
    is_earlier_day: bool,
) -> int:
    """Add reposts to `seen`, and list the links that may be recent. `known` renumbers them."""
    count = 0
    for row in range(len(sources)):
        if row + 2 * AHEAD < len(sources):
            prefetch(known, sources[row + 2 * AHEAD])
            prefetch(known, targets[row + 2 * AHEAD])
            prefetch(seen, known[sources[row + AHEAD]])
            prefetch(seen, known[targets[row + AHEAD]])
        source, target = np.int64(known[sources[row]]), np.int64(known[targets[row]])
        age = min(tomorrow - buckets[row], 2**_AGE_BITS - 1)
        word, bit = target >> 5 & 1, target & 31
        seen[source, _AGE] = max(np.int64(seen[source, _AGE]), age)
        seen[target, _AGE] = max(np.int64(seen[target, _AGE]), age)
        seen[source, _MADE] += is_earlier_day
        seen[source, word] |= is_recent << bit
        links[count] = (source << _ACCOUNT_BITS | target) << _AGE_BITS | age
        count += seen[source, word] >> bit & (target >= 0)
    return count


@kernel
def _keep_oldest(links: Int64s, oldest: Int64s, is_young: Bools, may_add: bool) -> None:
    """`oldest` is a hash table of each pair's oldest link. `is_young` says if that is still new."""
    for index in range(len(links)):
        if index + AHEAD < len(links):
            prefetch(oldest, _home(links[index + AHEAD], len(oldest)))
        link = links[index]
        slot = _home(link, len(oldest))
        while oldest[slot] and (oldest[slot] ^ link) >> _AGE_BITS:
            slot = slot + 1 if slot + 1 < len(oldest) else 0
        oldest[slot] = max(oldest[slot], link) if may_add | (oldest[slot] > 0) else 0
        is_young[index] = oldest[slot] - link < _NEW_FOR


@kernel
def _home(link: int, slots: int) -> int:
    return ((link >> _AGE_BITS) * _SCATTER >> 33 & 2**31 - 1) * slots >> 31


@kernel
def _sort_rows(groups: Int32s, starts: Int64s, order: Int32s) -> None:
    """A counting sort. `starts` has a spare entry, and each moves down one place as it fills."""
    for row in range(len(groups)):
        if row + AHEAD < len(groups):
            prefetch(starts, groups[row + AHEAD] + 2)
        starts[groups[row] + 2] += groups[row] >= 0
    for group in range(1, len(starts)):
        starts[group] += starts[group - 1]
    for row in range(len(groups)):
        if row + 2 * AHEAD < len(groups):
            prefetch(starts, groups[row + 2 * AHEAD] + 1)
            prefetch(order, starts[groups[row + AHEAD] + 1])
        if groups[row] >= 0:
            order[starts[groups[row] + 1]] = row
            starts[groups[row] + 1] += 1


@kernel
def _mark_visits(
    sources: Int32s, targets: Int32s, times: Int64s, last: Int64s, opens: Bools
) -> None:
    """`last` holds each account's latest target and time."""
    for row in range(len(sources)):
        if row + AHEAD < len(sources):
            prefetch(last, sources[row + AHEAD])
        source = sources[row]
        opens[row] = (last[source, 0] != targets[row]) | (times[row] - last[source, 1] > MINUTE)
        last[source, 0], last[source, 1] = targets[row], times[row]


@kernel
def _tally(column: Int32s, rows: Int32s, counts: Int32s, firsts: Int32s) -> tuple[int, int, int]:
    """`counts` is all zeros before and after."""
    found = most = next_most = 0
    for index in range(len(rows)):
        item = column[rows[index]]
        firsts[found] = rows[index]
        found += counts[item] == 0
        counts[item] += 1
    for index in range(found):
        item = column[firsts[index]]
        if counts[item] > most:
            most, next_most = counts[item], most
        elif counts[item] > next_most:
            next_most = counts[item]
        counts[item] = 0
    return found, most, next_most
