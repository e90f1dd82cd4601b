"""Divide strength against people's labels, and blocs against parties, Leiden and random graphs.

The methods were developed on the Finnish subjects with an even CRC-32, Italy's deputies and the
US Congress. The other networks only judge them. A subject's periods all fall on one side.
"""

import io
import time
import zlib
from collections.abc import Iterator
from pathlib import Path

import igraph
import leidenalg
import numpy as np
from sklearn.metrics import normalized_mutual_info_score, roc_auc_score

from benchmarks import fits, graphs
from benchmarks.fits import SHARED
from benchmarks.row import Row
from riftwatch import AnalysisSettings, Monitor, Scenario, Settings, simulate
from riftwatch.detectors.camps.fit import TopicFit, with_blocs
from riftwatch.detectors.graph import Graph
from riftwatch.engine.divides import strength_of
from riftwatch.engine.state import State
from riftwatch.schemas.arrays import Int64s
from riftwatch.schemas.limits import MAX_BLOCS
from riftwatch.schemas.times import DAY

DATA = SHARED / "data"
PARLIAMENTS = ("italy-deputies-2021", "uk-mps-2012", "germany-mps-2019")
STREAMS = ("us-congress-2016", "us-midterms-2010")
DEVELOPED_ON = ("italy-deputies-2021", "us-congress-2016")
SEEDS = range(10)

Parties = tuple[Graph, Int64s]  # and each node's party, or -1


def fitted(graph: Graph, seed: int = 0) -> TopicFit:
    return with_blocs(fits.fit(graph, seed=seed), graph, None, seed)


def count_blocs(graph: Graph) -> int:
    return len(np.unique(fitted(graph).bloc))


def leiden(graph: igraph.Graph, seed: int) -> Int64s:
    kind = leidenalg.ModularityVertexPartition
    return np.array(leidenalg.find_partition(graph, kind, seed=seed).membership)


def as_igraph(graph: Graph) -> igraph.Graph:
    return igraph.Graph(edges=graphs.links_of(graph).tolist())


def network(rows: list[dict[str, str]], roster: Path | None = None) -> Parties:
    ids, links = np.unique([(row["source"], row["target"]) for row in rows], return_inverse=True)
    graph = graphs.graph_of(links)
    listed = {row["account"]: row["party"] for row in graphs.read_rows(roster)} if roster else {}
    numbers = {party: number for number, party in enumerate(sorted({*listed.values()}))}
    return graph, np.array([numbers.get(listed.get(each), -1) for each in ids[graph.accounts]])


def labelled(folder: str) -> dict[str, int]:
    rows = graphs.read_rows(DATA / folder / "controversial.csv")
    return {row["network"]: int(row["controversial"]) for row in rows}


def is_held_out(name: str) -> bool:
    return zlib.crc32(name.rpartition("_")[0].casefold().encode()) % 2 == 1


def _auc(networks: dict[str, Graph], labels: dict[str, int]) -> tuple[float, str]:
    found = {name: fits.fit(graph) for name, graph in networks.items()}
    truth = [labels[name] for name in found]
    ours = roc_auc_score(truth, [strength_of(fit) for fit in found.values()])
    plain = [max(found[n].camp_evidence or 0, 0) / len(g.neighbours) for n, g in networks.items()]
    return ours, f"AUC **{ours:.3f}**; evidence for each link {roc_auc_score(truth, plain):.3f}"


def strength_rows(finnish: dict[str, Graph], labels: dict[str, int]) -> Iterator[Row]:
    held_out = {name: graph for name, graph in finnish.items() if is_held_out(name)}
    auc, measured = _auc(held_out, labels)
    work = f"Divide strength on {len(held_out)} held-out Finnish networks"
    yield Row(work, measured, "0.93", auc >= 0.93)
    rest = {name: graph for name, graph in finnish.items() if name not in held_out}
    yield Row(f"The same on the {len(rest)} that it was developed on", _auc(rest, labels)[1])
    yield Row(f"The same on all {len(finnish)}", _auc(finnish, labels)[1])
    labels = labelled("controversy-2015")
    hashtags = {
        name: network(graphs.read_rows(DATA / f"controversy-2015/{name}.csv.gz"))[0]
        for name in labels
    }
    yield Row(f"The same on {len(hashtags)} worldwide hashtags", _auc(hashtags, labels)[1])


def party_networks() -> dict[str, Parties]:
    found = {}
    for name in PARLIAMENTS:
        path = DATA / f"multi-party/{name}.csv"
        found[name] = network(graphs.read_rows(path), path.with_suffix(".roster.csv"))
    for name in STREAMS:
        events = graphs.read_rows(DATA / name / "events.csv.gz")
        reposts = [row for row in events if row["layer"] == "repost"]
        found[name] = network(reposts, DATA / name / "roster.csv")
    return found


def _nmis(graph: Graph, party: Int64s, seeds: range = SEEDS) -> np.ndarray:
    """The means over the seeds of our NMI and number of groups, and then of Leiden's."""
    peer, listed = as_igraph(graph), party >= 0
    runs = [
        (normalized_mutual_info_score(party[listed], groups[listed]), len(np.unique(groups)))
        for seed in seeds
        for groups in (fitted(graph, seed).bloc, leiden(peer, seed))
    ]
    return np.reshape(runs, (-1, 4)).mean(axis=0)


