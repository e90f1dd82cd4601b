"""The AEI beyond what the degrees alone explain (Salloum, Chen and Kivelä 2022)."""

from collections.abc import Callable, Sequence
from importlib.util import find_spec
from itertools import islice
from typing import NamedTuple

import numpy as np

from riftwatch.detectors.graph import Graph, group_links, topic_graph
from riftwatch.detectors.measures.aei import aei_spectrum
from riftwatch.schemas.arrays import Int8s

NO_METIS = "Normalised AEI is left out: it needs pymetis, which has no build for Windows."

_FEWEST_ACCOUNTS = 10
# One run of METIS can miss a real divide altogether, so the least cut of several is taken.
# More tries find a smaller cut in any graph, so the real and the random ones get the same number.
_FEWEST_TRIES, _MOST_TRIES = 3, 8
# A large graph can afford fewer tries, but a dense one needs them, since more of its runs miss.
_LINKS_IN_ALL_TRIES, _DEGREE_PER_TRY = 1_000_000, 4
# Large random graphs are all alike, and so are their cuts: fewer of them are drawn.
_FEWEST_DRAWS, _MOST_DRAWS = 3, 10
_LINKS_IN_ALL_DRAWS = 200_000


class NormalisedAei(NamedTuple):
    """`value` is `bisection` less `null`. `error` is its spread among random graphs."""

    value: float
    error: float
    bisection: float
    null: float


def has_metis() -> bool:
    return find_spec("pymetis") is not None


Draw = tuple[Graph, int]  # Draw 0 is the graph itself, and the others are random ones like it.


def bisection_aeis(draws: Sequence[Draw], seed: int) -> list[float | None]:
    """Call it in a child process: METIS holds the GIL, and a SIGTERM can hang it for good."""
    aeis = []
    for graph, number in draws:
        random, links = np.random.default_rng([seed, number]), len(graph.neighbours) // 2
        mean_degree = 2 * links // len(graph.accounts)
        wanted = max(_LINKS_IN_ALL_TRIES // links, mean_degree // _DEGREE_PER_TRY)
        tries = min(max(wanted, _FEWEST_TRIES), _MOST_TRIES)
        aeis.append(_bisection_aei(_rewired(graph, random) if number else graph, tries, random))
    return aeis


def normalised_aeis(
    graphs: Sequence[Graph],
    seed: int,
    bisect: Callable[[Sequence[Draw], int], list[float | None]] = bisection_aeis,
) -> list[NormalisedAei | None]:
    """`normalised_aei` of each graph. `bisect` may share the work out among processes."""
    draws = [[(graph, number) for number in range(_bisections(graph))] for graph in graphs]
    aeis = iter(bisect([draw for own in draws for draw in own], seed))
    return [_normalised(*islice(aeis, len(own))) for own in draws]


def normalised_aei(graph: Graph, seed: int) -> NormalisedAei | None:
    """The AEI of a METIS bisection, less its mean on configuration-model graphs.

    None for a graph that is too small.
    """
    return normalised_aeis([graph], seed)[0]


def _bisections(graph: Graph) -> int:
    if len(graph.accounts) < _FEWEST_ACCOUNTS:
        return 0
    links = len(graph.neighbours) // 2
    return 1 + min(max(_LINKS_IN_ALL_DRAWS // links, _FEWEST_DRAWS), _MOST_DRAWS)


def _normalised(observed: float | None = None, *drawn: float | None) -> NormalisedAei | None:
    nulls = np.array([aei for aei in drawn if aei is not None])
    if observed is None or len(nulls) < _FEWEST_DRAWS:
        return None
    null, error = float(nulls.mean()), float(nulls.std(ddof=1) * np.sqrt(1 + 1 / len(nulls)))
    return NormalisedAei(observed - null, error, observed, null)


def _rewired(graph: Graph, random: np.random.Generator) -> Graph:
    """Pair the links' ends at random, then clean the result like any topic's graph."""
    sources, targets = random.permutation(graph.neighbours).reshape(2, -1)
    return topic_graph(sources, targets, graph.accounts)


def _bisection_aei(graph: Graph, tries: int, random: np.random.Generator) -> float | None:
    if len(graph.accounts) < 4:
        return None
    groups = 2 * _bisect(graph, tries, int(random.integers(2**31)))
    spectrum = aei_spectrum(group_links(graph, groups, 4), np.bincount(groups, minlength=4))
    return spectrum.aei if spectrum else None


def _bisect(graph: Graph, tries: int, seed: int) -> Int8s:
    """Each node's side in the least cut of several tries. A side holds up to 70% of the nodes."""
    import pymetis

    # In a dense graph, METIS's default start misses the divide far more often than a random one.
    start = pymetis.IPType.RANDOM
    options = pymetis.Options(ufactor=400, niter=100, iptype=start, ncuts=tries, seed=seed)
    adjacency = pymetis.CSRAdjacency(graph.starts, graph.neighbours.astype(np.int64))
    sides = pymetis.part_graph(2, adjacency, recursive=True, options=options).vertex_part
    return np.asarray(sides).astype(np.int8)
