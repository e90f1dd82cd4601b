import json

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from riftwatch import Settings
from riftwatch.streams.bluesky.capture import Captures
from riftwatch.streams.bluesky.messages import decode
from tests.bluesky.feed import MP, ROSTER, TOPICS, Feed, mentions


def facet(start, end, kind="link"):
    feature = {"$type": f"app.bsky.richtext.facet#{kind}", "uri": "https://news.example/1"}
    return {"index": {"byteStart": start, "byteEnd": end}, "features": [feature]}


def over(part, text, kind="link"):
    start = text.encode().index(part.encode())
    return facet(start, start + len(part.encode()), kind)


def topics(text, facets):
    """The topic of a post's mention, and of a repost of it."""
    feed = Feed()
    feed.repost(MP, feed.post("ann", text, facets=[*facets, *mentions(MP)]))
    lines = [decode(json.dumps(message).encode()) for message in feed]
    events = pl.concat(Captures(Settings(topics=TOPICS), ROSTER).add(lambda: enumerate(lines, 1))())
    assert events["layer"].to_list() == ["mention", "repost"]
    return events["topic"].to_list()


@pytest.mark.parametrize(
    ("text", "links", "topic"),
    [
        ("Read news.example/climate/ne...", ["news.example/climate/ne..."], None),
        ("Ääni 🗳️🗳️ tax climate.example", ["climate.example"], "tax"),
        ("記事climate.exampleです", ["climate.example"], None),
        ("[tax] and [climate]", ["[climate]", "[tax]"], None),
        ("one [two] tax three climate", ["[two]", "one [two] tax"], "climate"),
        ("ta[link]x", ["[link]"], None),
    ],
)
def test_a_link_gives_no_topic_to_its_post_or_to_a_repost(text, links, topic):
    assert topics(text, [over(link, text) for link in links]) == [topic, topic]


def test_a_hashtags_facet_is_not_cut():
    assert topics("#tax", [over("#tax", "#tax", "tag")]) == ["tax", "tax"]


@pytest.mark.parametrize(
    "index",
    [(-4, 7), (7, 0), (0, 10**30), (1, 7), (0, 4), ("0", 7), (None, None), (0.5, 7), ([], {})],
    ids=str,
)
def test_wrong_offsets_cut_nothing(index):
    assert topics("é tax!", [facet(*index)]) == ["tax", "tax"]


@pytest.mark.parametrize("index", [None, [0, 3], {"byteStart": 0}])
def test_a_facet_without_offsets_cuts_nothing(index):
    assert topics("tax", [facet(0, 3) | {"index": index}]) == ["tax", "tax"]


def test_offsets_in_characters_do_not_make_a_keyword_of_half_a_word():
    text = "éé taxi x.example"
    assert topics(text, [facet(text.index("x.example"), len(text) + 2)]) == [None, None]


@given(st.text("aж税🗳 .", max_size=12), st.lists(st.tuples(*[st.integers(-2, 40)] * 2)))
def test_any_offsets_leave_a_part_of_the_text(text, ranges):
    post = Feed().post("ann", text, facets=[facet(*each) for each in ranges])
    left, characters = decode(json.dumps(post).encode()).content.text, iter(text)
    assert all(character in characters for character in left.replace(" ", ""))
