"""A national election in one Monitor, and a year in which its memory must stay flat."""

import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

import polars as pl
from pyarrow.parquet import ParquetFile

from benchmarks.timing import in_fresh_process, peak_bytes
from riftwatch import Monitor, Roster, Scenario, simulate
from riftwatch.schemas.times import DAY, next_multiple
from riftwatch.streams.simulator import CALM, Topic

SHARES = (0.1, 1)
_DAYS = 61
_PIECE = 100_000  # events
PLAIN = CALM | {"campaigns": (), "news": (), "outages": (), "growth": 1}
TOPICS = tuple(Topic(f"topic{number}", camp_share=0.55 + number / 60) for number in range(20))


class Load(NamedTuple):
    events: int  # in the last window
    accounts: int  # in its largest repost component
    cpu: float  # in the Monitor, with every midnight's fits


def national(folder: Path, seed: int, share: float) -> Load:
    """A window that fills and then slides. A share of 1 is 100 million events in it."""
    scenario = Scenario(
        seed=seed,
        days=_DAYS,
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


def _add_day(monitor: Monitor, pieces: Iterable[pl.DataFrame]) -> tuple[int, float]:
    """Gives the midnight after it, and the CPU seconds that reading its pieces took."""
    reading = -time.thread_time()
    for piece in pieces:
        reading += time.thread_time()
        monitor.add_frame(piece)
        reading -= time.thread_time()
    return next_multiple(int(piece["time"].max().timestamp()), DAY), reading + time.thread_time()


def _pieces(file: Path) -> Iterator[pl.DataFrame]:
    return map(pl.from_arrow, ParquetFile(file).iter_batches(_PIECE, use_threads=False))


def _write_days(scenario: Scenario, folder: Path) -> tuple[list[Path], Roster]:
    election = simulate(scenario)
    files = [folder / f"{number}.parquet" for number in range(scenario.days)]
    for file, events in zip(files, election.days(), strict=True):
        events.write_parquet(file, row_group_size=_PIECE)
    return files, election.roster


def _load(files: list[Path], roster: Roster) -> Load:
    """As in a replay, a day is added while the midnight before it is fitted."""
    monitor, cpu = Monitor(roster=roster), -time.process_time()
    for file in files:
        midnight, reading = _add_day(monitor, _pieces(file))
        result, cpu = monitor.measure_soon(midnight), cpu - reading
    monitor.finish_day()
    snapshot, cpu = result.result(), cpu + time.process_time()
    events = sum(sample.value for sample in snapshot.select("window_events"))
    return Load(events, snapshot.value("topic_accounts", topic="all"), cpu)


def _year(scenario: Scenario) -> tuple[float, float]:
    election = simulate(scenario)
    monitor = Monitor(roster=election.roster)
    sizes = []
    for day in election.days():
        monitor.measure(_add_day(monitor, [day])[0])
        sizes.append((peak_bytes(), _checkpoint_bytes(monitor)))
    (memory, stored), (last_memory, last_stored) = sizes[120], sizes[-1]
    return last_memory / memory, last_stored / stored


def _checkpoint_bytes(monitor: Monitor) -> int:
    with TemporaryFile() as checkpoint:
        monitor.state(with_events=True).write(checkpoint)
        return checkpoint.tell()
