"""Reading plus cleaning, for each format, on a small and a large input.

Each figure is the best of three runs in one process, in CPU time of all threads. The exports
are the samples in ../shared, repeated.
"""

import gzip
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import xlsxwriter

from benchmarks.timing import Timing, timed
from riftwatch.schemas.roster import Roster
from riftwatch.schemas.settings import Settings
from riftwatch.streams.cleaning import Cleaned, Cleaner
from riftwatch.streams.kafka.intake_agent import decode_messages
from riftwatch.streams.readers import EventFiles

NOW = 1_800_000_000
SMALL = 100
SAMPLES = Path("../shared/data/formats")
EXPORTS = (
    "x-v2-pages.jsonl",
    "x-v2-flat.jsonl",
    "x-twarc.csv",
    "x-v1.jsonl",
    "mastodon-reblogs.jsonl",
    "tools/minet-tweets.csv",
    "tools/minet-bluesky-posts.csv",
)
SETTINGS = Settings(topics={f"t{n}": (f"word{n}x", f"stem{n}y*", f"#tag{n}") for n in range(20)})
CLEANER = Cleaner(SETTINGS)
PLAIN_CSV_ROWS_A_SECOND = 3e6
MESSAGE_MICROSECONDS = 2


def events(count: int) -> pl.DataFrame:
    random = np.random.default_rng(0)
    return pl.DataFrame(
        {
            "time": np.sort(random.integers(1_700_000_000, 1_715_000_000, count)),
            "source": random.integers(0, 10**6, count),
            "target": random.zipf(1.5, count) % 10**6,
            "layer": random.choice(["repost", "like", "reply", "mention"], count),
        }
    ).with_columns(
        pl.from_epoch("time"),
        source=pl.format("user_{}", "source"),
        target=pl.format("user_{}", "target"),
    )


def spelled(frame: pl.DataFrame, pattern: str = "%Y-%m-%dT%H:%M:%SZ") -> pl.DataFrame:
    return frame.with_columns(pl.col("time").dt.strftime(pattern))


def write_texts(frame: pl.DataFrame, path: Path) -> None:
    """Some 140 characters a row, all different, and half of them with a keyword."""
    filler = "Äänestä nyt, or don't: the ballot (and the bill) is with us all, says @someone today."
    row = pl.int_range(pl.len())
    text = pl.format(f"{filler} word{{}}x {filler[:44]} {{}}", row % 40, row)
    spelled(frame).with_columns(text=text).write_csv(path)


def write_workbook(frame: pl.DataFrame, path: Path) -> None:
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([frame.columns, *frame.head(50_000).rows()]):
            sheet.write_row(number, 0, row)


def write_gzip(frame: pl.DataFrame, path: Path) -> None:
    path.write_bytes(gzip.compress(spelled(frame).write_csv().encode(), 4))


HANDLES = "@" + pl.col("source", "target").str.to_titlecase()
WRITERS: dict[str, Callable[[pl.DataFrame, Path], None]] = {
    "plain CSV": lambda f, path: spelled(f).write_csv(path),
    "CSV, gzipped": write_gzip,
    "CSV, Unix times": lambda f, path: spelled(f, "%s").write_csv(path),
    "CSV, all quoted": lambda f, path: spelled(f).write_csv(path, quote_style="always"),
    "CSV, @Handles": lambda f, path: spelled(f).with_columns(HANDLES.name.keep()).write_csv(path),
    "CSV, US dates": lambda f, path: spelled(f, "%m/%d/%Y %I:%M %p").write_csv(path),
    "CSV, text and 20 topics": write_texts,
    "JSON Lines": lambda f, path: spelled(f).write_ndjson(path),
    "JSON array": lambda f, path: spelled(f).write_json(path),
    "Parquet": lambda f, path: f.write_parquet(path),
    "xlsx": write_workbook,
}


def write_export(name: str, copies: int, path: Path) -> None:
    lines = (SAMPLES / name).read_bytes().splitlines(keepends=True)
    header = 1 if name.endswith(".csv") else 0
    path.write_bytes(b"".join(lines[:header] + lines[header:] * copies))


def cases(rows: int) -> Iterator[tuple[str, list[Callable[[Path], None]]]]:
    frames = events(SMALL), events(rows)
    for name, write in WRITERS.items():
        yield name, [partial(write, frame) for frame in frames]
    for name in EXPORTS if SAMPLES.is_dir() else ():
        copies = 50 * rows // (SAMPLES / name).stat().st_size + 1
        yield name, [partial(write_export, name, count) for count in (1, copies)]


def load(path: Path) -> int:
    chunks = EventFiles([path], SETTINGS, Roster()).chunks(path)
    cleaned = (CLEANER.clean(chunk.frame, NOW) for chunk in chunks)
    return sum(map(_count, cleaned))


def consume(messages: list[bytes], repeats: int) -> int:
    places = np.arange(len(messages))
    frames = (decode_messages(messages, places) for _ in range(repeats))
    return sum(_count(CLEANER.clean(frame, NOW)) for frame in frames)


def message_microseconds() -> float:
    """The CPU time to decode and clean one Kafka message of a large batch."""
    timing = best(consume, spelled(events(50_000)).write_ndjson().encode().splitlines(), 2)
    return 1e6 * timing.cpu / timing.result


def _count(cleaned: Cleaned) -> int:
    assert cleaned.refused.is_empty()
    return len(cleaned.events)


def best(function: Callable[..., int], *arguments: object) -> Timing:
    return min(timed(function, *arguments) for _ in range(3))


def read_times(folder: Path, rows: int = 500_000) -> Iterator[tuple[str, Timing, Timing]]:
    """Each format's name, and its times for a small and a large file."""
    for name, writers in cases(rows):
        timings = []
        for write in writers:
            write(folder / "input")
            timings.append(best(load, folder / "input"))
        yield name, *timings
