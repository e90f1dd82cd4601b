"""The little that the flow needs of a topic's fit."""

from collections import Counter

import msgspec
import numpy as np

from riftwatch.detectors.matching import places_in
from riftwatch.detectors.topic_fit import TopicFit
from riftwatch.schemas.arrays import Int8s, Records, UInt64s
from riftwatch.schemas.roster import Member, Roster

CAMP_NAMES = ("A", "B")
NOT_ELITE = 2  # beside the camps 0 and 1


class Members:
    """The roster by pseudonym: the only accounts that an alert may name."""

    def __init__(self, roster: Roster, pseudonyms: UInt64s) -> None:
        self.by_pseudonym: dict[int, Member] = dict(
            zip(pseudonyms.tolist(), roster.members, strict=True)
        )
        self._parties = roster.parties
        numbers = {party: number for number, party in enumerate(self._parties)}
        party = np.array([numbers.get(member.party or "", -1) for member in roster.members], int)
        order = np.argsort(pseudonyms)
        order = order[party[order] >= 0]
        self._aligned, self._party = pseudonyms[order], party[order]

    def parties_by_camp(self, fit: TopicFit) -> list[dict[str, int]]:
        places = places_in(fit.accounts, self._aligned)
        camp, party = fit.camp[places[places >= 0]], self._party[places >= 0]
        sizes = (np.bincount(party[camp == each]).tolist() for each in range(fit.camps))
        return [
            dict((+Counter(dict(zip(self._parties, size, strict=False)))).most_common())
            for size in sizes
        ]


class Labels(msgspec.Struct, frozen=True):
    packed_elite: bytes
    packed_elite_camp: bytes
    parties: list[dict[str, int]]  # for each camp, its roster accounts by party

    @classmethod
    def of(cls, fit: TopicFit, members: Members) -> "Labels":
        elite, camp = fit.accounts[fit.elite].astype("<u8"), fit.camp[fit.elite].astype(np.int8)
        return cls(elite.tobytes(), camp.tobytes(), members.parties_by_camp(fit))

    @property
    def elite(self) -> UInt64s:
        """Ascending."""
        return np.frombuffer(self.packed_elite, "<u8")

    @property
    def elite_camp(self) -> Int8s:
        return np.frombuffer(self.packed_elite_camp, np.int8)

    @property
    def camps(self) -> int:
        return len(self.parties)

    def flow_camp(self, reposts: Records) -> Int8s:
        """The camp to whose flow each repost belongs, or NOT_ELITE."""
        from_mass = self.role(reposts["source"]) == NOT_ELITE
        return np.where(from_mass, self.role(reposts["target"]), NOT_ELITE).astype(np.int8)

    def role(self, accounts: UInt64s) -> Int8s:
        """The camp of each account that is elite, and NOT_ELITE for the others."""
        if not len(self.elite):
            return np.full(len(accounts), NOT_ELITE, np.int8)
        places = np.minimum(np.searchsorted(self.elite, accounts), len(self.elite) - 1)
        return np.where(self.elite[places] == accounts, self.elite_camp[places], np.int8(NOT_ELITE))

    def without(self, accounts: UInt64s) -> "Labels":
        kept = ~np.isin(self.elite, accounts)
        return Labels(self.elite[kept].tobytes(), self.elite_camp[kept].tobytes(), self.parties)
