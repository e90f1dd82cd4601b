"""Without ids, equal rows in one file all count, and a second file with them adds nothing."""

from collections import Counter

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from riftwatch import CampSettings, Monitor, Replay, Settings
from riftwatch.streams.kafka.publish import read_in_time_order

COUNTS_ONLY = Settings(camps=CampSettings(enabled=False))
FIELDS = dict.fromkeys(("time", "source", "target", "layer", "topic", "post"), pl.String)
rows = st.tuples(
    st.sampled_from(["2024-05-01", "2024-05-02"]),
    st.sampled_from("ab"),
    st.just("c"),
    st.sampled_from(["like", "repost"]),
    st.sampled_from([None, "tax"]),
    st.sampled_from([None, None, "7"]),
)


def counts(snapshot):
    return {each.labels["layer"]: each.value for each in snapshot.select("window_events")}


@settings(max_examples=40)
@given(st.lists(st.lists(rows, min_size=1, max_size=30), min_size=1, max_size=3))
def test_each_row_counts_as_often_as_in_the_file_that_has_it_most(tmp_path_factory, files):
    most = Counter()
    for file in files:
        most |= Counter((*row[:4], row[5] or row[4]) for row in file)
    expected = Counter(row[3] for row in most.elements())

    paths = [tmp_path_factory.mktemp("overlap") / "events.csv" for _ in files]
    for path, file in zip(paths, files, strict=True):
        pl.DataFrame(file, FIELDS, orient="row").write_csv(path)
    *_, last = Replay(*paths, settings=COUNTS_ONLY)
    assert counts(last) == expected

    monitor = Monitor(COUNTS_ONLY)
    for published in ([paths[0]], paths, paths[::-1]):
        monitor.add_frame(read_in_time_order(published, COUNTS_ONLY)[0])
    assert counts(monitor.measure("2024-05-03")) == expected


def test_a_file_published_again_under_other_keywords_adds_no_event(tmp_path):
    (path := tmp_path / "e.csv").write_text(
        "time,source,target,layer,text\n2024-05-01,a,b,like,tax"
    )
    monitor = Monitor()
    for topics in ({}, {"tax": ("tax",)}):
        monitor.add_frame(read_in_time_order([path], Settings(topics=topics))[0])
    assert counts(monitor.measure("2024-05-02")) == {"like": 1}


def test_the_midterms_in_two_overlapping_files_with_strays_give_the_clean_results(
    shared, riftwatch, tmp_path
):
    data = shared / "data/us-midterms-2010"
    events = pl.read_csv(data / "events.csv.gz", infer_schema=False)
    strays = events.tail(3).with_columns(time=pl.Series(["2011-11-01", "2009-10-05", "2010-12-20"]))
    pl.concat([events[:50_000], strays[:1]]).write_csv(tmp_path / "first.csv")
    pl.concat([strays[1:], events[30_000:]]).write_csv(tmp_path / "second.csv")

    def replay(out, *files):
        done = riftwatch("replay", *files, "--roster", data / "roster.csv", "--out", tmp_path / out)
        names = ("metrics.csv", "alerts.jsonl", "flow.csv")
        return done.output, [(tmp_path / out / name).read_bytes() for name in names]

    said, results = replay("messy", tmp_path / "first.csv", tmp_path / "second.csv")
    assert results == replay("clean", data / "events.csv.gz")[1]
    assert "20,000 x duplicate" in said
    assert "3 x the date is far from the other events" in said
    assert pl.read_csv(tmp_path / "messy/refused.csv")["place"].sort().to_list() == [2, 3, 50_002]
