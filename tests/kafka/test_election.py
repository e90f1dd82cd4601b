import polars as pl
import pytest

from riftwatch import Replay, Roster, Settings
from riftwatch.schemas.errors import InputError
from riftwatch.schemas.times import DAY
from riftwatch.streams.intake import Intake
from riftwatch.streams.kafka import log
from riftwatch.streams.kafka.election import Election
from riftwatch.streams.keys import fingerprint
from riftwatch.streams.simulator import Campaign
from tests.kafka.events import COUNTS, like, small_election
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


def feed(election, messages):
    election.apply(messages, election.position, election.position + len(messages))


def is_complete(election):
    return next(it.value for it in election.samples() if it.metric.name == "window_complete")


def test_one_partition_weeks_ahead_of_the_other_changes_no_result_and_no_alert():
    campaign = Campaign("swarm", "tax", "B", day=24.5, hours=3, factor=8)
    simulated, events = small_election(26, campaigns=(campaign,))
    *_, last = Replay(events, roster=simulated.roster, settings=SETTINGS, key=KEY)
    assert len(last.alerts) >= 1

    election = Election("default", SETTINGS, simulated.roster, KEY)
    ahead, behind = events.gather_every(2), events.gather_every(2, offset=1)
    feed(election, entries(ahead, 0, partitions=2))
    for first in range(0, len(behind), 1000):
        is_last = first + 1000 >= len(behind)
        some = behind.slice(first, 1000)
        feed(election, entries(some, 1, first, partitions=2, caught_up=is_last))

    snapshot = election.monitor.snapshot()
    assert expected(snapshot, *COUNTS) == expected(last, *COUNTS)
    assert [(it.id, it.time) for it in snapshot.alerts] == [(it.id, it.time) for it in last.alerts]


def test_a_log_that_has_lost_its_start_is_incomplete_until_the_results_no_longer_need_it():
    election = Election("default", SETTINGS, Roster(), KEY)
    election.apply(entries(pl.DataFrame([like(time=NOW)]), first=70), first=9, next=10)
    assert not is_complete(election)
    for number, (days, wanted) in enumerate([(21, 0), (23, 1)]):
        later = NOW + days * DAY
        feed(election, entries(pl.DataFrame([like(time=later)]), first=71 + number, now=later))
        assert is_complete(election) == wanted


def test_entries_made_with_another_key_are_refused():
    election = Election("default", SETTINGS, Roster(), b"another key, as long")
    with pytest.raises(InputError, match="another pseudonym key"):
        feed(election, entries(pl.DataFrame([like()])))
