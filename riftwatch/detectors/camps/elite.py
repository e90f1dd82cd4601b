"""Elite and mass: the hub-and-spoke core-periphery block model, fitted in each camp alone.

After Gallagher, Young and Foucault Welles, "A clarified typology of core-periphery structure in
networks" (2021). With n accounts, c of them elite, and m links of M possible in each of the three
blocks, the description length in nats is

    ln(n + 1) + ln C(n, c) - ln 6 - sum over blocks of ln B(m + 1, M - m + 1).

The model orders its link probabilities, not the densities that a labelling shows. Real hubs often
repost each other less than their audience reposts them, and the authors' sampler still takes them
for the core. So a labelling must only have elite-mass denser than mass-mass, and more links for
each elite account than for each of the mass.
"""

import math

import numpy as np

from riftwatch.detectors.camps.length import log_factorial
from riftwatch.detectors.compiled import kernel
from riftwatch.detectors.graph import Graph
from riftwatch.schemas.arrays import Bools, Int8s, Int32s, Int64s

_ROUNDING = 1e-6
_LARGE = 50_000  # A camp with this many accounts is searched from one start instead of three.
_MEMO = 32  # Refused moves are cached for accounts with fewer links than this to each tier.


def find_elite(graph: Graph, camp: Int8s) -> Bools:
    """Whether each account is elite in its camp.

    A camp has an elite only where that is shorter than an Erdős-Rényi graph. The search is
    deterministic: it starts from the best threshold on degree, and from elites of twice and half
    that size, and moves single accounts.
    """
    degrees = graph.degrees.astype(np.int32)
    _drop_links_across(graph.starts, graph.neighbours, camp, degrees)
    elite = np.zeros(len(camp), np.bool_)
    for name in (0, 1):
        members = np.flatnonzero(camp == name)
        elite |= _elite_of(graph, members, degrees)
    return elite


def _elite_of(graph: Graph, members: Int64s, degrees: Int32s) -> Bools:
    """One camp's elite. `degrees` counts links inside the camp; only members are ever marked."""
    size, links = len(members), int(degrees[members].sum()) // 2
    elite = np.zeros(len(degrees), np.bool_)
    if not links:
        return elite
    # Only accounts of more than average degree can start in the elite.
    hubs = members[degrees[members] > 2 * links / size]
    hubs = hubs[np.argsort(-degrees[hubs], kind="stable")]
    core = _best_prefix(graph.starts, graph.neighbours, degrees, hubs, size, links, elite.copy())
    shortest = _block_length(links, size * (size - 1) // 2)
    for start in (core, 2 * core, core // 2) if size < _LARGE else (core,):
        trial, ties = np.zeros_like(elite), np.zeros_like(degrees)
        trial[hubs[:start]] = True
        refused = np.zeros((2, _MEMO, _MEMO), np.int32)
        length = _descend(
            graph.starts, graph.neighbours, degrees, members, links, trial, ties, refused
        )
        if length < shortest:
            elite, shortest = trial, length
    return elite


@kernel
def _block_length(links: int, pairs: int) -> float:
    """-ln B(m + 1, M - m + 1), which is also the length of an Erdős-Rényi graph."""
    return log_factorial(pairs + 1) - log_factorial(links) - log_factorial(pairs - links)


@kernel
def _length(size: int, links: int, core: int, core_links: int, core_volume: int) -> float:
    """Return the description length, or infinity if the labels are not hub-and-spoke."""
    mass = size - core
    spokes = core_volume - 2 * core_links
    mass_links = links - core_links - spokes
    core_pairs, mass_pairs = core * (core - 1) // 2, mass * (mass - 1) // 2
    if core < 1 or mass < 2:
        return math.inf
    if spokes / (core * mass) <= mass_links / mass_pairs or core_volume * size <= 2 * links * core:
        return math.inf
    blocks = _block_length(core_links, core_pairs) + _block_length(spokes, core * mass)
    blocks += _block_length(mass_links, mass_pairs)
    # ln(n + 1) + ln C(n, c) has the form of a block's length.
    return _block_length(core, size) - math.log(6) + blocks


@kernel
def _drop_links_across(starts: Int64s, neighbours: Int32s, camp: Int8s, degrees: Int32s) -> None:
    """Every such link has an end in camp B, which is usually the smaller."""
    for node in range(len(camp)):
        if camp[node]:
            for entry in range(starts[node], starts[node + 1]):
                if not camp[neighbours[entry]]:
                    degrees[node] -= 1
                    degrees[neighbours[entry]] -= 1


@kernel
def _best_prefix(
    starts: Int64s,
    neighbours: Int32s,
    degrees: Int32s,
    hubs: Int64s,
    size: int,
    links: int,
    elite: Bools,
) -> int:
    """How many of `hubs`, from the first, make the shortest elite. `elite` is scratch."""
    best, best_length = 0, math.inf
    core_links = core_volume = 0
    for index in range(len(hubs)):
        node = hubs[index]
        for entry in range(starts[node], starts[node + 1]):
            core_links += elite[neighbours[entry]]
        elite[node] = True
        core_volume += degrees[node]
        length = _length(size, links, index + 1, core_links, core_volume)
        if length < best_length:
            best, best_length = index + 1, length
        elif best and index > 4 * best + 100:  # Far past the best, the length only grows.
            break
    return best


@kernel
def _descend(
    starts: Int64s,
    neighbours: Int32s,
    degrees: Int32s,
    members: Int64s,
    links: int,
    elite: Bools,
    ties: Int32s,
    refused: Int32s,
) -> float:
    """Move single accounts between tiers while that shortens the length, and return it.

    `ties` counts each account's links to the elite. Accounts with the same tier, ties and degree
    gain equally from a move, so a sweep that has refused one of them skips the rest.
    """
    core = core_ends = core_volume = 0
    for node in members:
        if elite[node]:
            core += 1
            core_volume += degrees[node]
            for entry in range(starts[node], starts[node + 1]):
                ties[neighbours[entry]] += 1
                core_ends += elite[neighbours[entry]]
    core_links = core_ends // 2
    length = _length(len(members), links, core, core_links, core_volume)
    sweep, moved = 0, True
    while moved:
        sweep, moved = sweep + 1, False
        for node in members:
            tier, tied, rest = 1 if elite[node] else 0, ties[node], degrees[node] - ties[node]
            common = tied < _MEMO and rest < _MEMO
            if common and refused[tier, tied, rest] == sweep:
                continue
            step = 1 - 2 * tier
            new_links, new_volume = core_links + step * tied, core_volume + step * degrees[node]
            new_length = _length(len(members), links, core + step, new_links, new_volume)
            if new_length < length - _ROUNDING:
                core, core_links, core_volume = core + step, new_links, new_volume
                length, moved = new_length, True
                elite[node] = not tier
                for entry in range(starts[node], starts[node + 1]):
                    ties[neighbours[entry]] += step
            elif common:
                refused[tier, tied, rest] = sweep
    return length
