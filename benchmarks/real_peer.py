"""coordination-network-toolkit on the same plantings, with every advantage that we could give it.

It links two accounts whenever they take up one post within a time window, and has no alarm of its
own. Here it makes a network for each slot, after the fact, and a large enough connected group is
an alarm. No slot cuts a planting in two, and a slot has at most one false alarm. Its setting is
picked on the very plantings that judge it. Where there is no `post` it gets the target.
"""

import io
import multiprocessing
from collections.abc import Sequence
from contextlib import redirect_stdout
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from benchmarks.real_plantings import Planting
from benchmarks.real_streams import SLOT, Background

# The least edge weight that each window, in seconds, is tried with. With a weight of 1, a long
# window links nearly everyone who reposts a popular post.
WINDOWS = {2: 1, 10: 1, 30: 1, 60: 1, 300: 2, 1800: 2}
WEIGHTS = (1, 2, 3, 4, 5, 7)

Groups = dict[tuple[int, int], np.ndarray]  # by window and weight, each slot's largest group


class Setting(NamedTuple):
    window: int
    weight: int
    group: int
    false_alarms: int
    caught: np.ndarray  # for each campaign


def untouched_groups(background: Background) -> Groups:
    return _largest_groups(_in_slots(background).with_columns(planted=True), len(background.slots))


def planted_groups(background: Background, plantings: Sequence[Planting]) -> Groups:
    """With one planting a slot. Only a group that is at least half of planted accounts counts."""
    rows = pl.concat(_with_item(each.rows, pl.lit(n, pl.Int64)) for n, each in enumerate(plantings))
    events = pl.concat([_in_slots(background), rows])
    planted = pl.struct("slot", "source").is_in(
        rows.select(pl.struct("slot", "source")).to_series().implode()
    )
    # Posts that no planted account took up are left out, to save time.
    events = events.with_columns(planted=planted).filter(
        pl.col("planted").any().over("slot", "item")
    )
    return _largest_groups(events, len(plantings))


def best(campaigns: Groups, innocent: Groups, most_false_alarms: int) -> Setting:
    """The setting with the fewest misses, each at the least group size that is quiet enough."""
    settings = []
    for key, sizes in innocent.items():
        loudest = np.append(np.sort(sizes)[::-1], 0)
        least = max(int(loudest[min(most_false_alarms, len(sizes))]) + 1, 2)
        settings.append(Setting(*key, least, int((sizes >= least).sum()), campaigns[key] >= least))
    return max(settings, key=lambda setting: setting.caught.sum())


def _in_slots(background: Background) -> pl.DataFrame:
    slots = background.slots
    events = background.between(slots[0], slots[-1] + SLOT)
    return _with_item(events, (pl.col("time") - slots[0]) // SLOT)


def _with_item(events: pl.DataFrame, slot: pl.Expr) -> pl.DataFrame:
    # The toolkit's co-reply network follows the same rule, so replies go in as items of their own.
    item = pl.concat_str("layer", pl.coalesce("post", "target"), separator=" ")
    return events.select("time", "source", item=item, slot=slot)


def _largest_groups(events: pl.DataFrame, slots: int) -> Groups:
    from coordination_network_toolkit import compute_networks, graph, preprocess

    # It starts two processes for each network. Spawned ones would each import this module anew.
    multiprocessing.set_start_method("fork", force=True)
    # An account is another node in each slot, so that one run gives every slot's network.
    events = events.with_columns(
        node=pl.struct("slot", "source").rank("dense") - 1,
        item=pl.struct("slot", "item").rank("dense"),
    )
    nodes = events.unique("node").sort("node")
    messages = (
        (number, node, "", item, None, "", time, [])
        for number, (node, item, time) in enumerate(events.select("node", "item", "time").rows())
    )
    found = {}
    with TemporaryDirectory() as folder, redirect_stdout(io.StringIO()):
        database = str(Path(folder) / "toolkit.db")
        preprocess.preprocess_data(database, messages)
        for window, least in WINDOWS.items():
            compute_networks.compute_co_retweet_parallel(database, window, 1, least)
            rows, parts = graph.get_edge_rows(database, "co_retweet"), [np.empty((0, 3), np.int32)]
            while part := [row[:3] for row in islice(rows, 100_000)]:
                parts.append(np.array(part, np.int32))
            edges = np.concatenate(parts)
            for weight in WEIGHTS[WEIGHTS.index(least) :]:
                found[window, weight] = _largest(edges[edges[:, 2] >= weight], nodes, slots)
    return found


def _largest(edges: np.ndarray, nodes: pl.DataFrame, slots: int) -> np.ndarray:
    links = coo_array((edges[:, 2], (edges[:, 0], edges[:, 1])), shape=(len(nodes),) * 2)
    _, group = connected_components(links, directed=False)
    size = np.bincount(group)
    counts = 2 * np.bincount(group, nodes["planted"].to_numpy()) >= size
    largest = np.zeros(slots, int)
    np.maximum.at(largest, nodes["slot"].to_numpy(), (size * counts)[group])
    return largest
