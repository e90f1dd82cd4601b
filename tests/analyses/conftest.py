import polars as pl
import pytest

from benchmarks.analyses import view_of
from riftwatch import Scenario, Settings, simulate
from riftwatch.schemas.settings.tables import AnalysisSettings
from riftwatch.streams.simulator import CALM


@pytest.fixture(scope="package")
def election():
    return simulate(Scenario(days=8, accounts=1200, reposts_per_hour=40, campaigns=(), **CALM))


@pytest.fixture(scope="package")
def view(election):
    positions = {party.upper(): (n,) for n, party in enumerate(election.scenario.parties)}
    settings = Settings(analyses=AnalysisSettings(positions=positions))
    return view_of(election.events, election.roster, "2025-02-11", settings)


@pytest.fixture(scope="package")
def layers(election):
    """Each layer's links, as a researcher would take them from the events."""
    events = election.events.filter(pl.col("source") != pl.col("target"))
    frames = events.select("source", "target", "layer").partition_by("layer", as_dict=True)
    return {
        name: links.unique() if name == "follow" else links for (name,), links in frames.items()
    }
