"""Two simulated elections as one untidy stream of messages."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from riftwatch import Settings
from riftwatch.schemas.times import DAY, seconds
from riftwatch.streams.kafka.publish import as_messages
from riftwatch.streams.simulator import CALM, Campaign, PlantedCampaign, Scenario, Topic, simulate

ELECTIONS = ("north", "south")
KEY = "the pseudonym key of the chaos run"
WINDOW = "14d"
DAYS = 30
_EVENTS_PER_HOURLY_REPOST = 1700  # in one election of this shape, at the least

# One campaign is on the last day, so that its alert must still be on /metrics at the end.
CAMPAIGNS = (
    Campaign("lockstep", "energy", "B", day=DAYS - 8.5),
    Campaign("pile_on", "tax", "A", day=DAYS - 6.5, hours=2),
    Campaign("swarm", "tax", "B", day=DAYS - 4.5, hours=3, factor=6),
    Campaign("repeaters", "energy", "A", day=DAYS - 0.5, hours=4, factor=6),
)
JUNK = (
    b"not JSON %d",
    b'{"time": "2025-02-10T00:00:00Z", "source": "no target %d", "layer": "like"}',
    b'{"time": "2099-01-01T00:00:00Z", "source": "a%d", "target": "b", "layer": "like"}',
    b"\xff\xfe%d",
    b'{"time": [%d]}',
)


@dataclass(frozen=True)
class Truth:
    events: pl.DataFrame
    roster: Path
    campaigns: tuple[PlantedCampaign, ...]


@dataclass(frozen=True)
class Traffic:
    elections: dict[str, Truth]
    messages: list[bytes]
    junk: set[bytes]
    duplicates: int
    late: int


def make_traffic(folder: Path, events: int, seed: int) -> Traffic:
    rate = events / len(ELECTIONS) / _EVENTS_PER_HOURLY_REPOST
    elections = {
        name: _election(folder, name, rate, len(ELECTIONS) * seed + number)
        for number, name in enumerate(ELECTIONS)
    }
    table = pl.concat(
        truth.events.with_columns(pl.col("time").dt.epoch("s"), election=pl.lit(name))
        for name, truth in elections.items()
    )
    assert len(table) >= events, len(table)

    # All are a little out of order, one in 200 is late, and one in 50 comes again. A late repost
    # or reply stays within `lateness`, so the alerts must be a replay's. Others come days late.
    chance = np.random.default_rng(seed)
    times = table["time"].to_numpy()
    is_late = chance.random(len(table)) < 0.005
    is_judged = table["layer"].is_in(["repost", "reply"])
    longest = np.where(is_judged, seconds(Settings().lateness), 3 * DAY)
    delays = chance.integers(np.where(is_late, longest, 60))
    again = np.flatnonzero(chance.random(len(table)) < 0.02)
    junk = [JUNK[number % len(JUNK)] % number for number in range(len(table) // 1000)]
    arrivals = np.concatenate(
        [
            times + delays,
            times[again] + chance.integers(DAY, size=len(again)),
            chance.choice(times, len(junk)),
        ]
    )
    # Half have no id, so only their offsets can keep them from being counted twice.
    has_id = chance.random(len(table)) < 0.5
    has_id[again] = True
    messages = as_messages(table.with_columns(id=pl.when(pl.Series(has_id)).then("id")))
    messages += [messages[index] for index in again] + junk
    in_order = [messages[index] for index in np.argsort(arrivals, kind="stable")]
    return Traffic(elections, in_order, set(junk), len(again), int(is_late.sum()))


def _election(folder: Path, name: str, reposts_per_hour: float, seed: int) -> Truth:
    scenario = Scenario(
        seed=seed,
        days=DAYS,
        growth=1,
        accounts=int(40 * reposts_per_hour),
        topics=(Topic("tax"), Topic("energy", camp_share=0.7)),
        reposts_per_hour=reposts_per_hour,
        chatter=0.6,
        campaigns=CAMPAIGNS,
        news=(),
        outages=(),
        **CALM,
    )
    election, roster = simulate(scenario), folder / f"{name}.csv"
    members = [(member.account, member.party) for member in election.roster.members]
    pl.DataFrame(members, schema=["account", "party"], orient="row").write_csv(roster)
    return Truth(election.events, roster, election.campaigns)
