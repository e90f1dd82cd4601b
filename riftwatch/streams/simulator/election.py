"""A simulated election as tables: its events, and the truth behind them."""

from calendar import timegm
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

import numpy as np
import polars as pl

from riftwatch.detectors.measures.alignment import normalised_mutual_information
from riftwatch.schemas.arrays import Int64s, Records
from riftwatch.schemas.catalogue.polarization import CAMP_NAMES
from riftwatch.schemas.times import DAY, HOUR, MINUTE
from riftwatch.streams.simulator.campaigns import campaign_period
from riftwatch.streams.simulator.interactions import InteractionGenerator
from riftwatch.streams.simulator.rows import LAYERS, ROW, post_numbers
from riftwatch.streams.simulator.scenario import GROUP_SIZES, Scenario

_TIER_NAMES = ("mass", "elite")
_CATCH_UP = 20 * MINUTE


@dataclass(frozen=True)
class PlantedCampaign:
    """A campaign of the scenario, from `start` until `end` in Unix seconds."""

    kind: str
    topic: str
    camp: str
    start: int
    end: int
    factor: float | None  # None for the kinds that take none
    layer: str = "repost"
    party: str | None = None  # if all the targets are its candidates
    targets: tuple[str, ...] = ()
    accounts: int = 0  # that took part


class Election:
    """A simulated election. Its events are generated only when they are asked for."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self._interactions = InteractionGenerator(scenario)
        self._population = self._interactions.population
        self.roster = self._population.roster
        self.start = timegm(scenario.start.timetuple())
        self.polling_day = scenario.start + timedelta(days=scenario.polling_day)
        self.campaigns = tuple(
            self._planted(number)
            for number, campaign in enumerate(scenario.campaigns)
            if 0 <= campaign.day < scenario.days
        )

    @cached_property
    def events(self) -> pl.DataFrame:
        """Every event, in order of time."""
        return pl.concat(self.days())

    def days(self) -> Iterator[pl.DataFrame]:
        """The same events, one UTC day at a time, for runs that do not fit in memory."""
        later = np.zeros(0, ROW)
        emitted = 0
        for day in range(self.scenario.days):
            fresh = self._collected(np.concatenate(list(self._interactions.on(day))))
            rows = np.concatenate([later, fresh])
            rows = rows.take(np.argsort(rows["time"], kind="stable"))
            today, later = np.split(rows, [np.searchsorted(rows["time"], (day + 1) * DAY)])
            yield self._frame(today, emitted)
            emitted += len(today)

    @cached_property
    def truth(self) -> pl.DataFrame:
        """The `topic`, `account`, `camp` and `tier` of everyone but the accounts of swarms."""
        population = self._population
        everyone = np.arange(population.seats)
        arrivals = [population.accounts(everyone, 0)]
        for day in range(1, self.scenario.days):
            today = population.accounts(everyone, day)
            arrivals.append(today[today != population.accounts(everyone, day - 1)])
        for day in range(self.scenario.days):
            arrivals.extend(rows["source"] for rows in self._interactions.viral(day))
        accounts = pl.Series(np.concatenate(arrivals)).unique(maintain_order=True).to_numpy()
        seats = accounts % population.seats
        names = self._names(accounts)
        return pl.concat(
            pl.select(
                topic=pl.lit(topic),
                account=names,
                camp=pl.Series(CAMP_NAMES).gather(camps.side[seats]),
                tier=pl.Series(_TIER_NAMES).gather(population.tier[seats]),
            )
            for topic, camps in population.camps.items()
        )

    def alignment(self, topic: str, other_topic: str, tier: str) -> float | None:
        """The planted normalised mutual information of camps; None if a topic has one camp."""
        population = self._population
        in_tier = population.tier == _TIER_NAMES.index(tier)
        first, second = (population.camps[name].side[in_tier] for name in (topic, other_topic))
        table = np.bincount(2 * first + second, minlength=4).reshape(2, 2)
        return normalised_mutual_information(table)

    def _planted(self, number: int) -> PlantedCampaign:
        campaign, rows = self.scenario.campaigns[number], self._interactions.campaign(number)
        start, end = campaign_period(campaign)
        targets = tuple(self._names(np.unique(rows["target"])))
        party_of = {member.account: member.party for member in self.roster.members}
        parties = {party_of.get(target) for target in targets}
        return PlantedCampaign(
            campaign.kind,
            campaign.topic,
            campaign.camp,
            self.start + start,
            self.start + end,
            None if campaign.kind in GROUP_SIZES else campaign.factor,
            layer=LAYERS[rows["layer"].max(initial=0)],
            party=parties.pop() if len(parties) == 1 else None,
            targets=targets,
            accounts=len(np.unique(rows["source"])),
        )

    def _collected(self, rows: Records) -> Records:
        for outage in self.scenario.outages:
            start, length = round(outage.day * DAY), round(outage.hours * HOUR)
            missed = (rows["time"] >= start) & (rows["time"] < start + length)
            if outage.caught_up:
                waited = rows["time"][missed] - start
                rows["time"][missed] = start + length + waited * _CATCH_UP // length
            elif missed.any():
                rows = rows[~missed]
        return rows

    def _names(self, accounts: Int64s) -> pl.Series:
        listed = [member.account for member in self.roster.members]
        names = "u" + pl.Series(accounts).cast(pl.String)
        on_roster = np.flatnonzero(accounts < len(listed))
        return names.scatter(on_roster, pl.Series(listed).gather(accounts[on_roster]))

    def _frame(self, rows: Records, first_id: int) -> pl.DataFrame:
        topics = [*(topic.name for topic in self.scenario.topics), None]
        post = pl.Series(post_numbers(rows, len(self.scenario.topics)))
        return pl.DataFrame(
            {
                "time": pl.Series((self.start + rows["time"]) * 1000).cast(
                    pl.Datetime("ms", "UTC")
                ),
                "source": self._names(rows["source"]),
                "target": self._names(rows["target"]),
                "layer": pl.Series(LAYERS).gather(rows["layer"]),
                "topic": pl.Series(topics, dtype=pl.String).gather(rows["topic"]),
            }
        ).with_columns(
            id=pl.format("e{}", pl.int_range(first_id, first_id + len(rows))),
            post=pl.when(pl.col("layer").is_in(["repost", "like", "reply"])).then(
                pl.format("{}/{}", "target", pl.lit(post))
            ),
        )


def simulate(scenario: Scenario) -> Election:
    """The same scenario always gives the same election."""
    return Election(scenario)
