"""Finding accounts that act together, against coordination-network-toolkit.

Both sides start from one table of reposts in memory, whose accounts and posts are text. Riftwatch
hashes them, and runs its tests of lockstep, groups and crowds a day at a time, as a replay does.
The toolkit fills its database and makes one co-retweet network, on all cores. Its window is ten
seconds, the length of the planted lockstep, and its least weight is its default of 2.
"""

import io
import multiprocessing
import os
import signal
import time
from collections.abc import Iterator
from contextlib import redirect_stdout, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from benchmarks.row import Row
from benchmarks.timing import Timing, in_fresh_process, timed
from riftwatch import Scenario, Settings, simulate
from riftwatch.detectors.alerts.recent import Recent
from riftwatch.detectors.alerts.reposts import BUCKET, PER_DAY
from riftwatch.detectors.alerts.surges import Nulls, SurgeDetector, Together, least_evidence
from riftwatch.engine.history import History
from riftwatch.engine.pseudonyms import LOCAL_KEY, pseudonyms
from riftwatch.schemas.batch import EVENT, NO_TOPIC, Batch
from riftwatch.schemas.times import DAY, HOUR

SEED = 2027
REPOSTS = 5_000_000
_TARGET, _STOPPED_AT = 25, 30
_WINDOW, _LEAST_WEIGHT = 10, 2
_PATTERNS = {"lockstep": "lockstep", "ring": "same_group"}  # by the kind of a planted campaign


class Effort(NamedTuple):
    cpu: float  # seconds, in all processes
    wall: float
    is_finished: bool


def together_rows(folder: Path, reposts: int = REPOSTS, seed: int = SEED) -> Iterator[Row]:
    # The scenario has somewhat more reposts than are wanted, and the last days are cut off.
    scenario = Scenario(seed=seed, reposts_per_hour=reposts / 14_000, accounts=reposts // 25)
    election, file = simulate(scenario), folder / "reposts.parquet"
    is_repost = (pl.col("layer") == "repost") & (pl.col("source") != pl.col("target"))
    columns = pl.col("time").dt.epoch("s"), "id", "source", "target", "post"
    events = pl.concat(day.filter(is_repost).select(columns) for day in election.days())
    if len(events) < reposts:
        raise ValueError(f"the scenario has only {len(events):,} reposts")
    events.head(reposts).write_parquet(file)
    del events

    ours: Timing = in_fresh_process(_time_ours, file).result
    peer = _time_toolkit(file, _STOPPED_AT * ours.cpu, _STOPPED_AT * ours.wall)
    cpu, wall = peer.cpu / ours.cpu, peer.wall / ours.wall
    ratio = f"**{cpu:.1f}x** in CPU, {wall:.1f}x in wall time"
    if not peer.is_finished:
        ratio = f"**over {_STOPPED_AT}x** in CPU and in wall time"
    times = [f"{each.cpu:.2f} s CPU, {each.wall:.2f} s wall" for each in (ours, peer)]
    end = "" if peer.is_finished else ", when it was stopped"
    work = (
        f"Accounts that act together in {reposts:,} reposts, against coordination-network-toolkit"
    )
    measured = f"{ratio}: {times[0]} against {times[1]}{end}"
    yield Row(work, measured, f"{_TARGET}x", min(cpu, wall) >= _TARGET)

    planted = [each for each in election.campaigns if each.kind in _PATTERNS]
    found = sum(
        any(
            pattern == _PATTERNS[each.kind] and each.start < at <= each.end + HOUR
            for at, pattern in ours.result
        )
        for each in planted
    )
    work = "The planted lockstep and ring, found in that run within an hour of their end"
    yield Row(work, f"{found} of {len(planted)}", "all", found == len(planted))


def _time_ours(file: Path) -> Timing:
    events = pl.read_parquet(file)
    _findings(events.gather_every(50))  # This compiles the kernels, or loads them.
    return timed(_findings, events)


def _findings(events: pl.DataFrame) -> list[tuple[int, str]]:
    """The time and the pattern of each."""
    allowed = SurgeDetector.FALSE_ALERT_SHARE * Settings().alerts.false_alerts_per_topic_week
    history, nulls, found = History(), Nulls(), []
    for (day,), today in events.group_by(pl.col("time") // DAY, maintain_order=True):
        rows = np.zeros(len(today), EVENT)
        rows["time"], rows["topic"] = today["time"], NO_TOPIC
        for column in ("source", "target", "post"):
            rows[column] = pseudonyms(today[column], LOCAL_KEY)
        history.add(Batch(rows, ("repost",), ()))
        history.turn_to(day)
        together = Together(Recent(history, day * PER_DAY, (day + 1) * PER_DAY))
        findings = together.findings(nulls, least_evidence(allowed))
        found += [(each.bucket * BUCKET, each.pattern) for each in findings if not each.is_weak]
        nulls.learn(together)
    return found


def _time_toolkit(file: Path, most_cpu: float, most_wall: float) -> Effort:
    """It is stopped once it has taken both that much CPU and that much time."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_run_toolkit, args=(file, theirs))
    process.start()
    theirs.close()  # If the toolkit fails, `recv` then raises an error.
    assert process.pid
    ours.recv()
    try:
        cpu, wall = _group_cpu(process.pid), time.perf_counter()
        while True:
            is_finished = ours.poll(0.5) and ours.recv()
            so_far = Effort(_group_cpu(process.pid) - cpu, time.perf_counter() - wall, is_finished)
            if is_finished or (so_far.cpu > most_cpu and so_far.wall > most_wall):
                return so_far
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.join()


def _run_toolkit(file: Path, pipe: Connection) -> None:
    from coordination_network_toolkit import compute_networks, preprocess

    os.setpgid(0, 0)  # Its workers are timed and stopped with it, as one process group.
    multiprocessing.set_start_method("fork", force=True)
    events = pl.read_parquet(file, columns=["id", "source", "post", "time"])
    database, cores = str(file.with_suffix(".db")), len(os.sched_getaffinity(0))
    pipe.send(False)
    with redirect_stdout(io.StringIO()):
        messages = (
            (number, source, "", post, None, "", at, [])
            for number, source, post, at in events.iter_rows()
        )
        preprocess.preprocess_data(database, messages)
        compute_networks.compute_co_retweet_parallel(database, _WINDOW, cores, _LEAST_WEIGHT)
    pipe.send(True)
    pipe.poll(None)  # Its CPU time can be read only while it lives.


def _group_cpu(group: int) -> float:
    """The seconds that a process group has used, with the children that have ended."""
    ticks = 0
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(FileNotFoundError, ProcessLookupError):
            fields = stat.read_bytes().rpartition(b")")[2].split()
            ticks += sum(map(int, fields[11:15])) if int(fields[2]) == group else 0
    return ticks / os.sysconf("SC_CLK_TCK")
