"""Camps and elites: speed, description length, steadiness and accuracy.

    GRAPH_TOOL_PYTHON=/path/to/python python -m benchmarks.fits [COMPARISON...]

Each comparison returns its figures, and under "met" whether they reach the target. Our times cover
the whole of `fit_topic`, elites included, and leave out compiling.
"""

import json
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks import graphs
from benchmarks.reference import elite_length
from benchmarks.timing import on_all_cores
from riftwatch.detectors.camps.elite import find_elite
from riftwatch.detectors.camps.fit import TopicFit, fit_topic
from riftwatch.detectors.camps.length import block_length, sum_log_factorials
from riftwatch.detectors.camps.levels import finest_level
from riftwatch.detectors.camps.split import descend, measure
from riftwatch.detectors.graph import Graph, topic_graph
from riftwatch.detectors.measures.aei import aei_spectrum
from riftwatch.schemas.arrays import Int64s

SHARED = Path("../shared")
LABELLED = ["LEFT_p1", "LEFT_p2", "samasuunta_p1"]
ROUNDING = 1e-6  # nats

Figures = dict[str, Any]


class Timed(NamedTuple):
    fit: TopicFit
    cpu: float
    wall: float


def fit(graph: Graph, previous: TopicFit | None = None, seed: int = 0) -> TopicFit:
    at = 600 if previous else 0
    return fit_topic(graph, previous, at, seed=seed, min_camp_share=0.02, patience=3 * 86400)


def warm_up() -> None:
    graph = graphs.graph_of(graphs.planted((300, 200), 6, 0.05, 0, hubs=True)[0])
    fit(graph, fit(graph))


def timed(work: Callable[..., TopicFit], *arguments: Any) -> Timed:
    cpu, wall = time.process_time(), time.perf_counter()
    result = work(*arguments)
    return Timed(result, time.process_time() - cpu, time.perf_counter() - wall)


def one_block_length(degrees: Int64s) -> float:
    """The whole length with one block. A split's is this less its evidence."""
    size = len(degrees)
    block = block_length(size, int(degrees.sum()), 0, np.bincount(degrees))
    return math.log(size) + math.lgamma(size + 1) - sum_log_factorials(degrees) + block


def length(graph: Graph, result: TopicFit) -> float:
    return one_block_length(graph.degrees) - max(result.camp_evidence or 0, 0)


def graph_tool(named: dict[str, Graph], fits: int) -> dict[str, Figures]:
    """graph-tool's best of `fits` on each graph. Both sides' splits are scored by one formula."""
    peer = Path(__file__).with_name("graph_tool_peer.py")
    with tempfile.TemporaryDirectory() as folder:
        archive = Path(folder, "graphs.npz")
        np.savez(archive, **{name: graphs.links_of(graph) for name, graph in named.items()})
        command = [os.environ["GRAPH_TOOL_PYTHON"], "-Wignore", peer, archive, str(fits)]
        output = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    results = {result["name"]: result for result in map(json.loads, output.splitlines())}
    for name, result in results.items():
        split = measure(finest_level(named[name]), np.array(result["side"], np.int8))
        result["scored"] = one_block_length(named[name].degrees) - split.evidence
    return results


def side_by_side(named: dict[str, Graph], fits: int) -> tuple[Figures, dict[str, float]]:
    """Total times, and by how many nats our description of each graph is the shorter."""
    warm_up()
    ours = {name: timed(fit, graph) for name, graph in named.items()}
    peers = graph_tool(named, fits)
    figures = {
        "cpu": sum(run.cpu for run in ours.values()),
        "wall": sum(run.wall for run in ours.values()),
        "peer_cpu": sum(peer["cpu"] for peer in peers.values()),
        "peer_wall": sum(peer["wall"] for peer in peers.values()),
        "largest_formula_gap": max(abs(peer["scored"] - peer["length"]) for peer in peers.values()),
    }
    figures["ratio"] = figures["peer_cpu"] / figures["cpu"]
    return figures, {n: peers[n]["scored"] - length(named[n], ours[n].fit) for n in named}


def finnish_camps() -> Figures:
    """The comparable Finnish networks, against graph-tool's best of ten.

    The search was developed on every third row of reference.csv, from the second. The verdict on
    lengths rests on the other networks alone.
    """
    rows = graphs.read_rows(SHARED / "data/finland-2019/reference.csv")
    developed_on = {row["network"] for row in rows[1::3]}
    names = [row["network"] for row in rows if row["comparable"] == "true"]
    figures, leads = side_by_side({name: graphs.finnish(SHARED, name) for name in names}, 10)
    for part, seen in (("development", True), ("held_out", False)):
        lead = np.array([leads[name] for name in names if (name in developed_on) == seen])
        figures[f"{part}_networks"] = len(lead)
        figures[f"{part}_no_longer"] = float(np.mean(lead > -ROUNDING))
        figures[f"{part}_shorter"] = float(np.mean(lead > ROUNDING))
    return figures | {"met": figures["ratio"] >= 25 and figures["held_out_no_longer"] >= 0.9}


def large_camps() -> Figures:
    """100,000 accounts and 500,000 links, against one fit of graph-tool."""
    graph = graphs.graph_of(graphs.planted((65_000, 35_000), 10, 0.12, 1, hubs=True)[0])
    figures, leads = side_by_side({"planted": graph}, 1)
    lead = leads["planted"]
    return figures | {"nats_shorter": lead, "met": figures["ratio"] >= 50 and lead > -ROUNDING}


