import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from riftwatch.detectors.camps.names import UNKNOWN, KnownAccounts, PackedAccounts

NOW = 100
CAMPS = st.sampled_from([UNKNOWN, 0, 1])
ENTRIES = st.dictionaries(
    st.integers(0, 40), st.tuples(CAMPS, CAMPS, st.integers(0, NOW), st.integers(0, NOW))
)


def known_of(entries):
    rows = [(account, *entries[account]) for account in sorted(entries)]
    return KnownAccounts(*(np.array(rows, "u8,i1,i1,u4,u4")[f"f{column}"] for column in range(5)))


def entries_of(known):
    assert (np.diff(known.accounts.astype(int)) > 0).all()
    return {row[0]: row[1:] for row in zip(*(column.tolist() for column in known), strict=True)}


@given(ENTRIES, ENTRIES, st.integers(0, 30), st.integers(-5, NOW))
def test_what_is_kept_is_the_labelled_and_the_latest_of_the_absent(present, earlier, room, cutoff):
    packed = PackedAccounts.of(known_of(present), known_of(earlier), room, cutoff)

    absent = sorted(earlier.keys() - present.keys(), key=lambda a: (-earlier[a][3], a))[:room]
    expected = {account: earlier[account] for account in absent} | {
        account: (camp, former, max(first_seen, cutoff), NOW)
        for account, (camp, former, first_seen, _) in present.items()
        if (camp, former) != (UNKNOWN, UNKNOWN)
    }
    accounts = known_of(present).accounts
    assert entries_of(packed.unpacked(accounts, NOW)) == expected

    other = {0: 1, 1: 0, UNKNOWN: UNKNOWN}
    exchanged = {account: (other[camp], *rest) for account, (camp, *rest) in expected.items()}
    assert entries_of(packed.exchanged().unpacked(accounts, NOW)) == exchanged
