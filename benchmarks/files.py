"""From a file to windows against Raphtory, and to a modularity series against igraph."""

from concurrent.futures import Future, wait
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl

from benchmarks.timing import Timing, in_fresh_process, timed
from riftwatch import AnalysisSettings, CampSettings, Replay, Roster, Scenario, Settings, simulate
from riftwatch.engine.fits import TopicFits
from riftwatch.schemas.times import DAY, STAMP_FORMAT
from riftwatch.streams.simulator import CALM

WINDOW = 60 * DAY
COLUMNS = ("time", "source", "target", "layer", "topic")


def write_events(path: Path, scenario: Scenario) -> None:
    with path.open("wb") as file:
        for day in simulate(scenario).days():
            day.select(COLUMNS).write_csv(
                file, include_header=not file.tell(), datetime_format=STAMP_FORMAT
            )


def write_roster(path: Path, events: Path) -> None:
    """Every account gets a party, so that every event weighs in the modularity."""
    table = pl.read_csv(events, columns=["source", "target"])
    accounts = pl.concat([table["source"], table["target"]]).unique().sort()
    parties = np.random.default_rng(0).integers(8, size=len(accounts))
    pl.DataFrame({"account": accounts, "party": parties}).write_csv(path)


def file_to_windows(folder: Path, seed: int) -> tuple[Timing, Timing]:
    """For about 10 million events: a replay without its fits, and Raphtory."""
    scenario = Scenario(seed=seed, reposts_per_hour=720, accounts=1_000_000, **CALM)
    events = folder / "ten-million.csv"
    write_events(events, scenario)
    whole = in_fresh_process(replay_and_time_fits, events, simulate(scenario).roster)
    rows, fits = whole.result
    rest = whole._replace(
        cpu=whole.cpu - sum(fit.cpu for fit in fits),
        wall=whole.wall - sum(fit.wall for fit in fits),
        result=rows,
    )
    return rest, in_fresh_process(load_in_raphtory, events)


def replay_and_time_fits(events: Path, roster: Roster) -> tuple[int, list[Timing]]:
    """A real replay, alerts included. The fits are timed apart, since Raphtory makes none."""
    fits, start_midnight = [], TopicFits.start_midnight

    def fit_and_wait(*arguments: object) -> Future:
        fit = timed(lambda: wait([start_midnight(*arguments)]).done.pop())
        fits.append(fit._replace(result=None))
        return fit.result

    settings = Settings(analyses=AnalysisSettings(enabled=False))
    with patch.object(TopicFits, "start_midnight", fit_and_wait):
        replay = Replay(events, roster=roster, settings=settings)
        *_, last = replay
    assert last.select("flow_expected")
    return replay.run().rows, fits


def load_in_raphtory(events: Path) -> int:
    from raphtory import Graph

    graph = Graph()
    graph.load_edges(str(events), time="time", src="source", dst="target", layer_col="layer")
    return graph.count_temporal_edges()


def modularity_series(folder: Path, seed: int) -> tuple[Timing, Timing]:
    """Ours and igraph's time for 180 daily windows of about 670,000 events. They must agree."""
    events, roster = folder / "half-year.csv", folder / "everyone.csv"
    write_events(events, Scenario(seed=seed, days=180, accounts=100_000, growth=1, **CALM))
    write_roster(roster, events)
    ours = in_fresh_process(series_by_replay, events, roster)
    theirs = in_fresh_process(series_by_igraph, events, roster)
    assert ours.result.keys() == theirs.result.keys()
    assert all(abs(value - theirs.result[key]) < 1e-9 for key, value in ours.result.items())
    return ours, theirs


def series_by_replay(events: Path, roster: Path) -> dict[tuple[int, str], float]:
    """Without the camps and the slow measures, which igraph is not asked for either."""
    settings = Settings(camps=CampSettings(enabled=False), analyses=AnalysisSettings(enabled=False))
    replay = Replay(events, roster=roster, settings=settings)
    return {
        (snapshot.time, layer): value
        for snapshot in replay
        for _, (layer,), value in snapshot.select("party_modularity")
    }


def series_by_igraph(events: Path, roster: Path) -> dict[tuple[int, str], float]:
    import igraph

    members = pl.read_csv(roster)
    number, parties = pl.Enum(members["account"]), members["party"].to_list()
    table = pl.read_csv(events).select(
        pl.col("time").str.to_datetime(STAMP_FORMAT).dt.epoch("s"),
        pl.col("source", "target").cast(number).to_physical().cast(pl.Int64),
        "layer",
    )
    first, last = table["time"].min() // DAY, table["time"].max() // DAY
    layers = table.filter(pl.col("source") != pl.col("target")).partition_by("layer", as_dict=True)
    series = {}
    for end in range((first + 1) * DAY, (last + 2) * DAY, DAY):
        for (layer,), rows in layers.items():
            start, stop = rows["time"].search_sorted(pl.Series([end - WINDOW, end]))
            ends = rows[start:stop].select("source", "target")
            edges = (ends.unique() if layer == "follow" else ends).to_numpy()
            graph = igraph.Graph(len(parties), edges, directed=True)
            series[end, layer] = graph.modularity(parties, directed=True)
    return series
