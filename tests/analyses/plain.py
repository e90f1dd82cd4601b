"""Slow and obvious references, and random input for them."""

from collections import Counter
from math import log, sqrt
from statistics import mean

import networkx as nx
import pytest
from hypothesis import strategies as st

ACCOUNTS = range(9)
_ACCOUNT = st.sampled_from(ACCOUNTS)
# Small enough that empty layers, one party and parties of one member all come up.
PARTIES = st.dictionaries(_ACCOUNT, st.sampled_from(["red", "blue", "green", "grey", None]))
LAYERS = st.dictionaries(st.tuples(_ACCOUNT, _ACCOUNT), st.integers(1, 5), max_size=40).map(
    lambda weights: nx.DiGraph((*pair, {"weight": weight}) for pair, weight in weights.items())
)
FULL_PARTIES = st.fixed_dictionaries(dict.fromkeys(ACCOUNTS, st.sampled_from("abcd")))


def between(graph, accounts):
    """The links among these accounts, without loops."""
    result = nx.DiGraph()
    result.add_nodes_from(accounts)
    result.add_edges_from(
        (a, b, data) for a, b, data in graph.edges(data=True) if a != b and {a, b} <= set(result)
    )
    return result


def aligned(graph, parties):
    return between(graph, [account for account, party in parties.items() if party])


def modularity(graph, groups):
    if not graph.size():
        return None
    return nx.community.modularity(
        graph, nx.utils.groups({v: groups.get(v) for v in graph}).values()
    )


def jackknifed(measure, accounts, left_out):
    """The value on all accounts, and its error from one recomputation for each that is left out."""
    value = measure(accounts)
    if value is None:
        return None
    values = [measure(set(accounts) - {account}) for account in left_out]
    if None in values:
        return pytest.approx(value, abs=1e-12), None
    error = sqrt((len(values) - 1) * mean((each - mean(values)) ** 2 for each in values))
    return pytest.approx(value, abs=1e-12), pytest.approx(error, abs=1e-12)


def linked(graph):
    return [account for account, degree in graph.degree if degree]


def explained(first, second):
    """I(X; Y) / H(X) with the Miller-Madow term, from lists of outcomes."""

    def entropy(outcomes):
        counts, n = Counter(outcomes).values(), len(first)
        return -sum(c / n * log(c / n) for c in counts) + (len(counts) - 1) / (2 * n)

    if len(set(first)) < 2:
        return None
    together = entropy(zip(first, second, strict=True))
    return (entropy(first) + entropy(second) - together) / entropy(first)