def _mean_row(work: str, figures: list[np.ndarray]) -> Row:
    ours, _, peer, _ = np.mean(figures, axis=0)
    return Row(work, f"**{ours:.3f}** against {peer:.3f}", "Leiden's", bool(ours >= peer))


def party_rows(networks: dict[str, Parties]) -> Iterator[Row]:
    found = {name: _nmis(*each) for name, each in networks.items()}
    for name, figures in found.items():
        role = "developed on" if name in DEVELOPED_ON else "held out"
        measured = "{:.3f} in {:.1f} blocs; Leiden {:.3f} in {:.1f}".format(*figures)
        yield Row(f"NMI of blocs with parties, {name} ({role}), ten seeds", measured)
    yield _mean_row("Mean NMI, the three parliaments", [found[name] for name in PARLIAMENTS])
    held_out = [figures for name, figures in found.items() if name not in DEVELOPED_ON]
    yield _mean_row("Mean NMI, the three held-out networks", held_out)
    planted = []
    for seed in range(100, 130):
        random = np.random.default_rng(seed)
        shares = random.dirichlet(np.full(random.integers(3, 10), 2))
        sizes = tuple(np.ceil(shares * random.choice([400, 1500, 5000])).astype(int))
        links, party = graphs.parties(sizes, random.integers(4, 25), random.uniform(0.1, 0.5), seed)
        graph = graphs.graph_of(links)
        planted.append(_nmis(graph, party[graph.accounts], range(1)))
    yield _mean_row("Mean NMI, 30 planted networks of 3 to 9 parties", planted)


def random_row(finnish: dict[str, Graph], networks: dict[str, Parties]) -> Row:
    drawn = [(graph, range(2)) for graph in finnish.values()]
    drawn += [(graph, range(20)) for graph, _ in networks.values()]
    counts = [count_blocs(graphs.shuffled(g, 100 + seed)) for g, seeds in drawn for seed in seeds]
    work, single = "One bloc on random graphs with the real networks' degrees", counts.count(1)
    return Row(work, f"{single} of {len(counts)}", "95%", single >= 0.95 * len(counts))


def renamings(scenario: Scenario) -> Iterator[bool]:
    """For each day of each bloc, whether it has lost its number. There is a restart every week.

    It has if most of the accounts of its last day are in one bloc now, as most of that bloc's
    accounts from that day, under another number.
    """
    election = simulate(scenario)
    settings = Settings(window="21d", analyses=AnalysisSettings(enabled=False))
    monitor, last = Monitor(settings, election.roster), {}
    monitor.add_frame(election.events)
    for day in range(1, scenario.days + 1):
        monitor.advance(election.start + day * DAY)
        if day % 7 == 0:
            stored = io.BytesIO(monitor.state(with_events=True).to_bytes())
            monitor = Monitor(settings, election.roster)
            monitor.take_over(State.read(stored, settings))
        for topic, fit in monitor.state().fits.daily.items():
            if not fit.has_blocs:
                continue
            earlier, last[topic] = last.get(topic, fit), fit
            _, then, now = np.intersect1d(earlier.accounts, fit.accounts, return_indices=True)
            shared = np.zeros((MAX_BLOCS, MAX_BLOCS), int)
            np.add.at(shared, (earlier.bloc[then], fit.bloc[now]), 1)
            same = 2 * shared > np.maximum.outer(shared.sum(axis=1), shared.sum(axis=0))
            yield from (old != new for old, new in np.argwhere(same))


def names_row() -> Row:
    """In the second election most reposts follow the five parties, and not a topic's camps."""
    scenarios = Scenario(seed=101), Scenario(seed=102, chatter=25, reposts_per_hour=10)
    lost = [each for scenario in scenarios for each in renamings(scenario)]
    work = "Blocs that change their number in two simulated elections, with weekly restarts"
    return Row(work, f"{sum(lost)} in {len(lost):,} bloc-days", "0", not any(lost))


def bloc_speed_row() -> Row:
    graph = graphs.graph_of(graphs.parties((70_000, 50_000, 40_000, 25_000, 15_000), 10, 0.2, 1)[0])
    fitted(graphs.graph_of(graphs.parties((300, 200), 6, 0.1, 0)[0]))
    camps, peer = fits.timed(fits.fit, graph), as_igraph(graph)
    ours = fits.timed(with_blocs, camps.fit, graph, None, 0)
    start = time.process_time()
    leiden(peer, 0)
    theirs = time.process_time() - start
    measured = f"**{theirs / ours.cpu:.0f}x**: {ours.cpu:.2f} against {theirs:.1f} s CPU"
    measured += f"; the camps before them take {camps.cpu:.2f} s"
    return Row(
        "Blocs on a million links, against leidenalg", measured, "5x", theirs >= 5 * ours.cpu
    )


def divide_rows(folder: Path) -> Iterator[Row]:
    labels = labelled("finland-2019")
    finnish, networks = {name: graphs.finnish(SHARED, name) for name in labels}, party_networks()
    yield from strength_rows(finnish, labels)
    yield from party_rows(networks)
    yield random_row(finnish, networks)
    yield names_row()
