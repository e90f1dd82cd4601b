"""The Bluesky collector's speed, as a process of its own that reads a local server.

    python -m benchmarks.collector

The feed has the kinds of message in about their real shares. A third of its posts have a topic,
far more than in a real mission, and the index starts with two million records. The clock runs
from the connection to the last event on disk, and the server shares the machine.
"""

import json
import os
import random
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from riftwatch.streams.bluesky.position import Position
from riftwatch.streams.bluesky.state import STATE_FILE, Fate, open_state
from tests.bluesky.feed import LIKE, START, busy_feed, did, kept, uri
from tests.bluesky.process import Mission, event_files, written
from tests.servers.jetstream import Jetstream

TARGET = 20_000  # messages a second


def collector_speed(messages: int = 300_000, remembered: int = 2_000_000) -> dict[str, Any]:
    feed = busy_feed(messages, step=500, accounts=200_000)
    expected = sorted(kept(feed), key=repr)
    figures: dict[str, Any] = {
        "messages": messages,
        "bytes_per_message": round(sum(len(json.dumps(message)) for message in feed) / messages),
        "events_kept": len(expected),
    }
    with Jetstream(feed) as server:
        for version in (1, 2):
            with tempfile.TemporaryDirectory() as folder, Mission(Path(folder)) as mission:
                _fill_index(mission.out, remembered)
                figures["state_bytes_per_record"] = round(
                    (mission.out / STATE_FILE).stat().st_size / remembered
                )
                run = _timed(mission, server.url(version), messages, uri(feed[-1]))
                run["exact"] = sorted(written(mission.out), key=repr) == expected
                figures[f"v{version}"] = run
    runs = figures["v1"], figures["v2"]
    return figures | {"met": all(run["exact"] and run["per_second"] >= TARGET for run in runs)}


def _fill_index(folder: Path, records: int) -> None:
    rng = random.Random(0)
    with open_state(folder) as state:
        for number in range(records):
            account, path = did(f"old{rng.randrange(200_000)}x"), f"{LIKE}/3j{number:011}"
            state.index.add(account, path, START // 10**6, None, Fate.DELIVERED)
        state.save(Position("", START))


def _timed(mission: Mission, url: str, messages: int, last_id: str) -> dict[str, Any]:
    process = mission.start(url)
    mission.wait_until(lambda: "Connected" in mission.log)
    wall, cpu = time.perf_counter(), _cpu_seconds(process.pid)
    mission.wait_until(lambda: last_id.encode() in _tail(mission.out))
    wall, cpu = time.perf_counter() - wall, _cpu_seconds(process.pid) - cpu
    status = Path(f"/proc/{process.pid}/status").read_text(encoding="utf-8")
    return {
        "per_second": round(messages / wall),
        "per_cpu_second": round(messages / cpu),
        "peak_megabytes": int(status.split("VmHWM:")[1].split()[0]) // 1024,
    }


def _cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text(encoding="utf-8").rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def _tail(folder: Path) -> bytes:
    if not (files := event_files(folder)):
        return b""
    with files[-1].open("rb") as file:
        file.seek(max(0, files[-1].stat().st_size - 1000))
        return file.read()


if __name__ == "__main__":
    result = collector_speed()
    print(json.dumps(result, indent=2))
    sys.exit(not result["met"])
