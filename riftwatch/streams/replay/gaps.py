"""The periods that a collector knows it has missed."""

import csv
from collections.abc import Iterable
from pathlib import Path

from riftwatch.schemas.errors import InputError
from riftwatch.schemas.silence import Silence
from riftwatch.schemas.times import unix_time
from riftwatch.streams.bluesky.files import EVENT_FILES, GAPS_FILE
from riftwatch.streams.readers.source import naming


def gap_files(paths: Iterable[Path]) -> list[Path]:
    """The lists of gaps among these files, and those that lie beside a collector's event files."""
    ours = (path for path in paths if path.name == GAPS_FILE or path.match(f"{EVENT_FILES}*"))
    files = dict.fromkeys(path.with_name(GAPS_FILE) for path in ours)
    return [file for file in files if file.is_file() and _lists_gaps(file)]


def _lists_gaps(path: Path) -> bool:
    """A user's own table of events may have the same name."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(100).replace('"', "").startswith("from")


def read_gaps(path: Path) -> list[Silence]:
    with naming(path), path.open(encoding="utf-8-sig", newline="") as file:
        rows = csv.DictReader(file, restval="")
        if not {"from", "to"} <= set(rows.fieldnames or ()):
            raise InputError("a collector's gaps have the header from,to,cause")
        return [
            Silence(start=unix_time(row["from"]), end=unix_time(row["to"]), cause=row.get("cause"))
            for row in rows
            if row["from"] or row["to"]
        ]
