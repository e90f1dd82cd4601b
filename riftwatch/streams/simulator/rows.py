"""Generated events. Accounts are numbers, and times are seconds from the start."""

import numpy as np

from riftwatch.schemas.arrays import Floats, Int64s, Records
from riftwatch.schemas.times import HOUR, MINUTE

ROW = np.dtype(
    [
        ("time", "i8"),
        ("source", "i8"),
        ("target", "i8"),
        ("post", "i8"),
        ("layer", "i4"),
        ("topic", "i4"),
    ]
)
LAYERS = ("repost", "like", "follow", "mention", "reply")
BY_ELITE = 0.12  # the share of events whose source is elite
AT_ELITE = np.array([0.78, 0.92])  # the share aimed at the elite, from the mass and from the elite

NEWEST_POST = 0  # as a row's post: whichever ordinary post of the target is newest at that time
_POST_LIFE = 4 * HOUR  # An account writes an ordinary post this often.


def arrivals(rng: np.random.Generator, minutes: Int64s, rate: Floats, topic: int) -> Records:
    """Poisson arrivals at a rate for each minute, with only their time and topic filled in."""
    starts = np.repeat(MINUTE * minutes, rng.poisson(rate))
    rows = np.zeros(len(starts), ROW)
    rows["time"] = starts + rng.integers(MINUTE, size=len(rows))
    rows["topic"] = topic
    return rows


def post_numbers(rows: Records, topics: int) -> Int64s:
    """Each row's post, with the newest post looked up."""
    # Each account posts at its own times, and separately in each topic and outside them.
    period = (rows["time"] + rows["target"] * 997 % _POST_LIFE) // _POST_LIFE
    newest = period * (topics + 1) + rows["topic"]
    return np.where(rows["post"] == NEWEST_POST, newest, rows["post"])
