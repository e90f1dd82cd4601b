"""The events of each kind of campaign. `Campaign` describes the kinds."""

import numpy as np

from riftwatch.schemas.arrays import Int64s, Records
from riftwatch.schemas.catalogue.polarization import CAMP_NAMES
from riftwatch.schemas.times import MINUTE
from riftwatch.streams.simulator.activity import MINUTES_A_DAY, Activity
from riftwatch.streams.simulator.population import ELITE, MASS, Population
from riftwatch.streams.simulator.rows import AT_ELITE, BY_ELITE, LAYERS, ROW, arrivals, post_numbers
from riftwatch.streams.simulator.scenario import GROUP_SIZES, Campaign, Scenario

_REPEATERS = 36
_FAVOURED = 5
_OWN_NUMBERS = 10**9  # Each campaign has this many account numbers of its own.
_RING_SECONDS, _LOCKSTEP_SECONDS = 600, 10


def campaign_period(campaign: Campaign) -> tuple[int, int]:
    """Its start and end, in seconds from the start of the election."""
    start = MINUTE * int(campaign.day * MINUTES_A_DAY)
    if campaign.kind == "lockstep":
        return start, start + (campaign.seconds or _LOCKSTEP_SECONDS)
    return start, start + MINUTE * max(1, round(campaign.hours * 60))


class CampaignGenerator:
    """Generates one campaign, which is the scenario's campaign of this number."""

    def __init__(
        self, scenario: Scenario, population: Population, number: int, rng: np.random.Generator
    ) -> None:
        self._scenario, self._population, self._rng = scenario, population, rng
        self._campaign = campaign = scenario.campaigns[number]
        self._topic = [topic.name for topic in scenario.topics].index(campaign.topic)
        self._camp, self._camps = CAMP_NAMES.index(campaign.camp), population.camps[campaign.topic]
        self._start, self._end = campaign_period(campaign)
        self._first_new_account = (number + 1) * _OWN_NUMBERS

    def rows(self, activity: Activity) -> Records:
        campaign = self._campaign
        if campaign.kind not in GROUP_SIZES:
            return self._multiplied_flow(activity)
        accounts, posts = GROUP_SIZES[campaign.kind]
        # The table has a row for each account, and a column for each time that it acts.
        table = np.zeros((campaign.accounts or accounts, campaign.posts or posts), ROW)
        table["time"] = self._rng.integers(self._start, self._end, table.shape)
        table["topic"] = self._topic
        fill = {
            "ring": self._ring,
            "lockstep": self._ring,
            "candidate_swarm": self._candidate_swarm,
            "party_push": self._party_push,
            "pile_on": self._pile_on,
        }
        fill[campaign.kind](table)
        return table.ravel()

    def _multiplied_flow(self, activity: Activity) -> Records:
        campaign, rng, camp, camps = self._campaign, self._rng, self._camp, self._camps
        first, end = self._start // MINUTE, self._end // MINUTE
        minutes = np.arange(first, min(end, self._scenario.days * MINUTES_A_DAY))
        rate = activity.reposts(self._scenario.topics[self._topic], camp, minutes)
        rate *= (campaign.factor - 1) * camps.shares[camp] * (1 - BY_ELITE) * AT_ELITE[MASS]
        if campaign.kind == "ramp":
            rate *= np.minimum(1, 2 * (minutes - first + 0.5) / (end - first))
        rows = arrivals(rng, minutes, rate, self._topic)

        favoured = camps.targets.draw(rng, np.full(_FAVOURED, 2 * camp + ELITE))
        rows["target"] = rng.choice(favoured, len(rows))
        if campaign.kind == "swarm":
            rows["source"] = self._first_new_account + np.arange(len(rows))
            return rows
        seats = camps.sources.draw(rng, np.full(len(rows), 2 * camp + MASS))
        if campaign.kind == "repeaters":
            seats = rng.choice(seats[:_REPEATERS], len(rows))
        rows["source"] = self._population.accounts(seats, int(campaign.day))
        return rows

    def _ring(self, table: Records) -> None:
        """The same accounts take up one post after another. A lockstep is a ring in a hurry."""
        accounts, posts = table.shape
        within = min(self._campaign.seconds or _RING_SECONDS, self._end - self._start)
        calls = np.linspace(self._start, self._end - within, posts).astype(np.int64)
        table["source"] = self._established(accounts, self._camp)
        table["target"] = np.resize(self._rng.permutation(self._candidates()), posts)
        table["time"] = calls
        table["post"] = post_numbers(table, len(self._scenario.topics))
        table["time"] += self._rng.integers(within, size=table.shape)

    def _candidate_swarm(self, table: Records) -> None:
        accounts, posts = table.shape
        candidates = self._candidates()
        table["source"] = self._first_new_account + np.arange(accounts)[:, None]
        table["target"] = candidates[self._population.fame[candidates].argmin()]
        table["post"] = 1000 * self._first_new_account + np.arange(posts)

    def _party_push(self, table: Records) -> None:
        parties = self._population.parties.side[: len(self._population.roster.members)]
        members = np.flatnonzero(parties == np.bincount(parties[self._candidates()]).argmax())
        table["source"] = self._established(len(table), self._camp)
        orders = self._rng.permuted(np.tile(members, (len(table), 1)), axis=1)
        table["target"] = orders[:, np.arange(table.shape[1]) % len(members)]

    def _pile_on(self, table: Records) -> None:
        opponents = (self._camp + 1) % len(self._camps.shares)
        table["source"] = self._established(len(table), opponents)
        table["target"] = self._rng.choice(self._candidates())
        table["layer"] = LAYERS.index("reply")

    def _candidates(self) -> Int64s:
        sides = self._camps.side[: len(self._population.roster.members)]
        return np.flatnonzero(sides == self._camp)

    def _established(self, count: int, camp: int) -> Int64s:
        """A column of accounts of a camp's mass, all different unless the camp is too small."""
        seats = np.flatnonzero((self._camps.side == camp) & (self._population.tier == MASS))
        chosen = np.resize(self._rng.permutation(seats), (count, 1))
        return self._population.accounts(chosen, int(self._campaign.day))
