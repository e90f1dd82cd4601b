"""A graph cut in two by METIS. This module imports little, so that a child process starts fast."""

import numpy as np
import pymetis

from riftwatch.schemas.arrays import Int8s, Int32s, Int64s


def bisect(starts: Int64s, neighbours: Int32s, tries: int, seed: int) -> Int8s:
    """Each node's side in the least cut of several tries. A side holds up to 70% of the nodes.

    METIS holds the GIL and traps SIGTERM, which can then hang the process for good.
    """
    options = pymetis.Options(ufactor=400, niter=100, ncuts=tries, seed=seed)
    adjacency = pymetis.CSRAdjacency(starts, neighbours.astype(np.int64))
    sides = pymetis.part_graph(2, adjacency, recursive=True, options=options).vertex_part
    return np.asarray(sides).astype(np.int8)
