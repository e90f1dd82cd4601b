"""Who takes part: their party, their camp in each topic, and how active and popular they are.

Accounts sit in numbered seats: first the roster, then commentators, then the mass. Turnover
gives a mass seat to a new account with the same views. So does a viral post, for one repost.
"""

from functools import cached_property

import numpy as np

from riftwatch.schemas.arrays import Floats, Int64s
from riftwatch.schemas.roster import Member, Roster
from riftwatch.streams.simulator.scenario import Scenario, Topic

MASS, ELITE = 0, 1
_MOST_ACTIVE = 100  # times the least active account
_FOLLOWED = 6  # the elite accounts that each account follows
# Newcomers are numbered above all other accounts, and each day has so many numbers for a seat.
_FIRST_NEWCOMER, _NEWCOMERS_A_DAY = 10**13, 10**7


def first_distinct(seats: Int64s, count: int) -> Int64s:
    _, firsts = np.unique(seats, return_index=True)
    return seats[np.sort(firsts)[:count]]


class Urn:
    """Draws seats from numbered groups, in proportion to whole-number weights."""

    def __init__(self, group: Int64s, weight: Int64s, groups: int = 0) -> None:
        order = np.argsort(group, kind="stable")
        self._tickets = np.repeat(order, weight[order])
        self.sizes = np.bincount(group, weight, minlength=groups).astype(np.int64)
        self._starts = np.cumsum(self.sizes) - self.sizes

    def draw(self, rng: np.random.Generator, group: Int64s) -> Int64s:
        offsets = (rng.random(len(group)) * self.sizes[group]).astype(np.int64)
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
        self._activity = activity
        # Only fame decides whom an account follows, so that audiences add no camps of their own.
        authors = Urn(np.zeros(self.elites, np.int64), self.fame[: self.elites])
        follows = authors.draw(rng, np.zeros(self.seats * _FOLLOWED, np.int64))
        self._follows = follows.reshape(self.seats, _FOLLOWED).astype(np.int32)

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

    def newcomers(self, seats: Int64s, day: int, earlier: int) -> Int64s:
        """Accounts never seen before, with the views of these seats. The day has had `earlier`."""
        first = _FIRST_NEWCOMER // self.seats + 1 + day * _NEWCOMERS_A_DAY + earlier
        return seats + self.seats * (first + np.arange(len(seats)))

    def followed(
        self, rng: np.random.Generator, seats: Int64s, targets: Int64s, division: Division
    ) -> Int64s:
        """An author on each target's side whom the seat follows, or failing that the target."""
        follows = self._follows[seats]
        fits = division.side[follows] == division.side[targets, None]
        chosen = np.arange(len(seats)), (fits * rng.random(fits.shape)).argmax(axis=1)
        return np.where(fits[chosen], follows[chosen], targets)

    def followers(
        self, rng: np.random.Generator, author: int, camps: Division, camp: int, most: int
    ) -> Int64s:
        """Different followers of an author in a camp's mass. The active ones are likelier."""
        draws = 6 * most if self._audiences.sizes[author] else 0
        seats = self.elites + self._audiences.draw(rng, np.full(draws, author)) // _FOLLOWED
        return first_distinct(seats[camps.side[seats] == camp], most)

    @cached_property
    def _audiences(self) -> Urn:
        weight = np.repeat(self._activity[self.elites :], _FOLLOWED)
        return Urn(self._follows[self.elites :].ravel().astype(np.int64), weight, self.elites)
