import polars as pl
import pytest

from riftwatch import Replay, Settings
from riftwatch.schemas import log
from riftwatch.schemas.errors import InputError
from riftwatch.schemas.times import DAY
from riftwatch.streams.intake import Intake
from riftwatch.streams.keys import fingerprint
from riftwatch.streams.simulator import Campaign
from tests.kafka.events import COUNTS, like, small_election
from tests.live.lists import ListLog, ListStore, new_loop, run
from tests.servers.site import expected

KEY = b"sixteen letters!"
NOW = 1_800_000_000
SETTINGS = Settings(window="7d")


def entries(events, partition=0, first=0, *, partitions=1, caught_up=True, now=NOW):
    places = pl.int_range(pl.len()) + log.place(partition, first)
    prepared = Intake(SETTINGS, KEY).prepare(events.with_columns(place=places), now)
    span = log.Span(partition, first, first + len(events), caught_up)
    heading = log.Entry(fingerprint(KEY), "topic", partitions, now, (span,))
    return list(log.encode(heading, prepared.batches["default"]))


def one_like(days, offset):
    time = NOW + days * DAY
    return entries(pl.DataFrame([like(time=time)]), first=offset, now=time)


def test_one_partition_weeks_ahead_of_the_other_changes_no_result_and_no_alert(tmp_path):
    campaign = Campaign("swarm", "tax", "B", day=24.5, hours=3, factor=8)
    simulated, events = small_election(26, campaigns=(campaign,))
    *_, last = Replay(events, roster=simulated.roster, settings=SETTINGS, key=KEY)
    assert [(alert.topic, alert.camp) for alert in last.alerts] == [("tax", "B")]

    ahead, behind = events.gather_every(2), events.gather_every(2, offset=1)
    batches = [entries(ahead, 0, partitions=2)]
    for first in range(0, len(behind), 1000):
        is_last = first + 1000 >= len(behind)
        some = behind.slice(first, 1000)
        batches.append(entries(some, 1, first, partitions=2, caught_up=is_last))

    loop = new_loop(tmp_path, SETTINGS, KEY, simulated.roster)
    snapshot = run(loop, ListLog(*batches)).snapshot
    assert expected(snapshot, *COUNTS) == expected(last, *COUNTS)
    assert [(it.id, it.time) for it in snapshot.alerts] == [(it.id, it.time) for it in last.alerts]


@pytest.mark.parametrize(("days", "is_complete"), [(0, 0), (21, 0), (23, 1)])
def test_a_log_that_lost_its_start_is_incomplete_while_results_need_it(tmp_path, days, is_complete):
    lossy = ListLog(one_like(0, offset=70), one_like(days, offset=71), first=9)
    shown = run(new_loop(tmp_path, SETTINGS, KEY), lossy)
    health = {sample.metric.name: sample.value for sample in shown.samples}
    assert health["window_complete"] == is_complete


def test_results_that_could_not_be_stored_are_never_shown(tmp_path):
    class FullStore(ListStore):
        async def save(self, state):
            raise OSError

    loop = new_loop(tmp_path, SETTINGS, KEY)
    with pytest.raises(OSError):
        run(loop, ListLog(one_like(0, offset=0), one_like(1, offset=1)), FullStore())
    assert loop.shown.snapshot.time < NOW + DAY / 2 < loop.monitor.time


def test_entries_made_with_another_key_are_refused(tmp_path):
    with pytest.raises(InputError, match="another pseudonym key"):
        run(new_loop(tmp_path, SETTINGS, b"another key, as long"), ListLog(one_like(0, offset=0)))
