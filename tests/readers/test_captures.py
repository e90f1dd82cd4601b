import json

import polars as pl
import pytest

from riftwatch.schemas.limits import MAX_RECORD_OBJECTS
from riftwatch.streams.bluesky import capture
from riftwatch.streams.cleaning import reasons
from tests.bluesky.feed import ROSTER, TOPICS, Feed, busy_feed
from tests.readers.test_exports import lines

FEED = busy_feed(1500)
SPLITS = {
    "by time": [FEED[:500], FEED[500:1000], FEED[1000:]],
    "with overlaps": [FEED[:600], FEED[400:1100], FEED[1000:]],
    "by collection": [
        [message for message in FEED if ("feed.post'" in str(message.get("commit"))) == is_post]
        for is_post in (True, False)
    ],
}


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("split", SPLITS)
def test_a_split_capture_gives_the_events_of_the_whole(write, load_all, monkeypatch, split, step):
    monkeypatch.setattr(capture, "_LINES_AT_ONCE", 200)
    paths = [write(lines(*part), f"{at}.jsonl") for at, part in enumerate(SPLITS[split])]
    whole = load_all([write(lines(*FEED), "whole.jsonl")], ROSTER, topics=TOPICS)
    events = load_all(paths[::step], ROSTER, topics=TOPICS)
    assert whole.filter(layer="repost")["topic"].count() > 0
    assert whole["deleted"].any()
    expected, found = (each.drop("place", "file").sort(pl.all()) for each in (whole, events))
    assert found.equals(expected)
    for name, line, source in events.select("file", "place", "source").rows():
        assert SPLITS[split][int(name[0])][line - 1]["did"] == source


def test_a_capture_may_be_an_indented_array_with_half_an_emoji(write, load_all):
    spoilt = json.dumps(FEED, indent=1).replace('"text": "', '"text": "\\ud83d ')
    array, plain = (
        load_all([write(text, "capture.json")], ROSTER, topics=TOPICS).drop("place")
        for text in (spoilt, lines(*FEED))
    )
    assert array.equals(plain)


def test_joined_captures_lose_no_message_to_a_byte_order_mark(write, load_all):
    joined, plain = (
        load_all([write(mark + mark.join(map(lines, FEED)), "joined.jsonl")], ROSTER, topics=TOPICS)
        for mark in ("\ufeff", "")
    )
    assert joined.equals(plain)


def test_a_message_of_countless_objects_costs_only_itself(write, load):
    feed = Feed()
    feed.post("ann", "tax", facets=[{}] * MAX_RECORD_OBJECTS)
    feed.follow("ann", "bo")
    events, refused = load(write(lines(*feed)))
    assert (len(events), refused.rows()) == (1, [(1, reasons.TOO_LARGE)])


def test_a_time_in_the_wrong_unit_costs_only_its_message(write, load, monkeypatch):
    monkeypatch.setattr(capture, "_LINES_AT_ONCE", 2)
    feed = Feed()
    for name in ("bo", "cy", "di", "ed", "flo", "gil"):
        feed.follow("ann", name)
    feed[0]["time_us"] //= 1000
    events, refused = load(write(lines(*feed)))
    assert (events["place"].to_list(), refused["place"].to_list()) == ([2, 3, 4, 5, 6], [1])
