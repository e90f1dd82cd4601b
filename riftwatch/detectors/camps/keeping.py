"""A Memory between two fits, in about half a byte an account."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from riftwatch.detectors.camps.names import UNKNOWN, Memory
from riftwatch.detectors.matching import places_in
from riftwatch.schemas.arrays import Int32s, UInt8s, UInt32s, UInt64s


class Kept(NamedTuple):
    """`camps` and `newcomers` refer to the accounts of the fit's graph."""

    camps: UInt8s  # bits, for the established split and the former: who is in A, and who in B
    settled_at: int  # when all but the newcomers count as first seen
    newcomers: Int32s
    first_seen: UInt32s  # of the newcomers
    absent: Memory

    @classmethod
    def of(cls, present: Memory, earlier: Memory, room: int, settled_at: int) -> "Kept":
        """`present`, and up to `room` of the other accounts: those seen most lately.

        Whoever was first seen by `settled_at` is settled for good, so those times are not kept.
        """
        absent = np.flatnonzero(places_in(present.accounts, earlier.accounts) < 0)
        if len(absent) > room:
            absent = np.sort(absent[np.argsort(~earlier.last_seen[absent], kind="stable")[:room]])
        if len(present.accounts):
            settled_at = max(settled_at, int(present.first_seen.min()))
        newcomers = np.flatnonzero((present.first_seen > settled_at) & present.are_known())
        splits = np.stack([present.camp, present.former_camp])
        return cls(
            np.packbits(np.stack([splits == 0, splits == 1], axis=1), axis=2),
            max(settled_at, 0),
            newcomers.astype(np.int32),
            present.first_seen[newcomers],
            earlier.select(absent),
        )

    def present(self, accounts: UInt64s, last_seen: int) -> Memory:
        first_seen = np.full(len(accounts), self.settled_at, np.uint32)
        first_seen[self.newcomers] = self.first_seen
        is_in = np.unpackbits(self.camps, axis=2, count=len(accounts)).view(np.int8)
        camp, former = UNKNOWN + is_in[:, 0] + 2 * is_in[:, 1]
        return Memory(accounts, camp, former, first_seen, np.full_like(first_seen, last_seen))

    def exchanged(self) -> "Kept":
        """With the names A and B of the established split the other way round."""
        camp = self.absent.camp
        absent = self.absent._replace(camp=np.where(camp == UNKNOWN, camp, 1 - camp))
        return self._replace(camps=np.stack([self.camps[0, ::-1], self.camps[1]]), absent=absent)

    def memory(self, accounts: UInt64s, last_seen: int) -> Memory:
        """All that have had a camp, present or absent."""
        present = self.present(accounts, last_seen)
        if not (known := present.are_known()).all():
            present = present.select(known)
        if not len(self.absent.accounts):
            return present
        places = np.searchsorted(present.accounts, self.absent.accounts)
        columns: Iterable[Any] = zip(present, self.absent, strict=True)
        return Memory._make(np.insert(column, places, more) for column, more in columns)
