import json

import polars as pl
import pytest

from riftwatch import InputError, Member, Replay, Roster, Settings, metrics_table
from riftwatch.engine.strays import STRAY_DATE
from riftwatch.schemas.settings.tables import AnalysisSettings
from riftwatch.schemas.times import stamp
from riftwatch.streams.replay import spool
from riftwatch.streams.replay.texts import RosterTexts


def events(*times, **columns):
    return pl.DataFrame({"time": times, "source": "a", "target": "b", "layer": "like"} | columns)


@pytest.mark.parametrize(
    ("step", "first", "last"),
    [
        ("1d", "2024-05-02T00:00:00Z", "2024-05-05T00:00:00Z"),
        ("6h", "2024-05-01T06:00:00Z", "2024-05-04T06:00:00Z"),
        ("7d", "2024-05-02T00:00:00Z", "2024-05-05T00:00:00Z"),
    ],
)
def test_steps_run_from_just_after_the_first_event_to_just_after_the_last(step, first, last):
    replay = Replay(events("2024-05-04T00:00Z", "2024-05-01T00:00Z"), settings=Settings(step=step))
    snapshots = list(replay)
    assert (stamp(snapshots[0].time), stamp(snapshots[-1].time)) == (first, last)
    assert [snapshots[end].value("window_events") for end in (0, -1)] == [1, 2]


def test_stray_dates_are_reported_and_bring_no_empty_windows():
    replay = Replay(events("2024-05-01", "1980-01-01", "2099-01-01", "2024-05-02", "2001-09-09"))
    assert len(list(replay)) == 2
    reasons = dict(replay.refused.select("place", "reason").rows())
    assert reasons.keys() == {1, 2, 4}
    assert reasons[1] == reasons[4] == STRAY_DATE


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


@pytest.mark.parametrize(
    ("topics", "kept"),
    [(["tax", "rail"], {"tax", "rail"}), (["tax", None], {"tax"}), (["tax", "tax"], {"tax"})],
)
@pytest.mark.parametrize("backwards", [False, True])
def test_copies_of_an_event_agree_on_its_topic_in_any_order(topics, kept, backwards):
    rows = events("2024-05-01", "2024-05-01", layer="repost", id="1", topic=topics)
    (last,) = Replay(rows.reverse() if backwards else rows)
    assert last.value("window_events") == 1
    assert {sample.labels["topic"] for sample in last.select("camps")} == {"all", *kept}


def test_a_roster_built_in_code_is_spelled_as_the_events_are_and_its_absentees_are_counted():
    roster = Roster((Member("@A", "Red"), Member(" B", "Red"), Member("c", "Blue")))
    replay = Replay(events("2024-05-01"), roster=roster)
    assert [snapshot.value("party_links") for snapshot in replay] == [1]
    run = replay.run()
    assert (run.roster_matches, run.roster_accounts, run.absent_parties) == (2, 3, ("Blue",))


def test_accounts_in_smaller_components_are_counted_beside_the_measures():
    rows = events(*["2024-05-01"] * 4, source=[*"abxz"], target=[*"bcyz"], layer="repost")
    (last,) = Replay(rows)
    assert (last.value("topic_accounts"), last.value("topic_accounts_outside")) == (3, 2)


@pytest.mark.parametrize("quiet", ["time,source,target,layer\n", '{"meta":{"result_count":0}}\n'])
def test_a_quiet_file_among_others_is_no_fault_but_alone_it_is(tmp_path, quiet):
    (path := tmp_path / "night").write_text(quiet)
    assert Replay(path, events("2024-05-01")).run().rows == 1
    with pytest.raises(InputError, match="night has no usable row"):
        Replay(path)


def test_an_account_is_one_though_one_export_has_its_id_and_another_its_handle(shared):
    names = ("x-twarc.csv", "x-v2-flat.jsonl")
    table, flat = (shared / "data" / "formats" / name for name in names)
    counts = [list(Replay(*files))[-1].select("window_events") for files in ([flat], [table, flat])]
    assert counts[0] == counts[1]


def words_beside(*others):
    rows = [
        (f"m{a}", f"m{b}", "Glaciers, JaneDoe" if a < 12 else "ferries")
        for a in range(24)
        for b in range(24)
        if a // 12 == b // 12
    ]
    talk = pl.DataFrame(rows, ["source", "target", "text"], orient="row")
    talk = talk.with_columns(time=pl.lit("2024-05-01"), layer=pl.lit("reply"))
    roster = Roster(tuple(Member(f"m{n}", "Red") for n in range(24)))
    *_, last = Replay(talk, *others, roster=roster, settings=Settings(window="2d"))
    return {sample.labels["word"] for sample in last.select("community_word")}


@pytest.mark.parametrize(
    "trace",
    [
        {"source": "janedoe"},
        {"target": "janedoe.bsky.social"},
        {"target": "JaneDoe@social.example"},
        {"text": "ask @JaneDoe"},
    ],
)
def test_a_word_that_names_a_citizen_anywhere_in_the_input_is_not_published(trace):
    assert words_beside(events("2024-04-20")) == {"glaciers", "janedoe", "ferries"}
    assert words_beside(events("2024-04-20", **trace)) == {"glaciers", "ferries"}


def test_nor_is_the_handle_of_a_citizen_who_goes_by_an_id(tmp_path):
    author = {"id_str": "1", "screen_name": "JaneDoe"}
    post = {"id_str": "9", "created_at": "2024-04-20", "user": author}
    (tmp_path / "x.jsonl").write_text(json.dumps(post))
    assert words_beside(tmp_path / "x.jsonl") == {"glaciers", "ferries"}
