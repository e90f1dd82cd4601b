from hypothesis import given
from hypothesis import strategies as st

from riftwatch.streams.kafka.assignor import deal


def holders(hands):
    return {partition: worker for worker, hand in hands.items() for partition in hand}


@given(st.integers(1, 20), st.dictionaries(st.integers(0, 15), st.integers(0, 20).map(str)))
def test_every_partition_has_one_worker_and_any_number_of_open_elections_is_spread(count, held):
    hands = deal(16, list(map(str, range(count))), held)
    assert sorted(p for hand in hands.values() for p in hand) == list(range(16))
    for opened in range(17):
        loads = [sum(p < opened for p in hand) for hand in hands.values()]
        assert max(loads) - min(loads) <= 1


def test_two_elections_stay_put_while_a_third_worker_leaves_and_another_joins():
    before = holders(deal(16, ["x", "y", "z"], {}))
    during = holders(deal(16, ["x", "y"], before))
    after = holders(deal(16, ["a", "x", "y"], during))
    assert [(it[0], it[1]) for it in (before, during, after)] == [("x", "y")] * 3
