"""A seeded election whose camps, elites and campaigns are known.

>>> election = simulate(Scenario(seed=1, days=2, campaigns=()))
>>> election.events.columns
['time', 'source', 'target', 'layer', 'topic', 'id', 'post']
"""

from riftwatch.streams.simulator.election import Election, PlantedCampaign, simulate
from riftwatch.streams.simulator.scenario import (
    CALM,
    Campaign,
    NewsBurst,
    Outage,
    Scenario,
    Shift,
    Topic,
)

__all__ = [
    "CALM",
    "Campaign",
    "Election",
    "NewsBurst",
    "Outage",
    "PlantedCampaign",
    "Scenario",
    "Shift",
    "Topic",
    "simulate",
]
