"""Campaigns and innocent posts to plant in a real stream. Each is drawn anew from its recipe."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from typing import Any, Literal

import numpy as np
import polars as pl

from benchmarks.real_streams import SMALL_PARTIES, Background, as_events
from riftwatch.schemas.times import DAY, HOUR, MINUTE

Range = tuple[int, int]  # both ends included, and drawn evenly on a logarithmic scale
_RECENT = 21 * DAY  # An account is established, or in an audience, if it reposted so recently.


@dataclass(frozen=True)
class Recipe:
    aim: Literal["anyone", "minor candidate", "candidate", "party"]
    accounts: Range
    posts: Range
    seconds: Range
    each: Range | None = None  # the posts that one account takes up, if not by `turnout`
    turnout: tuple[float, float] = (1, 1)  # the chance that an account takes up a post
    authors: Sequence[int] = (1,)
    new_shares: Sequence[float] = (0, 0.5, 1)
    # "sessions": an account does all its part within minutes. "waves": one post after another.
    timings: Sequence[str] = ("scattered", "sessions")
    layer: str = "repost"


RING = Recipe(
    "anyone",
    accounts=(25, 100),
    posts=(5, 12),
    seconds=(10 * MINUTE, 2 * HOUR),
    turnout=(0.85, 1),
    authors=(1, 1, 3, 5),
    timings=("scattered", "sessions", "waves"),
)
LOCKSTEP = Recipe("anyone", (100, 400), (1, 1), (5, 30), timings=("scattered",))
SWARM = Recipe(
    "minor candidate", (150, 500), (4, 10), (HOUR, 3 * HOUR), (2, 4), new_shares=(0, 0.5, 1, 1)
)
PUSH = Recipe("party", (150, 500), (40, 80), (HOUR, 3 * HOUR), (2, 4), authors=(20, 40, 40))
PILE_ON = Recipe("candidate", (150, 500), (1, 5), (HOUR, 3 * HOUR), (1, 4), layer="reply")

CAMPAIGNS = {
    "Rings of 25 to 100 accounts over 5 to 12 posts": RING,
    "Lockstep bursts of 100 to 400 accounts in 5 to 30 s": LOCKSTEP,
    "Swarms on a minor candidate": SWARM,
    "Pushes spread over a party": PUSH,
    "Pile-ons of replies": PILE_ON,
}
_FEW, _SLOW = (30, 60), (10 * HOUR, 14 * HOUR)
WEAK_CAMPAIGNS = {
    "Rings of 10 to 15 accounts": replace(RING, accounts=(10, 15)),
    "Rings over three posts": replace(RING, posts=(3, 3), authors=(1, 3)),
    "Rings over about 12 hours": replace(RING, seconds=_SLOW),
    "Rings whose accounts take up 40% of the posts": replace(RING, turnout=(0.4, 0.4)),
    "Lockstep bursts of 20 to 50 accounts": replace(LOCKSTEP, accounts=(20, 50)),
    "Bursts over 2 to 5 minutes": replace(LOCKSTEP, seconds=(2 * MINUTE, 5 * MINUTE)),
    "Swarms of 30 to 60 accounts": replace(SWARM, accounts=_FEW),
    "Swarms over about 12 hours": replace(SWARM, seconds=_SLOW),
    "Swarms whose accounts repost once": replace(SWARM, each=(1, 1)),
    "Pushes by 30 to 60 accounts": replace(PUSH, accounts=_FEW),
    "Pushes over about 12 hours": replace(PUSH, seconds=_SLOW),
    "Pushes whose accounts repost once": replace(PUSH, each=(1, 1)),
    "Pile-ons by 30 to 60 accounts": replace(PILE_ON, accounts=_FEW),
}
CASCADE, THREAD = INNOCENT = ("Real cascades on one post", "Threads shared by a regular audience")


@dataclass(frozen=True, eq=False)
class Planting:
    name: str
    rows: pl.DataFrame
    party: str | None  # if all its targets are of one
    account: str | None  # if it has one target, who is on the roster
    details: str

    @property
    def start(self) -> int:
        return self.rows["time"].min()

    @property
    def end(self) -> int:
        return self.rows["time"].max()


class Planter:
    """Draws the plantings of one replay. Only pushes over a party may share a target."""

    def __init__(self, background: Background, shapes: Sequence[Sequence[int]], seed: Any) -> None:
        self.background = background
        self.shapes = shapes
        self.rng = np.random.default_rng(seed)
        self._used: set[str] = set()
        self._parties = cycle(self.rng.permutation(SMALL_PARTIES).tolist())

    def fill(self, names: Sequence[str]) -> list[Planting]:
        """One planting early in each slot, with about as many of each name."""
        slots = self.background.slots
        order = self.rng.permutation(np.resize(self.rng.permutation(names), len(slots))).tolist()
        return [
            self.plant(name, slot + int(self.rng.integers(10 * HOUR)))
            for name, slot in zip(order, slots, strict=True)
        ]

    def plant(self, name: str, start: int) -> Planting:
        recent = self.background.between(start - _RECENT, start).filter(layer="repost")
        if name in INNOCENT:
            draw = self._cascade if name == CASCADE else self._thread
            rows, details = draw(recent, start)
        else:
            rows, details = self._campaign((CAMPAIGNS | WEAK_CAMPAIGNS)[name], recent, start)
        topics = recent.group_by("target").agg(pl.col("topic").last())
        rows = rows.join(topics, on="target", how="left", maintain_order="left")
        rows = as_events(rows if self.background.has_posts else rows.drop("post"))
        targets = rows["target"].unique().to_list()
        parties = {self.background.parties.get(target) for target in targets}
        party = parties.pop() if len(parties) == 1 else None
        return Planting(
            name, rows, party, targets[0] if party and not targets[1:] else None, details
        )

    def _campaign(
        self, recipe: Recipe, recent: pl.DataFrame, start: int
    ) -> tuple[pl.DataFrame, str]:
        rng = self.rng
        size, count, seconds = map(self._draw, (recipe.accounts, recipe.posts, recipe.seconds))
        new_share, timing = rng.choice(recipe.new_shares), rng.choice(recipe.timings)
        is_fresh = rng.random() < 0.5
        authors = self._authors(recipe, recent, is_fresh)
        posts = []
        for number in range(count):
            turn, author = number // len(authors), authors[number % len(authors)]
            seen = recent.filter(target=author)["post"].drop_nulls().reverse()
            seen = [] if is_fresh else seen.unique(maintain_order=True)
            posts.append((author, seen[turn] if turn < len(seen) else f"post_{start}_{number}"))

        if recipe.each:
            each = self._draw(recipe.each)
            who = np.repeat(np.arange(size), each)
            # An account can reply to a post many times, but repost it only once.
            again = recipe.layer == "reply"
            which = np.concatenate([rng.choice(count, each, replace=again) for _ in range(size)])
        else:
            who, which = np.nonzero(rng.random((size, count)) < rng.uniform(*recipe.turnout))
        share = rng.random(len(who))
        if timing == "sessions":
            session = min(5 * MINUTE / seconds, 1)
            share = rng.random(size)[who] * (1 - session) + share * session
        elif timing == "waves":
            share = (which + share) / count
        sources = self._crowd(recent, size, new_share, start)
        rows = _rows(start + share * seconds, sources[who], np.array(posts)[which], recipe.layer)
        details = (
            f"{size} accounts, {new_share:.0%} new, {len(rows)} events on {count} "
            f"{'fresh' if is_fresh else 'existing'} posts of {len(authors)}, {timing}, {seconds} s"
        )
        return rows, details

    def _authors(self, recipe: Recipe, recent: pl.DataFrame, is_fresh: bool) -> list[str]:
        count, parties = int(self.rng.choice(recipe.authors)), self.background.parties
        if recipe.aim == "party":
            party = next(self._parties)
            members = sorted(account for account in parties if parties[account] == party)
            return self.rng.permutation(members)[:count].tolist()
        # Drawing an event, not an author, often lands on a post that is spreading by itself.
        active = recent["target"] if is_fresh else recent["target"].tail(1000)
        minor = sorted(account for account in parties if parties[account] in SMALL_PARTIES)
        if recipe.aim == "minor candidate" or self.rng.random() < 0.3:
            return self._unused(minor, count)
        if recipe.aim == "candidate":
            active = active.filter(active.is_in(list(parties)))
        return self._unused(active.to_list(), count, spare=minor)

    def _cascade(self, recent: pl.DataFrame, start: int) -> tuple[pl.DataFrame, str]:
        """The first day of a real cascade. Each account reposts once."""
        parties, delays = self.background.parties, self._shape()
        known = recent["target"].filter(recent["target"].is_in(list(parties)))
        # Half are by prominent authors, and half by any candidate with ten recent reposts.
        counts = known.value_counts().filter(pl.col("count") >= 10)
        pool = known if self.rng.random() < 0.5 else counts["target"].sort()
        (author,) = self._unused(pool.to_list(), 1, spare=sorted(parties))
        audience = self._audience(recent, author)
        regulars = audience[: int(min(len(delays) * self.rng.uniform(0.1, 0.4), len(audience) / 2))]
        others = recent.filter(~pl.col("source").is_in(audience.tolist()))
        new_share = self.rng.uniform(0.2, 0.8)
        strangers = self._crowd(others, len(delays) - len(regulars), new_share, start)
        sources = self.rng.permutation(np.concatenate([regulars, strangers]))
        posts = np.array([(author, f"post_{start}")] * len(delays))
        details = f"{len(regulars)} regulars and {len(strangers)} strangers, {new_share:.0%} new"
        return _rows(start + delays, sources, posts, "repost"), details

    def _thread(self, recent: pl.DataFrame, start: int) -> tuple[pl.DataFrame, str]:
        """Readers come as in a real cascade, and repost the first post and some of the next."""
        rng, count = self.rng, self._draw((3, 8))
        sizes = recent.group_by("target").agg(size=pl.col("source").n_unique())
        sizes = sizes.filter(~pl.col("target").is_in(list(self._used)))
        largest = sizes.sort("size", "target", descending=True)["target"].head(15)
        (author,) = self._unused(largest.to_list(), 1)
        audience = self._audience(recent, author)
        regulars = audience[: min(int(len(audience) * rng.uniform(0.3, 0.7)) + 1, 250)]
        others = recent.filter(~pl.col("source").is_in(audience.tolist()))
        strangers = self._crowd(others, int(len(regulars) * rng.uniform(0.1, 0.4)), 0.5, start)
        sources = np.concatenate([regulars, strangers])
        keenness = np.repeat([rng.uniform(0.5, 0.9), 0.3], [len(regulars), len(strangers)])
        takes = rng.random((len(sources), count)) < keenness[:, None]
        takes[:, 0] = True
        who, which = np.nonzero(takes)
        reading = rng.uniform(5, 40, takes.shape).cumsum(axis=1)
        delays = rng.choice(self._shape(), len(sources))[who] + reading[who, which]
        posts = np.array([(author, f"post_{start}_{number}") for number in which])
        details = f"{len(regulars)} regulars and {len(strangers)} strangers on {count} posts"
        return _rows(start + delays, sources[who], posts, "repost"), details

    def _shape(self) -> np.ndarray:
        delays = np.array(self.shapes[self.rng.integers(len(self.shapes))])
        first_day = delays[delays < DAY]
        # A few posts lay unnoticed for days, and would test nothing.
        return first_day if 2 * len(first_day) > len(delays) else self._shape()

    def _audience(self, recent: pl.DataFrame, author: str) -> np.ndarray:
        accounts = recent.filter(target=author)["source"].unique().sort()
        return self.rng.permutation(np.array(accounts.to_list(), str))

    def _crowd(self, recent: pl.DataFrame, size: int, new_share: float, start: int) -> np.ndarray:
        known = recent["source"].unique().sort()
        count = min(round(size * (1 - new_share)), len(known))
        established = known.gather(self.rng.choice(len(known), count, replace=False)).to_list()
        new = [f"new_{start}_{number}" for number in range(size - count)]
        return self.rng.permutation(np.array(established + new, str))

    def _unused(self, pool: Sequence[str], count: int, spare: Sequence[str] = ()) -> list[str]:
        order = [*self.rng.permutation(pool).tolist(), *self.rng.permutation(spare).tolist()]
        chosen = [account for account in dict.fromkeys(order) if account not in self._used][:count]
        self._used.update(chosen)
        return chosen

    def _draw(self, between: Range) -> int:
        return round(np.exp(self.rng.uniform(*np.log(between))))


def _rows(times: np.ndarray, sources: np.ndarray, posts: np.ndarray, layer: str) -> pl.DataFrame:
    columns = {"time": times.astype(np.int64), "source": sources.tolist(), "layer": layer}
    return pl.DataFrame(columns | {"target": posts[:, 0].tolist(), "post": posts[:, 1].tolist()})
