"""The files that a collector writes: a day's events each, and the list of gaps."""

import mmap
import os
from pathlib import Path

import polars as pl

from riftwatch.schemas.errors import writing
from riftwatch.schemas.times import stamp
from riftwatch.streams.bluesky.position import Gap

EVENT_FILES = "events-*.jsonl"
GAPS_FILE = "gaps.csv"


class DailyFiles:
    """Writes one file for each UTC day. Call `open_state` first, which locks the folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        for path in folder.glob(EVENT_FILES.replace("*", "????-??-??")):
            _drop_cut_line(path)

    async def deliver(self, events: pl.DataFrame) -> None:
        days = events.group_by(pl.col("time").str.head(10).alias("day"), maintain_order=True)
        for (day,), rows in days:
            _append(self._folder / EVENT_FILES.replace("*", str(day)), rows.write_ndjson())


class GapFile:
    def __init__(self, folder: Path) -> None:
        self.path = folder / GAPS_FILE
        if not self.path.exists():
            _append(self.path, "from,to,cause\n")

    def add(self, gap: Gap) -> None:
        # A collector that was killed before it saved its position meets the same gap again.
        line = f"{stamp(gap.start)},{stamp(gap.end)},{gap.cause}"
        if line not in self._lines():
            _append(self.path, f"{line}\n")

    def count(self) -> int:
        return sum(line[:1].isdigit() for line in self._lines())

    def _lines(self) -> list[str]:
        return self.path.read_text("utf-8", "replace").splitlines() if self.path.exists() else []


def _append(path: Path, lines: str) -> None:
    """Add lines durably. A new file never appears empty, because `replay` would refuse it."""
    target, mode = (path, "ab") if path.exists() else (path.with_name(".new"), "wb")
    with writing(path), open(target, mode, opener=_for_owner) as file:
        file.write(lines.encode())
        file.flush()
        os.fsync(file.fileno())
    if target != path:
        target.replace(path)


def _for_owner(name: str, flags: int) -> int:
    return os.open(name, flags, 0o600)


def _drop_cut_line(path: Path) -> None:
    """Mend a write that a kill or a full disk cut short. Its events will be fetched again."""
    if size := path.stat().st_size:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            whole = data.rfind(b"\n") + 1
        if whole < size:
            os.truncate(path, whole)
