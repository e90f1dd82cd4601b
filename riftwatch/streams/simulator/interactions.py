"""Who acts on whom, and when. Accounts are numbers here, and times are seconds from the start."""

from collections.abc import Iterator

import numpy as np

from riftwatch.schemas.arrays import Floats, Int64s, Records
from riftwatch.schemas.catalogue.polarization import CAMP_NAMES
from riftwatch.streams.simulator.activity import MINUTES_A_DAY, Activity
from riftwatch.streams.simulator.population import ELITE, MASS, Division, Population
from riftwatch.streams.simulator.scenario import Campaign, Scenario, Topic

ROW = np.dtype(
    [("time", "i8"), ("source", "i8"), ("target", "i8"), ("layer", "i4"), ("topic", "i4")]
)
LAYERS = ("repost", "like", "follow", "mention", "reply")
_LAYER_SHARES = (0.2, 0.4, 0.08, 0.17, 0.15)
# The share of each layer's events without a topic whose target is chosen regardless of party.
_LAYER_OPENNESS = np.array([0.2, 0.3, 0.35, 0.65, 0.85])

_BY_ELITE = 0.12  # the share of events whose source is elite
_AT_ELITE = np.array([0.78, 0.92])  # the share aimed at the elite, from the mass and from the elite
_LEAST_CASCADE, _CASCADE_TAIL, _CASCADE_SECONDS = 3, 2.0, 1200  # sizes are Pareto
_REPEATERS = 36
_CAMPAIGN_TARGETS = 5
_SWARM_NUMBERS = 10**9  # each campaign has this many account numbers of its own


class InteractionGenerator:
    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        self.population = Population(scenario, self._rng(0))
        self._activity = Activity(scenario, self._rng(1))

    def on(self, day: int) -> Iterator[Records]:
        """The day's ordinary events, and the whole of each campaign that starts on it."""
        rng = self._rng(2, day)
        minutes = np.arange(day * MINUTES_A_DAY, (day + 1) * MINUTES_A_DAY)
        for topic in self._scenario.topics:
            for camp in range(len(self.population.camps[topic.name].shares)):
                yield self._reposts(rng, topic, camp, minutes)
                if self._scenario.viral_share:
                    yield self._cascades(rng, topic, camp, minutes)
        yield self._chatter(rng, minutes)
        for number, campaign in enumerate(self._scenario.campaigns):
            if int(campaign.day) == day:
                yield self._campaign(number, campaign)

    def _rng(self, *purpose: int) -> np.random.Generator:
        # Each purpose has its own random stream, so adding a campaign changes no other event.
        return np.random.default_rng(np.random.SeedSequence(self._scenario.seed, spawn_key=purpose))

    def _reposts(
        self, rng: np.random.Generator, topic: Topic, camp: int, minutes: Int64s
    ) -> Records:
        camps = self.population.camps[topic.name]
        rate = camps.shares[camp] * self._activity.reposts(topic, camp, minutes)
        rows = _arrivals(rng, minutes, rate, self._scenario.topics.index(topic))
        openness = 2 * topic.crossing * self._activity.crossing(topic.name, minutes)
        sides = np.full(len(rows), camp)
        return self._pair(rng, rows, camps, sides, openness[rows["time"] // 60 - minutes[0]])

    def _cascades(
        self, rng: np.random.Generator, topic: Topic, camp: int, minutes: Int64s
    ) -> Records:
        camps = self.population.camps[topic.name]
        rate = camps.shares[camp] * self._activity.reposts(topic, camp, minutes)
        mean_size = _LEAST_CASCADE * _CASCADE_TAIL / (_CASCADE_TAIL - 1)
        rate *= self._scenario.viral_share / mean_size
        posts = _arrivals(rng, minutes, rate, self._scenario.topics.index(topic))
        posts["target"] = camps.targets.draw(rng, np.full(len(posts), 2 * camp + ELITE))
        sizes = _LEAST_CASCADE * (1 + rng.pareto(_CASCADE_TAIL, len(posts)))
        rows = np.repeat(posts, rng.poisson(np.minimum(sizes, self._scenario.accounts)))
        rows["time"] += rng.exponential(_CASCADE_SECONDS, len(rows)).astype(np.int64)
        seats = camps.sources.draw(rng, np.full(len(rows), 2 * camp + MASS))
        rows["source"] = self.population.accounts(seats, int(minutes[0]) // MINUTES_A_DAY)
        return rows

    def _chatter(self, rng: np.random.Generator, minutes: Int64s) -> Records:
        parties = self.population.parties
        rows = _arrivals(rng, minutes, self._activity.chatter(minutes), len(self._scenario.topics))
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
        tiers = (rng.random(len(rows)) < _BY_ELITE).astype(np.int64)
        sources = division.sources.draw(rng, 2 * sides + tiers)
        is_open = rng.random(len(rows)) < openness
        sides[is_open] = rng.choice(len(division.shares), is_open.sum(), p=division.shares)
        at_elite = rng.random(len(rows)) < _AT_ELITE[tiers]
        targets = division.targets.draw(rng, 2 * sides + at_elite)
        day = int(rows["time"][0]) // 60 // MINUTES_A_DAY if len(rows) else 0
        rows["source"] = self.population.accounts(sources, day)
        rows["target"] = self.population.accounts(targets, day)
        return rows.compress(sources != targets)

    def _campaign(self, number: int, campaign: Campaign) -> Records:
        rng = self._rng(3, number)
        index = [topic.name for topic in self._scenario.topics].index(campaign.topic)
        camp, camps = CAMP_NAMES.index(campaign.camp), self.population.camps[campaign.topic]
        first, end = campaign_minutes(campaign)
        minutes = np.arange(first, min(end, self._scenario.days * MINUTES_A_DAY))
        rate = self._activity.reposts(self._scenario.topics[index], camp, minutes)
        rate *= (campaign.factor - 1) * camps.shares[camp] * (1 - _BY_ELITE) * _AT_ELITE[MASS]
        if campaign.kind == "ramp":
            rate *= np.minimum(1, 2 * (minutes - first + 0.5) / (end - first))
        rows = _arrivals(rng, minutes, rate, index)

        favoured = camps.targets.draw(rng, np.full(_CAMPAIGN_TARGETS, 2 * camp + ELITE))
        rows["target"] = rng.choice(favoured, len(rows))
        if campaign.kind == "swarm":
            rows["source"] = (number + 1) * _SWARM_NUMBERS + np.arange(len(rows))
            return rows
        seats = camps.sources.draw(rng, np.full(len(rows), 2 * camp + MASS))
        if campaign.kind == "repeaters":
            seats = rng.choice(seats[:_REPEATERS], len(rows))
        rows["source"] = self.population.accounts(seats, int(campaign.day))
        return rows


def campaign_minutes(campaign: Campaign) -> tuple[int, int]:
    first = int(campaign.day * MINUTES_A_DAY)
    return first, first + max(1, round(campaign.hours * 60))


def _arrivals(rng: np.random.Generator, minutes: Int64s, rate: Floats, topic: int) -> Records:
    starts = np.repeat(60 * minutes, rng.poisson(rate))
    rows = np.zeros(len(starts), ROW)
    rows["time"] = starts + rng.integers(60, size=len(rows))
    rows["topic"] = topic
    return rows
