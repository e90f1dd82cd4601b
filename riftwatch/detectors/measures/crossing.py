"""Whether two camps repost each other more than a week before, comparing like with like.

A measure of the window's graph moves as the graph grows. This one takes the accounts that reposted
in both weeks, and compares each with itself. With n1 and n2 reposts, an account has the weight
n1 n2 / (n1 + n2) in both weeks, as in Mantel and Haenszel's risk difference. So neither newcomers,
nor a busier week, nor a busier camp can move it.
"""

from collections.abc import Sequence
from math import sqrt
from typing import NamedTuple

import numpy as np

from riftwatch.detectors.compiled import AHEAD, kernel, prefetch
from riftwatch.schemas.arrays import Bools, Int8s, Int32s, Int64s

# A briefing looks at several topics at once, so the margin is that of 99%.
_ERRORS_IN_99 = 2.576
# With fewer accounts that repost both camps, not even a halving would show.
_FEWEST_CROSSING = 20


class Crossing(NamedTuple):
    """The shares of reposts that went to the other camp."""

    before: float
    after: float
    margin: float  # of their difference
    accounts: int
    crossing_accounts: int

    @property
    def trend(self) -> int | None:
        """1 for a clear rise, -1 for a clear fall, 0 for neither, and None if it cannot be told."""
        if self.crossing_accounts < _FEWEST_CROSSING:
            return None
        change = self.after - self.before
        return int(change > self.margin) - int(change < -self.margin)


class WeekPart(NamedTuple):
    """Some of one week's reposts, such as a day's. Each part numbers its own accounts."""

    week: int  # 0 before and 1 after
    sources: Int32s
    targets: Int32s
    is_counted: Bools
    places: Int32s  # for each number of an account, its place in a common table, or -1


def crossing(
    parts: Sequence[WeekPart], table_size: int, members: Int64s, camp: Int8s
) -> Crossing | None:
    """From the reposts between `members`, which are places in the table, and each one's `camp`.

    An account's own camp is the one that it reposted more in the two weeks together, and in a tie
    half of its reposts cross. Its fitted camp would favour the earlier week, where the fit began.

    Reposts by one account are not independent, and nor are those of one author. So the variance is
    the larger of the two that take these as clusters. None if no account is in both weeks.
    """
    # Twice a member's number, plus its camp. Here and below, the last entry serves all others.
    codes = np.full(table_size + 1, -1, np.int32)
    codes[members] = np.arange(0, 2 * len(camp), 2, dtype=np.int32) + camp
    counts = np.zeros((len(camp) + 1, 2, 2), np.int32)  # by source, week and the target's camp
    # A topic has few of a day's accounts, so its reposts are renumbered and not the accounts.
    reposts = [
        (week, codes.take(places.take(sources)), codes.take(places.take(targets)), is_counted)
        for week, sources, targets, is_counted, places in parts
    ]
    for part in reposts:
        _count(*part, counts)
    is_active = counts[:-1].view(np.int64)[:, :, 0] != 0  # It reads a week's two counts as one.
    panel = np.flatnonzero(is_active[:, 0] & is_active[:, 1])
    if not len(panel):
        return None
    a1, b1, a2, b2 = counts.take(panel, axis=0).reshape(-1, 4).T.astype(np.float64, order="C")
    n1, n2, to_a, to_b = a1 + b1, a2 + b2, a1 + a2, b1 + b2
    weights = n1 * n2 / (n1 + n2)
    weight = float(weights.sum())

    # Only the accounts that repost both camps add to anything else.
    mixed = np.flatnonzero(to_a * to_b)
    a1, a2, n1, n2, to_a, to_b, weights = (x[mixed] for x in (a1, a2, n1, n2, to_a, to_b, weights))
    side = np.sign(to_b - to_a)  # 1 where reposts of A cross, -1 where those of B do, 0 in a tie
    first, second = (0.5 + side * (a / n - 0.5) for a, n in ((a1, n1), (a2, n2)))
    source_variance = np.square(weights * (second - first)).sum()

    # Each repost's part in the difference, measured from its account's mean, summed by author.
    effects, scale = np.zeros((len(mixed), 2, 2)), side / (n1 + n2) ** 2
    for week, share in enumerate((-n2 * scale, n1 * scale)):
        effects[:, week, 0], effects[:, week, 1] = share * to_b, -share * to_a
    rows, by_author = np.full(len(camp) + 1, -1, np.int32), np.zeros(len(camp) + 1)
    rows[panel[mixed]] = np.arange(len(mixed))
    for week, sources, targets, is_counted in reposts:
        own = rows.take(sources >> 1)
        adds = np.flatnonzero((own >= 0) & is_counted)
        own, targets = own.take(adds), targets.take(adds)
        np.add.at(by_author, targets >> 1, effects.take(4 * own + 2 * week + (targets & 1)))
    variance = max(source_variance, np.square(by_author[:-1]).sum())

    before, after = (float((weights * each).sum()) / weight for each in (first, second))
    return Crossing(before, after, _ERRORS_IN_99 * sqrt(variance) / weight, len(panel), len(mixed))


@kernel
def _count(week: int, sources: Int32s, targets: Int32s, is_counted: Bools, counts: Int32s) -> None:
    for row in range(len(sources)):
        if row + AHEAD < len(sources):
            prefetch(counts, sources[row + AHEAD] >> 1)
        counts[sources[row] >> 1, week, targets[row] & 1] += is_counted[row] & (targets[row] >= 0)
