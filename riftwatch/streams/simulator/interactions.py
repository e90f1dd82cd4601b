"""Who acts on whom, and when."""

from collections.abc import Iterator

import numpy as np

from riftwatch.schemas.arrays import Floats, Int64s, Records
from riftwatch.streams.simulator.activity import MINUTES_A_DAY, Activity, minutes_of
from riftwatch.streams.simulator.campaigns import CampaignGenerator
from riftwatch.streams.simulator.cascades import Cascades
from riftwatch.streams.simulator.population import Division, Population
from riftwatch.streams.simulator.rows import AT_ELITE, BY_ELITE, LAYERS, arrivals
from riftwatch.streams.simulator.scenario import Scenario, Topic

_LAYER_SHARES = (0.2, 0.4, 0.08, 0.17, 0.15)
# The share of each layer's events without a topic whose target is chosen regardless of party.
_LAYER_OPENNESS = np.array([0.2, 0.3, 0.35, 0.65, 0.85])


class InteractionGenerator:
    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        self.population = Population(scenario, self._rng(0))
        self._activity = Activity(scenario, self._rng(1))
        self._cascades = Cascades(scenario, self.population, self._activity)

    def on(self, day: int) -> Iterator[Records]:
        """The day's ordinary events, and all of each cascade and campaign that starts on it."""
        rng = self._rng(2, day)
        minutes = minutes_of(day)
        for topic in self._scenario.topics:
            for camp in range(len(self.population.camps[topic.name].shares)):
                yield self._reposts(rng, topic, camp, minutes)
        yield self._chatter(rng, minutes)
        yield from self.viral(day)
        yield from self._cascades.threads(self._rng(5, day), day)
        for number, campaign in enumerate(self._scenario.campaigns):
            if int(campaign.day) == day:
                yield self.campaign(number)

    def viral(self, day: int) -> Iterator[Records]:
        return self._cascades.viral(self._rng(4, day), day)

    def campaign(self, number: int) -> Records:
        rng = self._rng(3, number)
        return CampaignGenerator(self._scenario, self.population, number, rng).rows(self._activity)

    def _rng(self, *purpose: int) -> np.random.Generator:
        # Each purpose has its own random stream, so adding a campaign changes no other event.
        return np.random.default_rng(np.random.SeedSequence(self._scenario.seed, spawn_key=purpose))

    def _reposts(
        self, rng: np.random.Generator, topic: Topic, camp: int, minutes: Int64s
    ) -> Records:
        camps = self.population.camps[topic.name]
        rate = camps.shares[camp] * self._activity.reposts(topic, camp, minutes)
        rows = arrivals(rng, minutes, rate, self._scenario.topics.index(topic))
        openness = 2 * topic.crossing * self._activity.crossing(topic.name, minutes)
        sides = np.full(len(rows), camp)
        return self._pair(rng, rows, camps, sides, openness[rows["time"] // 60 - minutes[0]])

    def _chatter(self, rng: np.random.Generator, minutes: Int64s) -> Records:
        parties = self.population.parties
        rows = arrivals(rng, minutes, self._activity.chatter(minutes), len(self._scenario.topics))
        rows["layer"] = rng.choice(len(LAYERS), len(rows), p=_LAYER_SHARES)
        openness = self._activity.crossing(None, minutes)[rows["time"] // 60 - minutes[0]]
        sides = rng.choice(len(parties.shares), len(rows), p=parties.shares)
        return self._pair(rng, rows, parties, sides, openness * _LAYER_OPENNESS[rows["layer"]])

    def _pair(
        self,
        rng: np.random.Generator,
        rows: Records,
        division: Division,
        sides: Int64s,
        openness: Floats,
    ) -> Records:
        """Fill in the accounts. With probability `openness`, the target's side is random."""
        tiers = (rng.random(len(rows)) < BY_ELITE).astype(np.int64)
        sources = division.sources.draw(rng, 2 * sides + tiers)
        is_open = rng.random(len(rows)) < openness
        sides[is_open] = rng.choice(len(division.shares), is_open.sum(), p=division.shares)
        at_elite = rng.random(len(rows)) < AT_ELITE[tiers]
        targets = division.targets.draw(rng, 2 * sides + at_elite)
        if self._scenario.loyalty:
            loyal = at_elite & (rng.random(len(rows)) < self._scenario.loyalty)
            targets[loyal] = self.population.followed(rng, sources[loyal], targets[loyal], division)
        day = int(rows["time"][0]) // 60 // MINUTES_A_DAY if len(rows) else 0
        rows["source"] = self.population.accounts(sources, day)
        rows["target"] = self.population.accounts(targets, day)
        return rows.compress(sources != targets)
