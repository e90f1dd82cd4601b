"""The collector as a user runs it: a settings file, a folder and a process."""

import json
import subprocess
import sys
from pathlib import Path

from riftwatch.schemas.times import unix_time
from tests.bluesky.feed import ROSTER, TOPICS
from tests.servers import eventually

_CHECKOUT = Path(__file__).parents[2]


def as_tuple(event):
    """A delivered event in the form of `feed.kept`."""
    names = ("source", "target", "layer", "topic", "id")
    return unix_time(event["time"]), *map(event.get, names)


def event_files(folder):
    return sorted(folder.glob("*.jsonl"))


def written(folder):
    """The events in a collector's files, but for a line that is still being written."""
    lines = (line for file in event_files(folder) for line in file.read_bytes().split(b"\n")[:-1])
    return [as_tuple(json.loads(line)) for line in lines]


class Mission:
    def __init__(self, folder):
        self.out, self.config = folder / "collected", folder / "riftwatch.toml"
        self._log, self._processes = folder / "collector.log", []
        self._log.touch()
        rows = (f"{member.account},{member.party}\n" for member in ROSTER.members)
        (folder / "roster.csv").write_text("account,party\n" + "".join(rows), encoding="utf-8")
        topics = (f"topics.{name} = {json.dumps(words)}\n" for name, words in TOPICS.items())
        self.config.write_text('roster = "roster.csv"\n' + "".join(topics), encoding="utf-8")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._processes:
            process.kill()
            process.wait()

    def start(self, jetstream, *options):
        command = [sys.executable, "-m", "tests.bluesky.loopback", "collect", "bluesky", *options]
        command += ["--config", self.config, "--out", self.out, "--jetstream", jetstream]
        with self._log.open("ab") as log:
            process = subprocess.Popen(command, cwd=_CHECKOUT, stdout=log, stderr=log)
        self._processes.append(process)
        return process

    @property
    def log(self):
        return self._log.read_text(encoding="utf-8")

    def wait_until(self, condition):
        def check():
            if self._processes[-1].poll() is not None:
                raise RuntimeError(f"the collector has ended:\n{self.log}")
            assert condition(), self.log

        eventually(check)
