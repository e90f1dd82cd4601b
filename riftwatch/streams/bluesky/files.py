"""The files that a collector writes: a day's events each, and the list of gaps."""

import mmap
import os
import shutil
import sys
from pathlib import Path

import polars as pl

from riftwatch.schemas.errors import writing
from riftwatch.schemas.times import stamp
from riftwatch.streams.bluesky.position import Gap

EVENT_FILES = "events-*.jsonl"
GAPS_FILE = "gaps.csv"
DRAFTS = ".erasing"  # An erasure writes its copies of event files here.
_NEW = ".new"
_GAPS_HEADER = "from,to,cause"


class DailyFiles:
    """Writes one file for each UTC day. Call `open_state` first, which locks the folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        mend_folder(folder)

    async def deliver(self, events: pl.DataFrame) -> None:
        days = events.group_by(pl.col("time").str.head(10).alias("day"), maintain_order=True)
        for (day,), rows in days:
            _append(self._folder / EVENT_FILES.replace("*", str(day)), rows.write_ndjson())


class GapFile:
    def __init__(self, folder: Path) -> None:
        self.path = folder / GAPS_FILE
        if not self.path.exists():
            _replace(self.path, f"{_GAPS_HEADER}\n")

    def add(self, gap: Gap) -> None:
        # A collector that was killed before it saved its position meets the same gap again.
        line = f"{stamp(gap.start)},{stamp(gap.end)},{gap.cause}"
        if line not in (lines := self._lines() or [_GAPS_HEADER]):
            _replace(self.path, "\n".join([*lines, line, ""]))

    def count(self) -> int:
        return sum(line[:1].isdigit() for line in self._lines())

    def _lines(self) -> list[str]:
        return self.path.read_text("utf-8", "replace").splitlines() if self.path.exists() else []


def mend_folder(folder: Path) -> None:
    """Remove the unfinished writes of a killed run. The folder must be locked."""
    (folder / _NEW).unlink(missing_ok=True)
    if (folder / DRAFTS).exists():
        shutil.rmtree(folder / DRAFTS)
    for path in folder.glob(EVENT_FILES.replace("*", "????-??-??")):
        _drop_cut_line(path)


def give_to_owner(path: Path, model: Path) -> None:
    """What root writes in a collector's folder must not lock the collector out."""
    if sys.platform != "win32" and os.geteuid() == 0:
        os.chown(path, model.stat().st_uid, model.stat().st_gid)


def _append(path: Path, lines: str) -> None:
    """A new file never appears empty, because `replay` would refuse it."""
    if path.exists():
        _write(path, "ab", lines)
    else:
        _replace(path, lines)


def _replace(path: Path, lines: str) -> None:
    _write(path.with_name(_NEW), "wb", lines)
    path.with_name(_NEW).replace(path)


def _write(path: Path, mode: str, lines: str) -> None:
    with writing(path), open(path, mode, opener=_for_owner) as file:
        file.write(lines.encode())
        file.flush()
        os.fsync(file.fileno())


def _for_owner(name: str, flags: int) -> int:
    return os.open(name, flags, 0o600)


def _drop_cut_line(path: Path) -> None:
    """Mend a write that a kill or a full disk cut short. Its events will be fetched again."""
    if size := path.stat().st_size:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            whole = data.rfind(b"\n") + 1
        if whole < size:
            os.truncate(path, whole)
