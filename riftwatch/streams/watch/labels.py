"""The little that the flow needs of a topic's fit."""

from collections import Counter

import msgspec
import numpy as np

from riftwatch.detectors.accounts import places_in
from riftwatch.detectors.camps.fit import TopicFit
from riftwatch.schemas.arrays import Bools, Int8s, Records, UInt64s
from riftwatch.schemas.roster import Member, Roster

NOT_ELITE = 2  # beside the camps 0 and 1


class Members:
    """The roster by pseudonym: the only accounts that an alert may name."""

    def __init__(self, roster: Roster, pseudonyms: UInt64s) -> None:
        self.pseudonyms = pseudonyms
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


# A voice is an elite account that is reposted more than it reposts. The core of a graph without
# directions also takes in its busiest reposters, and to exempt those would hide the very accounts
# that a campaign uses most.
_ELITE = np.dtype([("account", "<u8"), ("camp", "i1"), ("is_voice", "?")])


class Labels(msgspec.Struct, frozen=True):
    packed_elite: bytes
    parties: list[dict[str, int]]  # for each camp, its roster accounts by party

    @classmethod
    def of(cls, fit: TopicFit, is_voice: Bools, members: Members) -> "Labels":
        elite = np.zeros(len(is_voice), _ELITE)
        elite["account"], elite["camp"] = fit.accounts[fit.elite], fit.camp[fit.elite]
        elite["is_voice"] = is_voice
        return cls(elite.tobytes(), members.parties_by_camp(fit))

    @property
    def elite(self) -> Records:
        """In ascending order of account."""
        return np.frombuffer(self.packed_elite, _ELITE)

    @property
    def camps(self) -> int:
        return len(self.parties)

    def flow_camp(self, reposts: Records) -> Int8s:
        """The camp to whose flow each repost belongs, or NOT_ELITE."""
        by_voice = np.isin(reposts["source"], self.elite["account"][self.elite["is_voice"]])
        return np.where(by_voice, np.int8(NOT_ELITE), self.role(reposts["target"]))

    def role(self, accounts: UInt64s) -> Int8s:
        """The camp of each account that is elite, and NOT_ELITE for the others."""
        role = np.full(len(accounts), NOT_ELITE, np.int8)
        is_elite = np.isin(accounts, self.elite["account"])
        places = np.searchsorted(self.elite["account"], accounts[is_elite])
        role[is_elite] = self.elite["camp"][places]
        return role

    def without(self, accounts: UInt64s) -> "Labels":
        kept = self.elite[~np.isin(self.elite["account"], accounts)]
        return Labels(kept.tobytes(), self.parties)
