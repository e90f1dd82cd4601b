"""The small inputs in the reference data that once went wrong, each against its right value."""

import pytest

from riftwatch.sinks.folder import read_metrics, read_run

# For each case: the last window's events by layer, or its links by topic, and the rows refused.
CASES = {
    "wrong-year": ("window_events", {"repost": 200}, 1),
    "bare-link": ("topic_links", {"t": None}, 0),
    "hashtag-underscore": ("topic_links", {"t": 1}, 0),
    "amp-own-csv": ("topic_links", {"t": 2}, 0),
    "arabic-letter-forms": ("topic_links", {"t": 4}, 0),
    "accent-dropped": ("topic_links", {"t": 3}, 0),
    "cut-retweet-text": ("topic_links", {"tax": 2}, 0),
    "twarc-csv-cut-text": ("topic_links", {"tax": 1}, 0),
    "edited-post": ("window_events", {"mention": 1}, 0),
    "stream-delete": ("window_events", {"repost": 1}, 0),
    "lone-surrogate": ("window_events", {"repost": 3}, 0),
    "academictwitter-empty-lists": ("window_events", {"repost": 1, "reply": 1, "mention": 1}, 0),
    "r-row-names": ("window_events", {"repost": 2}, 0),
    "jetstream-array": ("window_events", {"repost": 2}, 0),
    "unknown-json-message": ("window_events", {"reply": 1}, 0),
}


@pytest.fixture
def replay(shared, riftwatch, tmp_path):
    def run(case):
        folder = shared / "data/cases" / case
        config = ["--config", folder / "s.toml"] if (folder / "s.toml").exists() else []
        files = [file for file in folder.iterdir() if file.name != "s.toml"]
        return riftwatch("replay", *files, *config, "--out", tmp_path)

    return run


@pytest.mark.parametrize("case", CASES)
def test_a_case_gives_its_right_value(replay, tmp_path, case):
    metric, expected, refused = CASES[case]
    assert replay(case).exit_code == 0
    table = read_metrics(tmp_path)
    last = table.filter(time=table["time"].max(), metric=metric)
    values = dict(last.select("layer" if metric == "window_events" else "topic", "value").rows())
    assert {name: values.get(name) for name in expected} == expected
    assert read_run(tmp_path).refused == refused


def test_posts_that_act_on_nobody_are_called_that(replay):
    result = replay("no-interactions")
    assert result.exit_code == 1
    assert "acts on another account" in result.output
