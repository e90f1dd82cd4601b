"""Each account's last camp, which keeps the names A and B with the same people across refits."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from riftwatch.detectors.accounts import places_in
from riftwatch.schemas.arrays import Bools, Int8s, Int32s, Int64s, UInt8s, UInt32s, UInt64s

UNKNOWN = -1
# Two splits are very different if their phi coefficient is below this. It is 0.7 when 15% of two
# equal camps change sides, and 0.5 when one of three equal parties does.
_ALIKE = 0.7


class KnownAccounts(NamedTuple):
    """Accounts, ascending, and what is known of their camps."""

    accounts: UInt64s
    camp: Int8s  # in the established split, or UNKNOWN
    former_camp: Int8s  # in the split that it replaced, or UNKNOWN
    first_seen: UInt32s  # the times of the first and last fits that gave the account a camp
    last_seen: UInt32s

    def recall(self, accounts: UInt64s, time: int) -> "KnownAccounts":
        """Look up these accounts, and mark them as last seen at `time`."""
        places = places_in(self.accounts, accounts)
        first_seen = np.append(self.first_seen, np.uint32(time)).take(places)
        camp, former_camp = carry(self.camp, places), carry(self.former_camp, places)
        last_seen = np.full(len(accounts), time, np.uint32)
        return KnownAccounts(accounts, camp, former_camp, first_seen, last_seen)

    def veterans(self, time: int) -> Int8s:
        """Return the camps of accounts that had one by `time`, or else of the earliest to have one.

        Splits are compared on these, so that a swarm of new accounts cannot outvote them.
        """
        for in_camp in (self.camp == 0, self.camp == 1):
            if in_camp.any() and not (in_camp & (self.first_seen <= time)).any():
                time = self.first_seen[in_camp].min()
        return np.where(self.first_seen <= time, self.camp, np.int8(UNKNOWN))

    def superseded(self) -> "KnownAccounts":
        """The established split becomes the former one."""
        return self._replace(camp=np.full_like(self.camp, UNKNOWN), former_camp=self.camp)

    def are_known(self) -> Bools:
        known: Bools = (self.camp != UNKNOWN) | (self.former_camp != UNKNOWN)
        return known

    def select(self, which: Bools | Int64s) -> "KnownAccounts":
        return KnownAccounts._make(column[which] for column in self)


def carry(labels: Int8s, places: Int32s) -> Int8s:
    """The labels at those places, and UNKNOWN at place -1."""
    return np.append(labels, np.int8(UNKNOWN)).take(places)


def alike(first: Int8s, second: Int8s) -> bool:
    """Whether two splits divide the accounts that both know in much the same way."""
    a, b, c, d = _table(first, second)
    spread = math.sqrt((a + b) * (c + d) * (a + c) * (b + d))
    return spread > 0 and abs(a * d - b * c) >= _ALIKE * spread


def named(side: Int8s, known: Int8s) -> Int8s:
    """Name the sides so that most accounts keep their camp. In a tie, the larger side is A."""
    a, b, c, d = _table(side, known)
    kept, lost = a + d, b + c
    swap = lost > kept if lost != kept else 2 * np.count_nonzero(side) > len(side)
    return 1 - side if swap else side


def _table(first: Int8s, second: Int8s) -> list[int]:
    """How many accounts are labelled (0, 0), (0, 1), (1, 0) and (1, 1)."""
    cells = 3 * first + second  # Any cell with an UNKNOWN is negative, or 2.
    return [int(np.count_nonzero(cells == cell)) for cell in (0, 1, 3, 4)]


class PackedAccounts(NamedTuple):
    """KnownAccounts as they are held between two fits, in about half a byte an account.

    `camps` and `newcomers` refer to the accounts of the fit's graph.
    """

    camps: UInt8s  # bits, for the established split and the former: who is in A, and who in B
    settled_at: int  # Every account but the newcomers counts as first seen at this time.
    newcomers: Int32s
    first_seen: UInt32s  # of the newcomers
    absent: KnownAccounts

    @classmethod
    def of(
        cls, present: KnownAccounts, earlier: KnownAccounts, room: int, cutoff: int
    ) -> "PackedAccounts":
        """Pack `present`, and up to `room` of the most recently seen absent accounts.

        An account first seen by `cutoff` stays a veteran, so its exact time is not kept.
        """
        absent = np.flatnonzero(places_in(present.accounts, earlier.accounts) < 0)
        if len(absent) > room:
            absent = np.sort(absent[np.argsort(~earlier.last_seen[absent], kind="stable")[:room]])
        if len(present.accounts):
            cutoff = max(cutoff, int(present.first_seen.min()))
        newcomers = np.flatnonzero((present.first_seen > cutoff) & present.are_known())
        splits = np.stack([present.camp, present.former_camp])
        return cls(
            np.packbits(np.stack([splits == 0, splits == 1], axis=1), axis=2),
            max(cutoff, 0),
            newcomers.astype(np.int32),
            present.first_seen[newcomers],
            earlier.select(absent),
        )

    def present(self, accounts: UInt64s, last_seen: int) -> KnownAccounts:
        first_seen = np.full(len(accounts), self.settled_at, np.uint32)
        first_seen[self.newcomers] = self.first_seen
        is_in = np.unpackbits(self.camps, axis=2, count=len(accounts)).view(np.int8)
        camp, former = UNKNOWN + is_in[:, 0] + 2 * is_in[:, 1]
        return KnownAccounts(
            accounts, camp, former, first_seen, np.full_like(first_seen, last_seen)
        )

    def exchanged(self) -> "PackedAccounts":
        """Swap the names A and B of the established split."""
        camp = self.absent.camp
        absent = self.absent._replace(camp=np.where(camp == UNKNOWN, camp, 1 - camp))
        return self._replace(camps=np.stack([self.camps[0, ::-1], self.camps[1]]), absent=absent)

    def unpacked(self, accounts: UInt64s, last_seen: int) -> KnownAccounts:
        """Return every account that has had a camp, whether present or absent."""
        present = self.present(accounts, last_seen)
        if not (known := present.are_known()).all():
            present = present.select(known)
        if not len(self.absent.accounts):
            return present
        places = np.searchsorted(present.accounts, self.absent.accounts)
        columns: Iterable[Any] = zip(present, self.absent, strict=True)
        return KnownAccounts._make(np.insert(column, places, more) for column, more in columns)
