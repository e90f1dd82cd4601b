"""Who takes part: their party, their camp in each topic, and how active and popular they are.

Accounts sit in numbered seats: first the roster, then commentators, then the mass. Turnover
gives a mass seat to a new account with the same views.
"""

import numpy as np

from riftwatch.schemas.arrays import Floats, Int64s
from riftwatch.schemas.roster import Member, Roster
from riftwatch.streams.simulator.scenario import Scenario, Topic

MASS, ELITE = 0, 1
_MOST_ACTIVE = 100  # times the least active account


class Urn:
    """Draws seats from numbered groups, in proportion to whole-number weights."""

    def __init__(self, group: Int64s, weight: Int64s) -> None:
        order = np.argsort(group, kind="stable")
        self._tickets = np.repeat(order, weight[order])
        self._sizes = np.bincount(group, weight).astype(np.int64)
        self._starts = np.cumsum(self._sizes) - self._sizes

    def draw(self, rng: np.random.Generator, group: Int64s) -> Int64s:
        offsets = (rng.random(len(group)) * self._sizes[group]).astype(np.int64)
        return self._tickets[self._starts[group] + offsets]


class Division:
    """The population split into sides: a topic's camps, or the parties."""

    def __init__(self, side: Int64s, tier: Int64s, activity: Int64s, fame: Int64s) -> None:
        self.side = side
        self.sources = Urn(2 * side + tier, activity)
        self.targets = Urn(2 * side + tier, fame)
        self.shares: Floats = np.bincount(side) / len(side)


class Population:
    def __init__(self, scenario: Scenario, rng: np.random.Generator) -> None:
        self.roster = Roster(
            tuple(
                Member(f"{party.lower()}_candidate_{number + 1}", party)
                for party in scenario.parties
                for number in range(scenario.candidates)
            )
        )
        listed = len(self.roster.members)
        self.elites = listed + scenario.commentators
        self.seats = self.elites + scenario.accounts
        self.tier = (np.arange(self.seats) < self.elites).astype(np.int64)
        self._turnover = scenario.turnover
        self._tenure = rng.random(self.seats)
        # From 0 on the left to 1 on the right. Parties are equal stretches of that line.
        self._position = rng.random(self.seats)
        self._position[:listed] = (np.arange(listed) + 0.5) / listed
        activity = np.minimum(1 + rng.pareto(1.4, self.seats), _MOST_ACTIVE).astype(np.int64)
        self.fame = activity.copy()
        self.fame[: self.elites] = np.ceil(10 * rng.lognormal(0, 0.8, self.elites))
        activity[: self.elites] = np.ceil(10 * rng.lognormal(0, 0.4, self.elites))
        party = (self._position * len(scenario.parties)).astype(np.int64)
        self.parties = Division(party, self.tier, activity, self.fame)
        self.camps = {
            topic.name: Division(self._camps(topic, rng), self.tier, activity, self.fame)
            for topic in scenario.topics
        }

    def _camps(self, topic: Topic, rng: np.random.Generator) -> Int64s:
        alignment = np.where(self.tier == ELITE, topic.elite_alignment, topic.mass_alignment)
        stance = np.where(
            rng.random(self.seats) < alignment, self._position, rng.random(self.seats)
        )
        camp = (stance >= topic.camp_share).astype(np.int64)
        if topic.camp_share < 1:
            # However small a camp is, it has someone in each tier.
            camp[[0, self.elites]] = 0
            camp[[len(self.roster.members) - 1, self.seats - 1]] = 1
        return camp

    def accounts(self, seats: Int64s, day: int) -> Int64s:
        """The numbers of the accounts that hold these seats on a day."""
        generation = (self._tenure[seats] + day * self._turnover).astype(np.int64)
        return seats + self.seats * generation * (seats >= self.elites)
