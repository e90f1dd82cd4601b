"""The whole `riftwatch replay` command with everything on, against the first release's."""

from collections.abc import Iterator
from compileall import compile_dir
from pathlib import Path

import msgspec
import polars as pl

from benchmarks.released import CHECKOUT, Cost, run_riftwatch, unpack_release
from benchmarks.row import Row
from riftwatch import Scenario, simulate
from riftwatch.schemas.times import STAMP_FORMAT

_SEED = 2027
_MILLIONS = (1, 5, 20)


def replay_rows(folder: Path) -> Iterator[Row]:
    sources = CHECKOUT, unpack_release(folder)
    for source in sources:  # A first run must differ from the next by the kernels alone.
        compile_dir(source / "riftwatch", quiet=1)
    for millions in _MILLIONS:
        events = _write_election(folder, millions)
        is_first = millions == _MILLIONS[0]
        cold = [_replay(source, folder, events) for source in sources if is_first]
        ours, theirs = warm = [_replay(source, folder, events) for source in sources]
        ratio = theirs.wall / ours.wall
        work = f"`replay` of {events / 1e6:.1f} million events, against the release"
        yield Row(work, f"**{ratio:.2f}x** in wall time: {ours} against {theirs}", "2x", ratio >= 2)
        if is_first:
            ours, theirs = (a.wall - b.wall for a, b in zip(cold, warm, strict=True))
            measured = f"**{ours / theirs:.2f}**: {ours:.1f} against {theirs:.1f} s wall"
            work = "What compiling adds to the first run, as a share of the release's"
            yield Row(work, measured, "0.5", 2 * ours <= theirs)


def _write_election(folder: Path, millions: int) -> int:
    """The demo's election at another size, with ids of events and posts. Counts its events."""
    scenario = Scenario(seed=_SEED, reposts_per_hour=57 * millions, accounts=40_000 * millions)
    election, events = simulate(scenario), 0
    with (folder / "events.csv").open("wb") as file:
        for day in election.days():
            day.write_csv(file, include_header=not events, datetime_format=STAMP_FORMAT)
            events += len(day)
    members = [(member.account, member.party) for member in election.roster.members]
    pl.DataFrame(members, ["account", "party"], orient="row").write_csv(folder / "roster.csv")
    return events


def _replay(source: Path, folder: Path, events: int) -> Cost:
    side = folder / ("ours" if source == CHECKOUT else "theirs")
    arguments = "replay", "events.csv", "--roster", "roster.csv", "--out", side / "out"
    cost = run_riftwatch(source, folder, *arguments, NUMBA_CACHE_DIR=str(side / "compiled"))
    assert msgspec.json.decode((side / "out/run.json").read_bytes())["rows"] == events
    return cost
