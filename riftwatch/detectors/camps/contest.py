"""Compares the established split with the best very different one, on the current graph."""

import math
from functools import partial
from typing import NamedTuple

from riftwatch.detectors.camps.core import search_core
from riftwatch.detectors.camps.levels import Level, finest_level, with_newcomers
from riftwatch.detectors.camps.names import alike
from riftwatch.detectors.camps.search import cross, search, shortest
from riftwatch.detectors.camps.split import Split, descend, measure
from riftwatch.detectors.graph import Graph
from riftwatch.schemas.arrays import Int8s


class Contest(NamedTuple):
    """Both splits meet the conditions on size and modularity, but may be longer than one block."""

    holder: Split | None  # the established split, brought up to date
    rival: Split | None  # a very different split that is shorter, if there is one
    same_challenge: bool  # whether the last fit's rival is still ahead, or is much like this one


def evidence(split: Split | None) -> float:
    return split.evidence if split else -math.inf


def contest(
    graph: Graph,
    known: Int8s,
    veterans: Int8s,
    old_rival: Int8s,
    *,
    effort: float,
    in_core: bool,
    min_share: float,
    seed: int,
) -> Contest:
    """Refit the labels `known` and `old_rival`, and search afresh if `effort` is above 0.

    With `in_core`, only the busiest accounts are searched.
    A split counts as the established one if it is like `veterans`, the older accounts' camps.
    """
    if len(graph.accounts) < 4:  # Each side of an assortative split holds a link.
        return Contest(None, None, same_challenge=False)
    finest = finest_level(graph)
    holder = shortest([refit(finest, known, veterans)], min_share)
    challenger = shortest([refit(finest, old_rival, old_rival)], min_share)
    others = [challenger] if challenger else []
    old_splits = [split for split in (holder, challenger) if split]
    searched = partial(search_core, known=old_splits) if in_core else search
    for found in searched(finest, effort=effort, min_share=min_share, seed=seed) if effort else ():
        kin = (old for old in old_splits if alike(old.side, found.side))
        others += [found, *(cross(finest, old, found) for old in kin)]
    updates = [split for split in others if alike(split.side, veterans)]
    holder = shortest([holder, *updates], min_share)
    rival = shortest((split for split in others if split not in updates), min_share)
    if rival is None or rival.evidence <= evidence(holder):
        return Contest(holder, None, same_challenge=False)
    same_challenge = challenger is not None and (
        challenger.evidence > max(evidence(holder), 0) or alike(challenger.side, rival.side)
    )
    return Contest(holder, rival, same_challenge)


def refit(finest: Level, known: Int8s, veterans: Int8s) -> Split | None:
    """Descend from the known labels to a local optimum. Return None if a side has no account.

    If the descent ends at a split unlike `veterans`, the labels stay as they were, because a very
    different split may replace them only after it has been the shorter for some days.
    """
    if not ((known == 0).any() and (known == 1).any()):
        return None
    side = with_newcomers(finest, known)
    split = descend(finest, side)
    return split if alike(split.side, veterans) else measure(finest, side)
