"""A national election in one Monitor, and a year in which its memory must stay flat."""

import time
from collections.abc import Iterator
from typing import NamedTuple

from benchmarks.timing import in_fresh_process, peak_bytes
from riftwatch import Monitor, Scenario, Snapshot, simulate
from riftwatch.schemas.times import DAY
from riftwatch.streams.simulator import Topic

SHARES = (0.1, 1)
PLAIN = {"campaigns": (), "news": (), "outages": (), "growth": 1}
TOPICS = tuple(Topic(f"topic{number}", camp_share=0.55 + number / 60) for number in range(20))


class Load(NamedTuple):
    events: int  # in the last window
    accounts: int  # in its largest repost component
    cpu: float  # in the Monitor, with every midnight's fits
    peak_bytes: int  # of the whole process, the simulator's arrays included


def national(seed: int, share: float) -> Load:
    """Sixty days and 20 topics; a share of 1 is 100 million events and 5 million accounts."""
    scenario = Scenario(
        seed=seed,
        days=60,
        accounts=int(5_000_000 * share),
        topics=TOPICS,
        reposts_per_hour=3200 * share,
        **PLAIN,
    )
    return in_fresh_process(_load, scenario).result


def year_of_turnover(seed: int) -> tuple[float, float]:
    """Peak memory and checkpoint size after a year, as multiples of those after four months."""
    return in_fresh_process(_year, Scenario(seed=seed, days=365, turnover=0.02, **PLAIN)).result


def _days(scenario: Scenario, monitor: Monitor) -> Iterator[tuple[Snapshot, float]]:
    election = simulate(scenario)
    monitor.set_roster(election.roster)
    for number, events in enumerate(election.days(), 1):
        start = time.process_time()
        for piece in events.iter_slices(250_000):
            monitor.add_frame(piece)
        monitor.advance(election.start + number * DAY)
        yield monitor.snapshot(), time.process_time() - start


def _load(scenario: Scenario) -> Load:
    snapshots, seconds = zip(*_days(scenario, Monitor()), strict=True)
    events = sum(sample.value for sample in snapshots[-1].select("window_events"))
    accounts = snapshots[-1].value("topic_accounts", topic="all")
    return Load(events, accounts, sum(seconds), peak_bytes())


def _year(scenario: Scenario) -> tuple[float, float]:
    monitor = Monitor()
    sizes = [
        (peak_bytes(), sum(array.nbytes for array in monitor.state().values()))
        for _ in _days(scenario, monitor)
    ]
    (memory, stored), (last_memory, last_stored) = sizes[120], sizes[-1]
    return last_memory / memory, last_stored / stored
