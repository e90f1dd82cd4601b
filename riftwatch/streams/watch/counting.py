"""Passes over the kept reposts."""

import numpy as np

from riftwatch.detectors.compiled import kernel
from riftwatch.schemas.arrays import Bools, Floats, Int32s, Int64s, Records, UInt64s
from riftwatch.streams.watch.history import History
from riftwatch.streams.watch.labels import NOT_ELITE, Labels
from riftwatch.streams.watch.segment import Segment

_VOICE_DAYS = 7


def are_voices(elite: UInt64s, topic: str, history: History, today: int) -> Bools:
    """Whether each account got at least as many reposts as it made, in the last week."""
    balance = np.zeros(len(elite), np.int64)
    for segment in history.segments(today - _VOICE_DAYS, today - 1) if len(elite) else ():
        rows = history.rows(segment, topic)
        _add_balance(segment.accounts, segment.sources[rows], segment.targets[rows], elite, balance)
    return balance >= 0


def count_flow(segment: Segment, rows: slice, labels: Labels, origin: int, counts: Floats) -> None:
    """Add the rows to camp A's flow, camp B's flow or the rest, in buckets from `origin`."""
    ends = segment.sources[rows], segment.targets[rows]
    _count(segment.accounts, *ends, segment.buckets[rows], labels.elite, origin, counts)


@kernel
def _add_balance(
    accounts: UInt64s, sources: Int32s, targets: Int32s, elite: UInt64s, balance: Int64s
) -> None:
    net = np.zeros(len(accounts), np.int32)
    for row in range(len(sources)):
        net[sources[row]] -= 1
        net[targets[row]] += 1
    for index, place in enumerate(np.searchsorted(accounts, elite)):
        if place < len(accounts) and accounts[place] == elite[index]:
            balance[index] += net[place]


@kernel
def _count(
    accounts: UInt64s,
    sources: Int32s,
    targets: Int32s,
    buckets: Int32s,
    elite: Records,
    origin: int,
    counts: Floats,
) -> None:
    role = np.full(len(accounts), NOT_ELITE, np.int8)
    is_voice = np.zeros(len(accounts), np.bool_)
    for member in elite:
        place = np.searchsorted(accounts, member["account"])
        if place < len(accounts) and accounts[place] == member["account"]:
            role[place], is_voice[place] = member["camp"], member["is_voice"]
    for row in range(len(sources)):
        kind = NOT_ELITE if is_voice[sources[row]] else role[targets[row]]
        counts[kind, buckets[row] - origin] += 1
