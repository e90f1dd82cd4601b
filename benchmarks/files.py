"""From a file to windows against Raphtory, and to a modularity series against igraph."""

from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.timing import Timing, in_fresh_process
from riftwatch import AnalysisSettings, CampSettings, Replay, Roster, Scenario, Settings, simulate
from riftwatch.engine.pseudonyms import LOCAL_KEY, roster_pseudonyms
from riftwatch.engine.window import Window
from riftwatch.schemas.times import DAY, STAMP_FORMAT
from riftwatch.streams.replay.recording import Recording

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
    """Ours and Raphtory's time for about 10 million events. The result is the events read."""
    scenario = Scenario(seed=seed, reposts_per_hour=720, accounts=1_000_000)
    events = folder / "ten-million.csv"
    write_events(events, scenario)
    ours = in_fresh_process(slide_window, events, simulate(scenario).roster)
    return ours, in_fresh_process(load_in_raphtory, events)


def slide_window(events: Path, roster: Roster) -> int:
    """All that a replay does up to the fits: read, clean, hash, order, enter and expire."""
    recording = Recording([events], Settings(), roster, LOCAL_KEY, lambda share: None)
    window = Window(WINDOW, "repost")
    parties = [1 + roster.parties.index(member.party) for member in roster.members]
    window.set_parties(roster_pseudonyms(roster, LOCAL_KEY), np.array(parties))
    for day in recording.events_by_day:
        window.add(recording.day(day))
        window.move_to((day + 1) * DAY)
    return sum(recording.events_by_day.values())


def load_in_raphtory(events: Path) -> int:
    from raphtory import Graph

    graph = Graph()
    graph.load_edges(str(events), time="time", src="source", dst="target", layer_col="layer")
    return graph.count_temporal_edges()


def modularity_series(folder: Path, seed: int) -> tuple[Timing, Timing]:
    """Ours and igraph's time for 180 daily windows of about 670,000 events. They must agree."""
    events, roster = folder / "half-year.csv", folder / "everyone.csv"
    write_events(events, Scenario(seed=seed, days=180, accounts=100_000, growth=1))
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
