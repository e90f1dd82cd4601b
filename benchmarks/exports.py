"""A large export of X, read and replayed by this checkout and by the first release."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.released import CHECKOUT, Cost, run_python, run_riftwatch, unpack_release
from benchmarks.row import Row
from benchmarks.x_export import write_export
from riftwatch import Scenario

SEED = 2027
_QUIET = {"campaigns": (), "news": (), "outages": ()}
_LARGE = Scenario(seed=SEED, accounts=60_000, days=28, polling_day=20, **_QUIET)
_SMALL = Scenario(seed=SEED, days=10, polling_day=8, reposts_per_hour=30, **_QUIET)
_REPLAY = ("replay", "export.jsonl", "--config", "riftwatch.toml", "--out", "results")
# Both sides run this. It times the way from the file's bytes to frames of events.
_READ = """
import json, time
from pathlib import Path
from riftwatch.schemas.settings.text import load_settings
from riftwatch.streams.readers import EventFiles
from riftwatch.streams.sources import as_roster

path, settings = Path("export.jsonl"), load_settings("riftwatch.toml")
roster = as_roster(None, settings)
cpu, wall = time.process_time(), time.perf_counter()
events = sum(len(chunk.frame) for chunk in EventFiles([path], settings, roster).chunks(path))
cost = time.process_time() - cpu, time.perf_counter() - wall
Path("read.json").write_text(json.dumps([events, *cost]))
"""


def export_rows(folder: Path) -> Iterator[Row]:
    sides = CHECKOUT, unpack_release(folder)
    write_export(_SMALL, folder)
    for source in sides:  # This compiles the kernels.
        _replay(source, folder)
    write_export(_LARGE, folder)
    size = (folder / "export.jsonl").stat().st_size
    yield _race(
        f"Reading {size / 1e9:.1f} GB of twarc's pages", 4, [_read(s, folder) for s in sides]
    )
    yield _race("`replay` of those pages", 2, [_replay(source, folder) for source in sides])


def _read(source: Path, folder: Path) -> tuple[int, Cost]:
    run_python(source, folder, "-c", _READ)
    events, cpu, wall = json.loads((folder / "read.json").read_bytes())
    return events, Cost(cpu, wall)


def _replay(source: Path, folder: Path) -> tuple[int, Cost]:
    out = folder / "results"
    cost = run_riftwatch(source, folder, *_REPLAY)
    events = json.loads((out / "run.json").read_bytes())["rows"]
    shutil.rmtree(out)  # The release refuses a folder that a later version wrote.
    return events, cost


def _race(work: str, factor: int, runs: list[tuple[int, Cost]]) -> Row:
    (events, ours), (their_events, theirs) = runs
    assert events == their_events, f"{events} events, and {their_events} in the release"
    wall, cpu = theirs.wall / ours.wall, theirs.cpu / ours.cpu
    measured = f"**{wall:.1f}x** in wall time, {cpu:.1f}x in CPU: {ours} against {theirs}"
    work = f"{work}, {events:,} events, against the release"
    return Row(work, measured, f"{factor}x in wall time", wall >= factor)
