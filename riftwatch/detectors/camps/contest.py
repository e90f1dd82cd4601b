"""The established split against its best rival, on today's graph."""

import math
from typing import NamedTuple

from riftwatch.detectors.camps.levels import finest_level
from riftwatch.detectors.camps.names import alike
from riftwatch.detectors.camps.refit import refit
from riftwatch.detectors.camps.search import cross, search, shortest
from riftwatch.detectors.camps.split import Split
from riftwatch.detectors.graph import Graph
from riftwatch.schemas.arrays import Int8s


class Contest(NamedTuple):
    """Both splits meet the conditions on size and modularity, but may be longer than one block."""

    holder: Split | None  # the established split, brought up to date
    rival: Split | None  # a very different split, where one is shorter
    same_challenge: bool  # whether the last fit's rival is still ahead, or is much like this one


def evidence(split: Split | None) -> float:
    return split.evidence if split else -math.inf


def contest(
    graph: Graph,
    known: Int8s,
    settled: Int8s,
    old_rival: Int8s,
    *,
    effort: float,
    min_share: float,
    seed: int,
) -> Contest:
    """Refit the labels `known` and `old_rival`, and search afresh if `effort` is above 0.

    A split counts as the established one if it is alike to the labels `settled`.
    """
    if len(graph.accounts) < 4:  # Each side of an assortative split holds a link.
        return Contest(None, None, same_challenge=False)
    finest = finest_level(graph)
    holder = shortest([refit(finest, known, settled)], min_share)
    challenger = shortest([refit(finest, old_rival, old_rival)], min_share)
    others = [challenger] if challenger else []
    for found in search(finest, effort, min_share, seed) if effort else ():
        kin = (old for old in (holder, challenger) if old and alike(old.side, found.side))
        others += [found, *(cross(finest, old, found) for old in kin)]
    updates = [split for split in others if alike(split.side, settled)]
    holder = shortest([holder, *updates], min_share)
    rival = shortest((split for split in others if split not in updates), min_share)
    if rival is None or rival.evidence <= evidence(holder):
        return Contest(holder, None, same_challenge=False)
    same_challenge = challenger is not None and (
        challenger.evidence > max(evidence(holder), 0) or alike(challenger.side, rival.side)
    )
    return Contest(holder, rival, same_challenge)
