"""A national election in one Monitor, and a year in which its memory must stay flat."""

import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import polars as pl

from benchmarks.timing import in_fresh_process, peak_bytes
from riftwatch import Monitor, Roster, Scenario, Snapshot, simulate
from riftwatch.schemas.times import DAY, next_multiple
from riftwatch.streams.simulator import Topic

SHARES = (0.1, 1)
PLAIN = {"campaigns": (), "news": (), "outages": (), "growth": 1}
TOPICS = tuple(Topic(f"topic{number}", camp_share=0.55 + number / 60) for number in range(20))


class Load(NamedTuple):
    events: int  # in the last window
    accounts: int  # in its largest repost component
    cpu: float  # in the Monitor, with every midnight's fits
    peak_bytes: int  # of the whole process, which only reads the days' files and monitors them


def national(folder: Path, seed: int, share: float) -> Load:
    """Sixty days and 20 topics; a share of 1 is 100 million events and 5 million accounts."""
    scenario = Scenario(
        seed=seed,
        days=60,
        accounts=int(5_000_000 * share),
        topics=TOPICS,
        reposts_per_hour=3200 * share,
        **PLAIN,
    )
    files, roster = in_fresh_process(_write_days, scenario, folder).result
    return in_fresh_process(_load, files, roster).result


def year_of_turnover(seed: int) -> tuple[float, float]:
    """Peak memory and checkpoint size after a year, as multiples of those after four months."""
    return in_fresh_process(_year, Scenario(seed=seed, days=365, turnover=0.02, **PLAIN)).result


def _days(days: Iterable[pl.DataFrame], monitor: Monitor) -> Iterator[tuple[Snapshot, float]]:
    for events in days:
        start = time.process_time()
        for piece in events.iter_slices(250_000):
            monitor.add_frame(piece)
        midnight = next_multiple(int(events["time"].max().timestamp()), DAY)
        del events, piece
        monitor.advance(midnight)
        yield monitor.snapshot(), time.process_time() - start


def _write_days(scenario: Scenario, folder: Path) -> tuple[list[Path], Roster]:
    election = simulate(scenario)
    files = [folder / f"{number}.parquet" for number in range(scenario.days)]
    for file, events in zip(files, election.days(), strict=True):
        events.write_parquet(file)
    return files, election.roster


def _load(files: list[Path], roster: Roster) -> Load:
    days = map(pl.read_parquet, files)
    snapshots, seconds = zip(*_days(days, Monitor(roster=roster)), strict=True)
    events = sum(sample.value for sample in snapshots[-1].select("window_events"))
    accounts = snapshots[-1].value("topic_accounts", topic="all")
    return Load(events, accounts, sum(seconds), peak_bytes())


def _year(scenario: Scenario) -> tuple[float, float]:
    election = simulate(scenario)
    monitor = Monitor(roster=election.roster)
    sizes = [
        (peak_bytes(), sum(array.nbytes for array in monitor.state().values()))
        for _ in _days(election.days(), monitor)
    ]
    (memory, stored), (last_memory, last_stored) = sizes[120], sizes[-1]
    return last_memory / memory, last_stored / stored
