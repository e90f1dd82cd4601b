"""Commands that are killed, or that run out of disk."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import polars as pl
import pytest

from riftwatch.sinks.folder import read_metrics
from riftwatch.streams.replay import spool
from tests.servers import require

resource = pytest.importorskip("resource")

EVENTS = "time,source,target,layer\n2024-05-01T10:00:00Z,a,b,like\n2024-05-02T10:00:00Z,b,c,like\n"
REPLAY = "replay events.csv --out out"
RESULTS = {"alerts.jsonl", "flow.csv", "metrics.csv", "run.json"}
# The real command, which waits for a line of input before it moves its files into place.
PAUSED = """
import sys
from riftwatch.cli import main
def pause(event, arguments):
    if event == "open" and ".unfinished-" in str(arguments[0]) and "run.json" in str(arguments[0]):
        print("paused", flush=True)
        sys.stdin.readline()
sys.addaudithook(pause)
main()
"""


@pytest.fixture(autouse=True)
def _events(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]), prepend=os.pathsep)
    monkeypatch.chdir(tmp_path)
    Path("events.csv").write_text(EVENTS, encoding="utf-8")


@contextmanager
def paused_replay():
    command = [sys.executable, "-c", PAUSED, *REPLAY.split()]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"paused\n"
        assert len(list(Path("out").glob(".unfinished-*"))) == 1
        yield process


def names(folder):
    return {path.name for path in Path(folder).iterdir()}


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP], ids=lambda number: number.name)
def test_a_signal_leaves_the_earlier_results_and_nothing_else(riftwatch, number):
    riftwatch(*REPLAY.split(), "--window", "1d")
    earlier = {path: path.read_bytes() for path in Path("out").iterdir()}
    with paused_replay() as process:
        process.send_signal(number)
        assert process.wait(60) == -number
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == earlier


def test_a_run_clears_what_a_killed_one_left_but_not_the_users_own_folders(riftwatch):
    with paused_replay() as process:
        process.kill()
    Path("out/.unfinished-x1_y2z3a").mkdir()  # The first release held no lock in its folder.
    Path("out/.unfinished-notes").mkdir()
    assert riftwatch(*REPLAY.split()).exit_code == 0
    assert names("out") == RESULTS | {".unfinished-notes"}


def test_a_run_leaves_a_living_one_alone(riftwatch):
    with paused_replay() as process:
        assert riftwatch(*REPLAY.split(), "--window", "1d").exit_code == 0
        process.communicate(b"\n", 60)
        assert process.returncode == 0
    assert names("out") == RESULTS
    assert read_metrics(Path("out")).filter(metric="window_events")["value"].to_list() == [1, 2]


def test_a_backfill_clears_what_a_killed_one_left(riftwatch):
    require("promtool", "prometheus")
    riftwatch(*REPLAY.split())
    Path("data/.backfill-x1_y2z3a/blocks").mkdir(parents=True)
    assert riftwatch("backfill", "out", "--data", "data").exit_code == 0
    assert [(block / "meta.json").exists() for block in Path("data").iterdir()] == [True]


@contextmanager
def full_disk():
    """Like a full disk, this limit makes a write fail with an error that has no path."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize(
    ("command", "path"),
    [
        ("replay events.csv --out {}", "full/flow.csv"),
        ("network events.csv --out {}", "full/metrics.csv"),
        ("report out --out {}", "full"),
        ("init {}", "full"),
        ("simulate --days 1 --accounts 1500 --out {}", "full"),
        ("grafana render --out {}", "full/grafana/datasources/riftwatch.yaml"),
        ("collect resolve roster.csv --resolver http://127.0.0.1:1 --out {}", "full"),
        ("backfill out --data {}", "full"),
    ],
)
def test_a_full_disk_is_named(riftwatch, command, path):
    pl.DataFrame({"account": ["did:plc:ann"], "party": ["Red"]}).write_csv("roster.csv")
    riftwatch(*REPLAY.split())
    if command.startswith("backfill"):
        require("promtool", "prometheus")
        Path("roomy").mkdir(), Path("full").mkdir()
    assert riftwatch(*command.format("roomy").split()).exit_code == 0  # This fills the caches.
    with full_disk():
        result = riftwatch(*command.format("full").split())
    assert result.exit_code == 1
    assert f"Error: {path}: File too large" in result.output
    assert not list(Path().glob("full/.*"))


def test_a_full_temporary_folder_is_named(riftwatch, tmp_path, monkeypatch):
    riftwatch(*REPLAY.split())
    monkeypatch.setattr(spool, "_IN_MEMORY", 1)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with full_disk():
        result = riftwatch(*REPLAY.split())
    assert result.exit_code == 1
    assert f"a temporary file in {tmp_path} (TMPDIR chooses the folder): File too" in result.output
