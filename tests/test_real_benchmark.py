"""The benchmark on real streams plants what it says, and marks by its stated rules."""

from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from msgspec.structs import replace

from benchmarks import real_peer
from benchmarks.real import in_backlogs, to_the_minute
from benchmarks.real_marks import Mark, added
from benchmarks.real_plantings import CAMPAIGNS, CASCADE, THREAD, Planter, Planting
from benchmarks.real_streams import SLOT, Background, as_events, roster_of
from riftwatch import Alert
from riftwatch.schemas.alerts import SpikeEvidence
from riftwatch.schemas.times import DAY, HOUR

RING, LOCKSTEP, SWARM, PUSH, PILE_ON = CAMPAIGNS
START = 25 * DAY


@pytest.fixture(scope="module")
def background():
    rng, size = np.random.default_rng(0), 30_000
    authors = (600 * rng.random(size) ** 2).astype(int)
    columns = {
        "time": np.sort(rng.integers(0, 40 * DAY, size)),
        "source": [f"reader_{number}" for number in rng.integers(0, 5000, size)],
        "target": [f"author_{number}" for number in authors],
        "post": [f"post_of_{number}" for number in authors],
        "layer": "repost",
    }
    events = as_events(pl.DataFrame(columns))
    return Background(events, roster_of(events, {}), 40 * DAY)


def planter(background, seed):
    return Planter(background, [range(0, 60_000, 100)], seed)


@pytest.mark.parametrize("seed", range(5))
def test_campaigns_have_the_sizes_and_targets_of_their_names(background, seed):
    ring, burst, swarm, push, pile = (planter(background, seed).plant(n, START) for n in CAMPAIGNS)
    assert 25 <= ring.rows["source"].n_unique() <= 100
    assert ring.rows["post"].n_unique() >= 5
    assert burst.rows["source"].n_unique() == len(burst.rows) >= 100
    assert burst.end - burst.start <= 30
    assert swarm.party.startswith("small")
    assert set(swarm.rows["target"]) == {swarm.account}
    assert {background.parties[target] for target in push.rows["target"]} == {push.party}
    assert push.account is None
    assert set(pile.rows["layer"]) == {"reply"}
    for planting in (ring, swarm, push):
        assert not planting.rows.select("source", "post").is_duplicated().any()


def test_a_cascade_keeps_its_shape_and_a_thread_is_mostly_shared_by_regulars(background):
    cascade, thread = (planter(background, 0).plant(name, START) for name in (CASCADE, THREAD))
    assert (cascade.rows["time"] - START).to_list() == list(range(0, 60_000, 100))
    assert cascade.rows["source"].n_unique() == 600
    regulars = background.between(0, START).filter(target=thread.account)["source"].to_list()
    assert 0.7 < thread.rows["source"].unique().is_in(regulars).mean() < 1


def test_plantings_lie_in_the_second_half_in_slots_and_on_targets_of_their_own(background):
    plantings = planter(background, 0).fill([SWARM, PILE_ON, CASCADE, THREAD])
    for slot, planting in zip(background.slots, plantings, strict=True):
        assert background.middle <= slot <= planting.start <= planting.end < slot + SLOT
    assert len({planting.account for planting in plantings}) == len(plantings) == 13


def at(seconds):
    return datetime.fromtimestamp(seconds, UTC)


def alert(time, **fields):
    evidence = SpikeEvidence(
        one_camp=False,
        accounts=9,
        new_account_share=1,
        top_sources_share=1,
        top_targets_share=1,
        busiest_source_share=1,
        parties={"Oak": 9, "Elm": 1},
    )
    warning = Alert(
        version=1,
        id=str(time),
        kind="coordination",
        severity="warning",
        patterns=(),
        time=at(time),
        started=at(time - 300),
        peak=at(time),
        ended=at(time + HOUR),
        observed=10,
        expected=1,
        summary="",
        evidence=evidence,
    )
    return replace(warning, **fields)


HOUR_LONG = Planting(SWARM, pl.DataFrame({"time": [START, START + HOUR]}), "Oak", "ann", "")


def test_the_first_warning_catches_a_campaign_and_a_notice_counts_as_a_second_alert():
    mark = Mark.of(HOUR_LONG, [alert(START + 60, severity="notice"), alert(START + 600)])
    assert (mark.delay, mark.start_error, mark.end_error, mark.alerts) == (10, 5, 10, 2)
    assert (mark.names_party, mark.names_account) == (True, False)
    assert not Mark.of(HOUR_LONG, [alert(START, party="Elm")]).names_party


@pytest.mark.parametrize(("after", "caught"), [(-1, False), (5400, True), (5401, False)])
def test_a_warning_counts_from_the_start_until_half_an_hour_after_the_end(after, caught):
    assert (Mark.of(HOUR_LONG, [alert(START + after)]).warning is not None) == caught


def test_a_warning_that_the_untouched_stream_also_has_catches_nothing():
    moved, risen = alert(START + 300), alert(START + DAY)
    assert added([moved, risen], [alert(START), replace(risen, severity="notice")]) == [risen]


def test_times_are_rounded_down_or_held_to_the_end_of_a_backlog():
    events = pl.DataFrame({"time": [START - 1, START + 61, START + 1201]})
    assert (to_the_minute(events, [])["time"] - START).to_list() == [-60, 60, 1200]
    assert (in_backlogs(events, [HOUR_LONG])["time"] - START).to_list() == [-1, 1200, 1201]


def test_the_peer_gets_its_best_setting_within_the_false_alarms():
    campaigns = {(10, 1): np.array([100, 8, 3]), (60, 2): np.array([1, 40, 30])}
    innocent = {(10, 1): np.array([9, 2]), (60, 2): np.array([20, 20])}
    assert real_peer.best(campaigns, innocent, 0)[:4] == (60, 2, 21, 0)
    assert real_peer.best(campaigns, innocent, 1)[:4] == (10, 1, 3, 1)
