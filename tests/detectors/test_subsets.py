import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from riftwatch.detectors.accounts import Lookup, Subset, numbered, on_one_table, places_in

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


@given(ACCOUNTS, ACCOUNTS, ACCOUNTS)
def test_a_set_finds_its_own_accounts_and_no_others(accounts, others, wanted):
    index = {account: place for place, account in enumerate(sorted(accounts))}
    found = subset(accounts, others).find(np.array(list(wanted), np.uint64))
    assert found.tolist() == [index.get(account, -1) for account in wanted]


@pytest.mark.parametrize("highest", [3000, 2**64 - 1])
@pytest.mark.parametrize(("size", "wanted"), [(0, 5), (5, 0), (9, 9), (2000, 6), (2000, 2000)])
def test_places_equal_those_in_a_dict(highest, size, wanted):
    rng = np.random.default_rng(size + wanted)
    pool = rng.integers(0, highest, 2 * size + 5, np.uint64, endpoint=True)
    values, accounts = rng.choice(pool, size), rng.choice(pool, wanted)
    table, numbers = numbered(values)
    index = {value: place for place, value in enumerate(sorted(set(values.tolist())))}
    assert table.tolist() == list(index)
    assert numbers.tolist() == [index[value] for value in values.tolist()]
    assert Lookup(table).places(accounts).tolist() == [index.get(a, -1) for a in accounts.tolist()]
    accounts.sort()
    assert places_in(table, accounts).tolist() == [index.get(a, -1) for a in accounts.tolist()]
