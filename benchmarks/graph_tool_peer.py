"""Fit camps with graph-tool. Run by benchmarks/fits.py with graph-tool's own interpreter.

    python graph_tool_peer.py GRAPHS.npz FITS

Prints a line of JSON for each graph in the archive: the seconds that FITS fits took on one thread,
their least description length, and that split.
"""

import json
import sys
import time

import graph_tool.all as graph_tool
import numpy as np


def best_of(links: np.ndarray, fits: int) -> dict[str, object]:
    graph = graph_tool.Graph(directed=False)
    graph.add_edge_list(links)
    states = []
    cpu, wall = time.process_time(), time.perf_counter()
    for seed in range(1, fits + 1):  # graph-tool takes a seed of 0 to mean the clock.
        graph_tool.seed_rng(seed)
        np.random.seed(seed)
        two_blocks = {"B_min": 2, "B_max": 2}
        states.append(
            graph_tool.minimize_blockmodel_dl(
                graph, state=graph_tool.PPBlockState, multilevel_mcmc_args=two_blocks
            )
        )
    cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
    best = min(states, key=lambda state: state.entropy())
    side = np.unique(best.get_blocks().a, return_inverse=True)[1]
    return {"cpu": cpu, "wall": wall, "length": best.entropy(), "side": side.tolist()}


if __name__ == "__main__":
    graph_tool.openmp_set_num_threads(1)
    for name, links in np.load(sys.argv[1]).items():
        print(json.dumps({"name": name, **best_of(links, int(sys.argv[2]))}), flush=True)
