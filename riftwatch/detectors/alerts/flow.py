"""A camp's flow: the reposts of its elite by all accounts but the voices, new ones included."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from riftwatch.detectors.accounts import places_in
from riftwatch.detectors.alerts.base import Context
from riftwatch.detectors.alerts.reposts import Rows, Segment
from riftwatch.detectors.camps.fit import TopicFit
from riftwatch.detectors.compiled import kernel
from riftwatch.detectors.measures.checks import party_make_up
from riftwatch.schemas.arrays import Bools, Floats, Int8s, Int32s, Records, UInt64s
from riftwatch.schemas.roster import NO_PARTY

NO_FLOW = 2  # in place of the camps 0 and 1, for a repost that is in neither flow

# A voice is an elite account that got at least as many reposts as it made in the last week. Only
# voices count as elite when they repost: the core of an undirected graph also takes in its busiest
# reposters, and those are the very accounts that a campaign uses most.
_ELITE = np.dtype([("account", "<u8"), ("camp", "i1"), ("is_voice", "?")])
_VOICE_DAYS = 7


@dataclass(frozen=True, eq=False)
class FlowLabels:
    """The little that the flow needs of a topic's fit."""

    elite: Records  # in ascending order of account
    parties: list[dict[str, int]]  # for each camp, its roster accounts by party, largest first

    @classmethod
    def of(cls, topic: str, fit: TopicFit, context: Context, today: int) -> "FlowLabels":
        accounts, camp, is_elite = fit.accounts, fit.camp, fit.elite
        hubs = accounts[is_elite]
        balance = np.zeros(len(hubs), np.int64)
        for each in context.reposts.segments(today - _VOICE_DAYS, today - 1) if len(hubs) else ():
            rows = context.reposts.rows(each, topic)
            net = np.zeros(len(each.accounts) + 1, np.int32)  # The last entry serves absent hubs.
            np.add.at(net, each.targets[rows], np.int32(1))
            np.subtract.at(net, each.sources[rows], np.int32(1))
            balance += net[places_in(each.accounts, hubs)]
        elite = np.zeros(len(hubs), _ELITE)
        elite["account"], elite["camp"], elite["is_voice"] = hubs, camp[is_elite], balance >= 0

        members, names = context.members, context.members.roster.parties
        places = places_in(accounts, members.ascending)
        aligned = (places >= 0) & (members.party_numbers != NO_PARTY)
        make_up = party_make_up(camp[places[aligned]], members.party_numbers[aligned], len(names))
        sizes = (Counter(dict(zip(names, row, strict=True))) for row in make_up.tolist())
        return cls(elite, [dict((+each).most_common()) for each in sizes][: fit.camps])

    @property
    def camps(self) -> int:
        return len(self.parties)

    def elite_of(self, camp: int) -> UInt64s:
        accounts: UInt64s = self.elite["account"][self.elite["camp"] == camp]
        return accounts

    def flow_camps(self, segment: Segment, rows: Rows) -> Int8s:
        """The camp to whose flow each of these reposts belongs, or NO_FLOW."""
        places = places_in(segment.accounts, self.elite["account"].copy())
        # The last entries serve the elite accounts that the segment lacks.
        elite_camp = np.full(len(segment.accounts) + 1, NO_FLOW, np.int8)
        is_voice = np.zeros(len(elite_camp), np.bool_)
        elite_camp[places], is_voice[places] = self.elite["camp"], self.elite["is_voice"]
        sources, targets = segment.sources[rows], segment.targets[rows]
        camps = np.empty(len(sources), np.int8)
        _label(sources, targets, elite_camp, is_voice, camps)
        return camps

    def count(self, segment: Segment, rows: Rows, origin: int, counts: Floats) -> None:
        """Add the reposts to camp A's flow, camp B's flow or the rest, in buckets from `origin`."""
        _count(self.flow_camps(segment, rows), segment.buckets[rows], origin, counts)

    def without(self, accounts: UInt64s) -> "FlowLabels":
        return FlowLabels(self.elite[~np.isin(self.elite["account"], accounts)], self.parties)


@kernel
def _label(
    sources: Int32s, targets: Int32s, elite_camp: Int8s, is_voice: Bools, camps: Int8s
) -> None:
    for row in range(len(sources)):
        camp = elite_camp[targets[row]]
        camps[row] = NO_FLOW if is_voice[sources[row]] else camp


@kernel
def _count(camps: Int8s, buckets: Int32s, origin: int, counts: Floats) -> None:
    for row in range(len(camps)):
        counts[camps[row], buckets[row] - origin] += 1
