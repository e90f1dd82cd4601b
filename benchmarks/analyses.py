"""The further measures: published values, the honesty of their intervals, and their cost.

    python -m benchmarks.analyses [COMPARISON...]

Each comparison returns its figures, and under "met" whether they reach the target, if it has one.
"""

import json
import os
import sys
import threading
import time
from collections import defaultdict
from itertools import combinations, product
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import polars as pl

from benchmarks import graphs
from benchmarks.timing import on_all_cores
from riftwatch import Monitor, measures
from riftwatch.detectors.measures.alignment import (
    alignment_interval,
    camp_tables,
    normalised_mutual_information,
)
from riftwatch.detectors.measures.layer import layer_of
from riftwatch.detectors.measures.modularity import modularity
from riftwatch.detectors.measures.normalised_aei import normalised_aei
from riftwatch.engine.analyses import WindowView, slow_samples
from riftwatch.schemas.catalogue.polarization import TIERS
from riftwatch.schemas.roster import Member, Roster
from riftwatch.schemas.settings import Settings
from riftwatch.streams.simulator import CALM, Scenario, simulate

SHARED = Path("../shared")
# By the authors' procedure: one METIS bisection, less the mean on ten random graphs.
NORMALISED_AEI = {
    "CLIMATE_p1": 0.415,
    "IMMIGRATION_p1": 0.470,
    "SOCIALSECURITY_p1": 0.356,
    "ECONOMICPOLICY_p1": 0.211,
    "EDUCATION_p1": 0.235,
}

Figures = dict[str, Any]


def view_of(
    events: pl.DataFrame, roster: Any, end: str, settings: Settings | None = None
) -> WindowView:
    """The window that ends at `end`, with one fit of all of its events."""
    monitor = Monitor(settings, roster)
    monitor.advance(end)
    monitor.add_frame(events)
    monitor.measure(end)
    return monitor.view()


def configuration_model(degrees: Any, seed: int) -> Any:
    """A random graph with these degrees, from networkx and not from the measure's own null."""
    return graphs.graph_of(np.array(list(nx.configuration_model(degrees, seed=seed).edges())))


def normalised(seeds: int = 20) -> Figures:
    """The misses over seeds, on the Finnish networks and on random graphs of their degrees."""
    jobs = list(product(NORMALISED_AEI, range(seeds)))
    real, random = np.abs(on_all_cores(_misses, jobs)).T
    near = float(np.mean(random <= 0.05))
    return {
        "worst_miss": real.max(),
        "worst_on_random_graphs": random.max(),
        "random_graphs_near_zero": near,
        "met": real.max() <= 0.04 and near >= 0.95,
    }


def _misses(name: str, seed: int) -> tuple[float, float]:
    graph = graphs.finnish(SHARED, name)
    random = configuration_model(graph.degrees.tolist(), seed)
    real = normalised_aei(graph, seed).value - NORMALISED_AEI[name]
    return real, normalised_aei(random, seed).value


def sampling_coverage(accounts: int, agreement: float, share: float, runs: int = 2000) -> float:
    """How often the interval covers a population's alignment, given a sample's true camps.

    An account keeps its camp with the chance `agreement`, and else draws it afresh.
    """
    camps = np.array([share, 1 - share])
    population = agreement * np.diag(camps) + (1 - agreement) * np.outer(camps, camps)
    planted = round(normalised_mutual_information(population), 12)
    tables = np.random.default_rng(accounts).multinomial(accounts, population.ravel(), runs)
    intervals = [alignment_interval(table.reshape(2, 2), run) for run, table in enumerate(tables)]
    return float(np.mean([each.low <= planted <= each.high for each in intervals if each]))


def known_camps() -> Figures:
    coverage = {
        f"{accounts} accounts, agreement {agreement}, camp A {share}": sampling_coverage(
            accounts, agreement, share
        )
        for accounts in (30, 140, 3000)
        for agreement in (0, 0.5, 0.9)
        for share in (0.5, 0.8)
    }
    return coverage | {"met": min(coverage.values()) >= 0.92}


