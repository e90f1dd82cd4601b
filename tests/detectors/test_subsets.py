import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from riftwatch.detectors.accounts import Subset, on_one_table

ACCOUNTS = st.sets(st.integers(0, 150) | st.integers((1 << 64) - 9, (1 << 64) - 1), max_size=140)


def subset(accounts, others):
    table = np.array(sorted(accounts | others), np.uint64)
    return Subset.of(table, np.flatnonzero([account in accounts for account in table.tolist()]))


@given(st.lists(st.tuples(ACCOUNTS, ACCOUNTS), min_size=1, max_size=4), st.booleans())
def test_sets_keep_their_accounts_on_one_table_and_a_fresh_one_holds_no_other(sets, fresh):
    moved = on_one_table([subset(*pair) for pair in sets], fresh=fresh)
    assert all(each.table is moved[0].table for each in moved)
    assert [(each.accounts().tolist(), each.size()) for each in moved] == [
        (sorted(accounts), len(accounts)) for accounts, _ in sets
    ]
    if fresh:
        assert moved[0].table.tolist() == sorted(set().union(*(pair[0] for pair in sets)))
