"""Real streams as backgrounds for planting, each with a roster of large and small parties."""

from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import polars as pl

from riftwatch.schemas.times import HOUR

SHARED = Path("../shared")
STREAMS = ("keyword-search-2022", "russia-2021", "us-midterms-2010")
SLOT = 36 * HOUR  # Each planting has so long to itself.
SMALL_PARTIES = tuple(f"small_{number}" for number in range(8))
_PARTY_SIZE = 40
_PROMINENT = 100  # So many of the most reposted authors are in the large parties.
# After February this stream has about twenty events a day, in which anything would stand out.
_BUSY_UNTIL = {"russia-2021": int(datetime(2021, 3, 1, tzinfo=UTC).timestamp())}
_COLUMNS = {"time": pl.Int64} | dict.fromkeys(
    ("source", "target", "layer", "post", "topic"), pl.String
)


@dataclass(frozen=True)
class Background:
    events: pl.DataFrame  # in order of `time`, which is in Unix seconds
    parties: dict[str, str]  # of each roster account
    busy_until: int

    @property
    def middle(self) -> int:
        """Half of the events are earlier. The detectors were tuned on those."""
        return int(self.events["time"].median())

    @property
    def slots(self) -> range:
        return range(self.middle, self.busy_until - SLOT + 1, SLOT)

    @property
    def has_posts(self) -> bool:
        return self.events["post"].is_not_null().any()

    def between(self, start: int, end: int) -> pl.DataFrame:
        return self.events.filter(pl.col("time").is_between(start, end, closed="left"))


def as_events(columns: pl.DataFrame) -> pl.DataFrame:
    """The same columns for every stream and planting, null where it has none."""
    return pl.concat([pl.DataFrame(schema=_COLUMNS), columns], how="diagonal").select(*_COLUMNS)


def roster_of(events: pl.DataFrame, known: dict[str, str]) -> dict[str, str]:
    """The most reposted authors form two large parties, and the next ones the small parties."""
    counts = events.filter(layer="repost")["target"].value_counts()
    authors = counts.sort("count", "target", descending=True)["target"].to_list()
    large = {
        author: ("left", "right")[rank % 2] for rank, author in enumerate(authors[:_PROMINENT])
    }
    small = dict(zip(authors[_PROMINENT:], SMALL_PARTIES * _PARTY_SIZE, strict=False))
    return large | known | small


@cache
def background(name: str) -> Background:
    known = {}
    if name == "us-midterms-2010":
        folder = SHARED / "data" / name
        known = dict(pl.read_csv(folder / "roster.csv").select("account", "party").rows())
        events = pl.read_csv(folder / "events.csv.gz", try_parse_dates=True)
        # Its mentions, which include its replies, are the only real background for a pile-on.
        events = events.with_columns(pl.col("layer").replace("mention", "reply"))
    else:
        events = pl.read_parquet(SHARED / "data" / "bursty-streams" / f"{name}.parquet")
    events = as_events(events.with_columns(pl.col("time").dt.epoch("s")))
    events = events.sort("time", maintain_order=True)
    return Background(events, roster_of(events, known), _BUSY_UNTIL.get(name, events["time"].max()))


@cache
def cascades() -> list[list[int]]:
    """For each popular Weibo post, the seconds from its first repost to each of them."""
    table = pl.read_parquet(SHARED / "data" / "bursty-streams" / "weibo-cascades.parquet")
    return table.group_by("post").agg("seconds").sort("post")["seconds"].to_list()
