"""A topic's camps and elites, and how they carry over from one fit to the next."""

import math
from dataclasses import dataclass

import numpy as np

from riftwatch.detectors.camps.levels import finest_level
from riftwatch.detectors.camps.names import UNKNOWN, Memory, alike, carry, named, remember
from riftwatch.detectors.camps.refit import refit
from riftwatch.detectors.camps.search import search
from riftwatch.detectors.camps.split import Split
from riftwatch.detectors.camps.turnover import EMPTY_SKETCH, link_sketch, turnover
from riftwatch.detectors.compiled import kernel
from riftwatch.detectors.elite import find_elite
from riftwatch.detectors.graph import Graph
from riftwatch.detectors.matching import places_in
from riftwatch.schemas.arrays import Bools, Int8s, Int32s, Int64s, UInt32s, UInt64s

# A refit searches afresh once this share of the links has changed since the last search.
_SEARCH_TURNOVER = 0.1


@dataclass(frozen=True, eq=False)
class TopicFit:
    """Every field is a numpy array, a Python scalar or None."""

    accounts: UInt64s  # ascending
    camp: Int8s  # 0 for A and 1 for B; all 0 with one camp
    elite: Bools
    camps: int  # 1 or 2
    # Nats saved against one block; at most 0 with one camp. None where no allowed split is known,
    # or while a split that would be accepted is still waiting.
    camp_evidence: float | None
    camps_changed: bool  # this fit replaced an established split with a very different one
    # Between the groups 2 * camp + (0 elite, 1 mass). Symmetric, with each link inside a group
    # counted once on the diagonal.
    links: Int64s
    sizes: Int64s

    # The rest serves only the next refit.
    known_accounts: UInt64s  # these four are a camps.names.Memory
    known_camp: Int8s
    known_former_camp: Int8s
    known_seen: Int64s
    most_accounts: int  # in any graph so far; no more absent accounts than this are remembered
    published_at: int | None  # the last fit with two camps
    rival: Int8s  # for `accounts`, the sides of a shorter but unpublished split; else empty
    rival_since: int | None  # when it came to beat both the established split and one block
    searched_links: UInt32s  # a sketch of the graph at the last search


def fit_topic(
    graph: Graph,
    previous: TopicFit | None,
    time: int,
    *,
    seed: int,
    min_camp_share: float,
    patience: int,
) -> TopicFit:
    """Fit camps and elites at event time `time`, in seconds, starting from the previous fit.

    Each camp holds at least `min_camp_share` of the accounts. A very different split replaces the
    established one only after it has been the shorter for `patience` seconds.
    """
    previous = previous or _NO_FIT
    memory = Memory(
        previous.known_accounts,
        previous.known_camp,
        previous.known_former_camp,
        previous.known_seen,
    )
    places = places_in(memory.accounts, graph.accounts)
    known, former = carry(memory.camp, places), carry(memory.former_camp, places)
    held, rival, rival_stayed, searched_links = _contenders(
        graph, previous, known, seed, min_camp_share
    )

    rival_since, replaced = None, False
    if rival and rival.evidence > 0:
        rival_since = time
        if rival_stayed and previous.rival_since is not None:
            rival_since = previous.rival_since
        waited = time - rival_since
        if _evidence(held) <= 0:
            # Established camps that no longer stand keep their place only for so long.
            waited = max(waited, time - (previous.published_at or 0))
        if previous.published_at is None or waited >= patience:
            held, rival, rival_since = rival, None, None
            replaced = previous.published_at is not None

    most_accounts = max(previous.most_accounts, len(graph.accounts))
    two_camps = _evidence(held) > 0
    if held and two_camps:
        camp = named(held.side, former if replaced and alike(held.side, former) else known)
        if replaced:
            former = known
            memory = memory._replace(
                camp=np.full_like(memory.camp, UNKNOWN), former_camp=memory.camp
            )
        present = Memory(graph.accounts, camp, former, np.full(len(camp), time))
        memory = remember(memory, present, most_accounts)
        evidence = held.evidence
    else:
        camp = np.zeros(len(graph.accounts), np.int8)
        evidence = max(_evidence(held), _evidence(rival)) if rival_since is None else -math.inf

    elite = find_elite(graph, camp)
    groups = 2 * camp + ~elite
    return TopicFit(
        accounts=graph.accounts,
        camp=camp,
        elite=elite,
        camps=2 if two_camps else 1,
        camp_evidence=evidence if math.isfinite(evidence) else None,
        camps_changed=replaced,
        links=_group_links(graph, groups),
        sizes=np.bincount(groups, minlength=4),
        known_accounts=memory.accounts,
        known_camp=memory.camp,
        known_former_camp=memory.former_camp,
        known_seen=memory.seen,
        most_accounts=most_accounts,
        published_at=time if two_camps else previous.published_at,
        rival=rival.side if rival else np.empty(0, np.int8),
        rival_since=rival_since,
        searched_links=searched_links,
    )


def _contenders(
    graph: Graph, previous: TopicFit, known: Int8s, seed: int, min_share: float
) -> tuple[Split | None, Split | None, bool, UInt32s]:
    if len(graph.accounts) < 4:
        return None, None, False, _NO_FIT.searched_links
    finest = finest_level(graph)
    held = refit(finest, known)
    old_rival = None
    if len(previous.rival):
        old_rival = refit(
            finest, carry(previous.rival, places_in(previous.accounts, graph.accounts))
        )
    held, old_rival = (s if s and s.allowed(min_share) else None for s in (held, old_rival))
    sketch, found = link_sketch(graph), None
    lost = previous.camps == 2 and _evidence(held) <= 0
    if lost or turnover(previous.searched_links, sketch) >= _SEARCH_TURNOVER:
        found = search(graph, 8 if previous is _NO_FIT else 2, min_share, seed)
    else:
        sketch = previous.searched_links
    rivals = []
    for split in filter(None, (old_rival, found)):
        if not alike(split.side, known):
            rivals.append(split)
        elif split.evidence > _evidence(held):
            held = split
    rival = max(rivals, key=_evidence, default=None)
    if rival is None or rival.evidence <= _evidence(held):
        return held, None, False, sketch
    stayed = old_rival is not None and (
        old_rival.evidence > max(_evidence(held), 0) or alike(old_rival.side, rival.side)
    )
    return held, rival, stayed, sketch


def _evidence(split: Split | None) -> float:
    return split.evidence if split else -math.inf


def _group_links(graph: Graph, groups: Int8s) -> Int64s:
    ends = np.zeros((4, 4), np.int64)
    _count_ends(graph.starts, graph.neighbours, groups, ends)
    return ends // (1 + np.eye(4, dtype=np.int64))


@kernel
def _count_ends(starts: Int64s, neighbours: Int32s, groups: Int8s, ends: Int64s) -> None:
    for node in range(len(groups)):
        for entry in range(starts[node], starts[node + 1]):
            ends[groups[node], groups[neighbours[entry]]] += 1


_NO_FIT = TopicFit(
    accounts=np.empty(0, np.uint64),
    camp=np.empty(0, np.int8),
    elite=np.empty(0, np.bool_),
    camps=1,
    camp_evidence=None,
    camps_changed=False,
    links=np.zeros((4, 4), np.int64),
    sizes=np.zeros(4, np.int64),
    known_accounts=np.empty(0, np.uint64),
    known_camp=np.empty(0, np.int8),
    known_former_camp=np.empty(0, np.int8),
    known_seen=np.empty(0, np.int64),
    most_accounts=0,
    published_at=None,
    rival=np.empty(0, np.int8),
    rival_since=None,
    searched_links=EMPTY_SKETCH,
)
