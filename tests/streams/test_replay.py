import polars as pl
import pytest

from riftwatch import InputError, Member, Replay, Roster, Settings, metrics_table
from riftwatch.schemas.settings.analyses import AnalysisSettings
from riftwatch.schemas.times import stamp
from riftwatch.streams.replay import spool
from riftwatch.streams.replay.strays import STRAY_DATE, stray_days
from riftwatch.streams.replay.texts import RosterTexts


def events(*times, **columns):
    return pl.DataFrame({"time": times, "source": "a", "target": "b", "layer": "like"} | columns)


@pytest.mark.parametrize(
    ("step", "first", "last"),
    [
        ("1d", "2024-05-02T00:00:00Z", "2024-05-05T00:00:00Z"),
        ("6h", "2024-05-01T06:00:00Z", "2024-05-04T06:00:00Z"),
        ("7d", "2024-05-02T00:00:00Z", "2024-05-09T00:00:00Z"),
    ],
)
def test_steps_run_from_just_after_the_first_event_to_just_after_the_last(step, first, last):
    replay = Replay(events("2024-05-04T00:00Z", "2024-05-01T00:00Z"), settings=Settings(step=step))
    snapshots = list(replay)
    assert (stamp(snapshots[0].time), stamp(snapshots[-1].time)) == (first, last)
    assert [snapshots[end].value("window_events") for end in (0, -1)] == [1, 2]


def test_stray_dates_are_reported_and_bring_no_empty_windows():
    replay = Replay(events("2024-05-01", "1970-01-01", "2099-01-01", "2024-05-02", "2001-09-09"))
    assert len(list(replay)) == 2
    reasons = dict(replay.refused.select("place", "reason").rows())
    assert reasons.keys() == {1, 2, 4}
    assert reasons[1] == reasons[4] == STRAY_DATE


@pytest.mark.parametrize(
    ("events_by_day", "strays"),
    [
        ({19000: 1, 19300: 500, 19301: 500}, []),
        ({0: 9000, 19300: 5}, [0]),
        ({12000: 1, 12050: 1, 12100: 1, 19300: 500}, [12000, 12050, 12100]),
        ({18000: 40, 18001: 40, 18002: 40, 19460: 900}, []),
        ({12000: 1, 19300: 1}, [12000]),
    ],
    ids=["months apart", "mostly zeros", "a few typos", "two elections", "a tie"],
)
def test_only_a_slight_part_years_from_the_rest_is_stray(events_by_day, strays):
    assert stray_days(events_by_day) == strays


def test_a_deletion_takes_effect_at_its_own_time_whatever_the_order_of_rows():
    rows = events("2024-05-03", "2024-05-01", "2024-05-01", id=["1", "1", "2"])
    rows = rows.with_columns(deleted=pl.Series([True, False, False]))
    assert [snapshot.value("window_events") for snapshot in Replay(rows)] == [2, 2, 1]


def test_events_that_spill_to_disk_give_the_same_results(monkeypatch):
    parts = [
        events("2024-05-02", "2024-05-01", layer=["reply", "like"]),
        events("2024-05-01", "2024-05-03", layer=["quote", "reply"]),
    ]
    expected = metrics_table(Replay(pl.concat(parts)))
    monkeypatch.setattr(spool, "_IN_MEMORY", 1)
    assert metrics_table(Replay(*parts)).equals(expected)
    assert expected.filter(metric="window_events")["value"].sum() == 2 + 3 + 4


def test_several_elections_need_a_choice_and_one_does_not():
    rows = events("2024-05-01", "2024-05-01", "2024-05-01", election=["eu", "local", "local"])
    with pytest.raises(InputError, match="'eu', 'local': choose one"):
        Replay(rows)
    chosen = Replay(rows, settings=Settings(election="local"))
    assert [snapshot.value("window_events") for snapshot in chosen] == [2]
    assert chosen.refused["place"].to_list() == [0]
    assert Replay(rows.head(1)).run().election == "eu"


def test_a_roster_that_matches_nobody_is_refused():
    roster = pl.DataFrame({"account": ["12345"], "party": ["Red"]})
    with pytest.raises(InputError, match="roster matches no account"):
        Replay(events("2024-05-01"), roster=roster)


def test_only_undeleted_texts_that_roster_accounts_wrote_in_the_window_are_kept():
    rows = pl.DataFrame(
        [
            (10, "ann", "reply", "1", "kept", False),
            (9, "ann", "reply", "2", "too early", False),
            (11, "cy", "reply", "3", "a citizen's", False),
            (12, "ann", "repost", "4", "someone else's", False),
            (13, "bo", "quote", "5", "deleted", False),
            (14, "bo", None, "5", None, True),
            (15, "bo", "quote", "6", "deleted later", False),
            (20, "bo", None, "6", None, True),
        ],
        schema=["time", "source", "layer", "id", "text", "deleted"],
        orient="row",
    )
    texts = RosterTexts(Roster((Member("ann"), Member("bo"))))
    texts.add(rows)
    assert sorted(texts.between(10, 20).rows()) == [
        (0, "reply", "kept"),
        (1, "quote", "deleted later"),
    ]


@pytest.mark.parametrize(("every", "days"), [(None, [8]), ("3d", [2, 5, 8])])
def test_slow_measures_come_at_the_last_step_and_on_their_schedule(every, days):
    rows = events("2024-05-01", "2024-05-07", layer=["like", "reply"])
    rows = pl.concat([rows, rows.with_columns(time=pl.lit("2024-05-01"))])
    settings = Settings(analyses=AnalysisSettings(replay_every=every))
    roster = Roster((Member("a", "Red"), Member("b", "Red")))
    table = metrics_table(Replay(rows, roster=roster, settings=settings))
    assert table.filter(metric="layer_overlap")["time"].dt.day().unique().sort().to_list() == days
