import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from riftwatch.engine.horizon import Horizon
from riftwatch.engine.progress import Progress
from riftwatch.schemas import log
from riftwatch.schemas.batch import EVENT, Batch
from riftwatch.schemas.errors import InputError
from riftwatch.schemas.limits import MAX_VALUE_BYTES


def batch_of(offsets_by_partition, layers=("like", "reply"), topics=("tax",)):
    places = [log.place(p, at) for p, offsets in offsets_by_partition.items() for at in offsets]
    rows = np.zeros(len(places), EVENT)
    rows["place"] = rows["source"] = rows["post"] = places
    rows["time"] = 1000 + rows["place"] % 997
    rows["layer"] = rows["place"] % (len(layers) + 1) - 1
    rows["topic"] = rows["place"] % (len(topics) + 1) - 1
    return Batch(rows, layers, topics)


def spelled_out(batch):
    layers, topics = (*batch.layers, None), (*batch.topics, None)
    return [
        (place, time, layers[layer], topics[topic])
        for place, time, layer, topic in batch.rows[["place", "time", "layer", "topic"]].tolist()
    ]


def messages_of(ranges, batch):
    spans = tuple(log.Span(p, it.start, it.stop, True) for p, it in ranges.items())
    return list(log.encode(log.Entry("key", "topic", 3, 5000.0, spans), batch))


def applied(messages):
    progress = Progress(lateness=0, idle_after=10, horizon=Horizon(60 * 86_400))
    return progress.take(list(map(log.decode, messages)), 0, len(messages)), progress


def test_a_batch_too_large_for_one_message_arrives_whole_in_several():
    ranges = {0: range(5, 30_000), 1: range(7, 7), 2: range(20_000)}
    plain = batch_of(ranges, topics=tuple(f"{number:0200}" for number in range(9000)))
    names = dict.fromkeys(plain.rows["post"][:3000].tolist(), "p" * 1000)
    batch = Batch(plain.rows, plain.layers, plain.topics, names)
    messages = messages_of(ranges, batch)
    assert max(map(len, messages)) <= MAX_VALUE_BYTES
    merged, progress = applied(messages)
    assert spelled_out(merged) == spelled_out(batch)
    assert merged.post_names == names
    assert not progress.lost_until


def test_a_crash_between_the_messages_of_one_batch_loses_and_repeats_nothing():
    ranges = {0: range(30_000), 1: range(30_000)}
    batch = batch_of(ranges)
    messages = messages_of(ranges, batch)
    assert len(messages) > 2
    for written in range(1, len(messages)):
        merged, _ = applied(messages[:written] + messages)
        assert spelled_out(merged) == spelled_out(batch)


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 30), st.integers(0, 20))))
def test_each_offset_is_applied_once_however_intake_goes_back(rounds):
    ends, messages = {0: 0, 1: 0, 2: 0}, []
    for number, (partition, back, length) in enumerate(rounds):
        start = max(0, ends[partition] - back)
        ranges = {partition: range(start, start + length)}
        messages += messages_of(ranges, batch_of(ranges, layers=("like", f"layer{number}")))
        ends[partition] = max(ends[partition], start + length)
    merged, progress = applied(messages)
    wanted = [log.place(partition, at) for partition, end in ends.items() for at in range(end)]
    assert sorted(merged.rows["place"].tolist()) == wanted
    assert not progress.lost_until


@given(st.binary(max_size=60))
def test_a_message_that_intake_did_not_write_is_passed_over(junk):
    assert log.decode(junk) is None
    assert log.decode(log.MAGIC + bytes([log.FORMAT_VERSION]) + junk) is None


def test_a_newer_format_stops_the_worker_instead_of_being_skipped():
    with pytest.raises(InputError, match="upgrade"):
        log.decode(log.MAGIC + bytes([log.FORMAT_VERSION + 1]))