def elections(runs: int = 40) -> Figures:
    """Coverage of the planted alignment through the whole pipeline, where camps are fitted."""
    figures: Figures = {}
    for rate in (20, 80, 320):
        found = defaultdict(list)
        for seed in range(runs):
            scenario = Scenario(
                seed=seed,
                days=14,
                reposts_per_hour=rate,
                chatter=0.01,
                campaigns=(),
                outages=(),
                **CALM,
            )
            election = simulate(scenario)
            fits = view_of(election.events, election.roster, "2025-02-17").fits
            topics = [topic.name for topic in scenario.topics if topic.camp_share < 1]
            for pair in combinations(topics, 2):
                (tables,) = camp_tables({topic: fits[topic] for topic in pair}, [pair])
                for tier, table in zip(TIERS, tables, strict=True):
                    if interval := alignment_interval(table, seed):
                        found[tier].append((election.alignment(*pair, tier), *interval))
        for tier, rows in found.items():
            planted, value, low, high = np.array(rows).T
            figures[f"{rate} reposts an hour, {tier}"] = {
                "intervals": len(rows),
                "covered": np.mean((low <= planted) & (planted <= high)),
                "planted_above": np.mean(planted > high),
                "mean_planted": planted.mean(),
                "mean_measured": value.mean(),
            }
    return figures


def jackknife(runs: int = 400) -> Figures:
    """The mean error of party modularity, over its true spread across fresh sets of accounts."""
    figures = {}
    for name, spread in (("equally active", 0), ("unequally active", 1)):
        estimates = []
        for seed in range(runs):
            random = np.random.default_rng(seed)
            parties, activity = random.integers(5, size=300), random.lognormal(0, spread, 300)
            rates = np.outer(activity, activity) * np.where(parties[:, None] == parties, 0.1, 0.02)
            weights = random.poisson(rates)
            layer = layer_of(*np.nonzero(weights), 300, weights[weights > 0])
            estimates.append(modularity(layer, parties))
        values, errors = np.array(estimates).T
        figures[name] = {
            "error_over_spread": errors.mean() / values.std(),
            "covered": np.mean(np.abs(values - values.mean()) <= 1.96 * errors),
        }
    return figures


def louvain() -> Figures:
    """The modularity of our communities beside networkx's, on the midterms' reposts."""
    graph = nx.MultiDiGraph(
        link for link in graphs.midterms(SHARED)[0].tolist() if link[0] != link[1]
    )
    peer = nx.community.modularity(graph, nx.community.louvain_communities(graph, seed=0))
    return {"ours": measures.communities(graph).modularity.value, "networkx": peer}


def cost() -> Figures:
    """CPU seconds for the slow measures, child processes included, with the libraries loaded."""
    folder = SHARED / "data/us-midterms-2010"
    events = pl.read_csv(folder / "events.csv.gz", infer_schema=False)
    view = view_of(events, folder / "roster.csv", "2010-11-02")
    figures: Figures = {"midterms": _cpu(view)}
    for links in (100_000, 1_000_000, 3_000_000):
        view = _planted_view(links)
        figures[f"{links} links"] = _cpu(view)
    return figures | {"longest stall of another thread, live": _longest_stall(view)}


def _planted_view(links: int) -> WindowView:
    """Reposts in two camps and four topics, among accounts of which 2,000 are on the roster."""
    size = links // 10
    ends, camps = graphs.planted((size, size), 10, 0.05, 0, hubs=True)
    events = pl.DataFrame({"source": ends[:, 0], "target": ends[:, 1]}).with_columns(
        time=pl.lit("2025-01-01T12:00Z"),
        layer=pl.lit("repost"),
        topic=pl.format("t{}", pl.int_range(pl.len()) % 4),
    )
    listed = [*range(1000), *range(size, size + 1000)]
    roster = Roster(tuple(Member(str(n), f"{camps[n]}-{n % 3}") for n in listed))
    return view_of(events, roster, "2025-01-02")


def _cpu(view: WindowView) -> float:
    start = sum(os.times()[:4])
    list(slow_samples(view, live=False))
    return sum(os.times()[:4]) - start


def _longest_stall(view: WindowView) -> float:
    work = threading.Thread(target=lambda: list(slow_samples(view, live=True)))
    ticks = [time.perf_counter()]
    work.start()
    while work.is_alive():
        time.sleep(0.001)
        ticks.append(time.perf_counter())
    return float(np.diff(ticks).max())


COMPARISONS = (normalised, known_camps, elections, jackknife, louvain, cost)

if __name__ == "__main__":
    for comparison in COMPARISONS:
        if comparison.__name__ in sys.argv[1:] or not sys.argv[1:]:
            print(json.dumps({comparison.__name__: comparison()}, indent=1, default=float))