def warm_refit() -> Figures:
    """1 million accounts and 5 million links, of which 1% change. Both fits build their graph."""
    warm_up()
    random = np.random.default_rng(1)
    before, others = (
        graphs.planted((650_000, 350_000), 10, 0.12, seed, hubs=True)[0] for seed in (1, 2)
    )
    after = np.where(random.random((len(before), 1)) < 0.01, others, before)
    accounts = random.integers(1 << 64, size=1_000_000, dtype=np.uint64)
    places = random.permutation(len(accounts)).astype(np.int32)
    order = random.permutation(len(before))
    old, new = (np.ascontiguousarray(places[links[order]].T) for links in (before, after))
    previous = fit(topic_graph(*old, accounts))
    cold = timed(lambda: fit(topic_graph(*new, accounts)))
    warm = timed(lambda: fit(topic_graph(*new, accounts), previous))
    graph = topic_graph(*new, accounts)
    excess = length(graph, warm.fit) / length(graph, cold.fit) - 1
    return {
        "cpu": warm.cpu,
        "wall": warm.wall,
        "peer_cpu": cold.cpu,
        "peer_wall": cold.wall,
        "ratio": cold.cpu / warm.cpu,
        "excess_length": excess,
        "met": cold.cpu / warm.cpu >= 10 and excess <= 0.001,
    }


def steadiness() -> Figures:
    """The range of AEI over ten seeds, on every Finnish network where a seed finds two camps."""
    names = [row["network"] for row in graphs.read_rows(SHARED / "data/finland-2019/reference.csv")]
    found = on_all_cores(_aei_range, [(name,) for name in names])
    ranges = {name: each for name, each in zip(names, found, strict=True) if each is not None}
    unsteady = {name: each for name, each in ranges.items() if each > 0.01}
    steady = 1 - len(unsteady) / len(ranges)
    return {"networks": len(ranges), "steady": steady, "unsteady": unsteady, "met": steady >= 0.95}


def _aei_range(name: str) -> float | None:
    """It is infinite where the seeds disagree on the number of camps."""
    graph = graphs.finnish(SHARED, name)
    fits = [fit(graph, seed=seed) for seed in range(10)]
    aeis = [aei_spectrum(each.links, each.sizes).aei for each in fits if each.camps == 2]
    if not aeis:
        return None
    return float(np.ptp(aeis)) if len(aeis) == len(fits) else math.inf


def accuracy() -> Figures:
    """Agreement with the midterms' clusters, and the worst of five planted camps of 1:40.

    The local optimum next to the clusters shows what closer agreement would cost in length.
    """
    links, _, cluster = graphs.midterms(SHARED)
    graph = graphs.graph_of(links)
    result, cluster = fit(graph), cluster[graph.accounts]
    agreement = graphs.agreement(result.camp, cluster)
    nearest = descend(finest_level(graph), cluster)
    lead = result.camp_evidence - nearest.evidence
    overlaps = []
    for seed in range(1, 6):
        links, camp = graphs.planted((4878, 122), 6, 0.05, seed)
        result = fit(graphs.graph_of(links))
        overlaps.append(graphs.jaccard(result.camp, camp[result.accounts]))
    return {
        "midterms_agreement": agreement,
        "clusters_optimum_agreement": graphs.agreement(nearest.side, cluster),
        "nats_shorter_than_clusters_optimum": lead,
        "lopsided_jaccard": min(overlaps),
        "met": agreement >= 0.94 and min(overlaps) >= 0.8,
    }


def elites() -> Figures:
    """By how many nats our elite is shorter than the reference labels', in each of their camps."""
    leads = {}
    for name in LABELLED:
        graph = graphs.finnish(SHARED, name)
        camp, theirs = graphs.finnish_labels(SHARED, name, graph)
        ours, links = find_elite(graph, camp), graphs.links_of(graph)
        for side, label in enumerate("AB"):
            lengths = [elite_length(links, camp == side, elite) for elite in (theirs, ours)]
            leads[f"{name} {label}"] = lengths[0] - lengths[1]
    return leads | {"met": min(leads.values()) > -ROUNDING}


def compiling() -> Figures:
    """What an empty cache adds to a process that makes a cold and a warm fit."""
    command = [sys.executable, "-c", "from benchmarks.fits import warm_up; warm_up()"]
    runs = []
    with tempfile.TemporaryDirectory() as cache:
        for _ in range(2):
            cpu, wall = sum(os.times()[2:4]), time.perf_counter()
            subprocess.run(command, env=os.environ | {"NUMBA_CACHE_DIR": cache}, check=True)
            runs.append((sum(os.times()[2:4]) - cpu, time.perf_counter() - wall))
    cpu, wall = np.subtract(*runs).tolist()
    return {"cpu": cpu, "wall": wall, "cached_process_cpu": runs[1][0], "met": cpu <= 15}


COMPARISONS = [finnish_camps, large_camps, warm_refit, steadiness, accuracy, elites, compiling]

if __name__ == "__main__":
    met = True
    for comparison in COMPARISONS:
        if comparison.__name__ in sys.argv[1:] or not sys.argv[1:]:
            figures = comparison()
            print(comparison.__name__, json.dumps(figures, indent=2), flush=True)
            met &= figures["met"]
    sys.exit(not met)
