from collections import Counter
from dataclasses import replace
from math import log

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.fits import fit
from benchmarks.graphs import graph_of
from riftwatch.detectors.accounts import Subset
from riftwatch.detectors.camps.fit import packed_labels
from riftwatch.detectors.measures.alignment import camp_tables, normalised_mutual_information

ACCOUNTS = [*range(30), *range((1 << 64) - 10, 1 << 64)]
LABELS = st.lists(
    st.none() | st.tuples(st.integers(0, 1), st.booleans()), min_size=40, max_size=40
).map(lambda labels: {a: label for a, label in zip(ACCOUNTS, labels, strict=True) if label})


def labelled(labels):
    return replace(
        fit(graph_of(np.empty((0, 2), np.int32))),
        members=Subset.of(np.array(list(labels), np.uint64), np.arange(len(labels))),
        labels=packed_labels(*np.array(list(labels.values()), np.int8).reshape(-1, 2).T),
    )


def alignment(first, second, elite):
    (tables,) = camp_tables({"first": first, "second": second}, [("first", "second")])
    table = tables[0 if elite else 1]
    return normalised_mutual_information(table), table.sum()


def plain_nmi(pairs):
    n, xs, ys = len(pairs), Counter(x for x, _ in pairs), Counter(y for _, y in pairs)
    if len(xs) < 2 or len(ys) < 2:
        return None
    mutual = sum(c / n * log(c * n / (xs[x] * ys[y])) for (x, y), c in Counter(pairs).items())
    entropies = -sum(c / n * log(c / n) for c in (*xs.values(), *ys.values()))
    return pytest.approx(mutual / (entropies / 2))


@given(LABELS, LABELS, st.booleans())
def test_alignment_equals_the_plain_formula_on_accounts_of_that_tier_in_both(first, second, elite):
    common = [a for a in first if a in second and first[a][1] == second[a][1] == elite]
    expected = plain_nmi([(first[a][0], second[a][0]) for a in common])
    assert alignment(labelled(first), labelled(second), elite=elite) == (expected, len(common))


@pytest.mark.parametrize(
    ("other", "common"),
    [({}, 0), ({3: (0, False), 4: (1, False)}, 0), ({1: (0, False), 2: (0, False)}, 2)],
)
def test_without_overlap_or_a_second_camp_alignment_is_undefined(other, common):
    first = labelled({1: (0, False), 2: (1, False)})
    assert alignment(first, labelled(other), elite=False) == (None, common)


@pytest.mark.parametrize(
    ("table", "expected"),
    [([[0, 7], [3, 0]], 1), ([[2, 4], [3, 6]], 0), ([[1, 1, 0, 0], [0, 0, 1, 1]], 2 / 3)],
)
def test_hand_worked_tables_give_their_nmi(table, expected):
    assert normalised_mutual_information(np.array(table)) == pytest.approx(expected)
