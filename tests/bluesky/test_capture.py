import json
from collections import Counter

import polars as pl
import pytest

from riftwatch import InputError, Settings
from riftwatch.schemas.roster import Member, Roster
from riftwatch.streams.bluesky import capture
from riftwatch.streams.bluesky.capture import Captures, recognises
from riftwatch.streams.bluesky.messages import BAD_RECORD, NOT_A_MESSAGE, decode
from riftwatch.streams.cleaning.reasons import NOT_JSON
from tests.bluesky.feed import (
    LIKE,
    MP,
    ROSTER,
    TOPICS,
    Feed,
    busy_feed,
    did,
    kept,
    mentions,
    reference,
    uri,
)
from tests.bluesky.process import as_tuple
from tests.servers.jetstream import as_v2

EVERYTHING = {"topics": {}, "roster": Roster()}


def read(messages, topics=TOPICS, roster=ROSTER):
    lines = [m if isinstance(m, bytes) else json.dumps(m).encode() for m in messages]
    numbered = [(place, decode(line)) for place, line in enumerate(lines, 1) if line.strip()]
    return pl.concat(Captures(Settings(topics=topics), roster).add(lambda: numbered)())


def test_a_real_capture_with_no_topics_or_roster_gives_all_its_interactions(shared):
    lines = (shared / "data" / "formats" / "jetstream-v1.jsonl").read_bytes().splitlines()
    events = read(lines, **EVERYTHING)
    assert recognises(json.loads(lines[0]))
    assert events["problem"].null_count() == len(events)
    layers = {"like": 105, "repost": 15, "reply": 8, "follow": 6, None: 4}
    assert Counter(events["layer"]) == layers
    assert events["time"].str.starts_with("2026-07-04T14:45").all()  # createdAt is 14:38


def test_other_kinds_and_collections_are_passed_over_without_complaint(shared):
    lines = (shared / "data" / "formats" / "jetstream-v1-kinds.jsonl").read_bytes().splitlines()
    rows = read(lines, **EVERYTHING).select("place", "layer").rows()
    assert rows == [(1, "like"), (2, "reply"), (3, "repost"), (4, "follow")]


@pytest.mark.parametrize("version", [1, 2])
def test_a_busy_feed_gives_the_events_of_the_slow_reference(version, monkeypatch):
    monkeypatch.setattr(capture, "_LINES_AT_ONCE", 700)
    feed = busy_feed(5000)
    messages = feed if version == 1 else [as_v2(m, seq) for seq, m in enumerate(feed, 1)]
    assert recognises(messages[0])
    events = read(messages)
    assert Counter(map(as_tuple, events.to_dicts())) == Counter(kept(feed))
    assert set(events["layer"]) == {"like", "repost", "follow", "reply", "quote", "mention", None}


@pytest.mark.parametrize("record", [{}, {"time": 1, "source": "a"}, {"payload": {"$type": 3}}])
def test_other_formats_are_not_taken_for_a_capture(record):
    assert not recognises(record)


def test_a_post_that_replies_quotes_with_pictures_and_mentions_gives_each_once():
    feed = Feed()
    parent, quoted = feed.post("ann", "one"), feed.post("bo", "two")
    embed = {"$type": "app.bsky.embed.recordWithMedia", "record": {"record": reference(quoted)}}
    post = feed.reply("cy", "tax", parent, embed=embed, facets=mentions("di", "di"))
    assert read(feed).select("layer", "target", "post", "topic", "id").rows() == [
        ("reply", did("ann"), uri(parent), "tax", uri(post)),
        ("quote", did("bo"), uri(quoted), "tax", uri(post)),
        ("mention", did("di"), None, "tax", uri(post)),
    ]


def test_a_like_or_embed_of_something_that_is_no_post_is_no_event():
    feed = Feed()
    listing = feed.create(MP, "app.bsky.feed.generator")
    feed.like("ann", listing)
    feed.quote("ann", "tax", listing)
    feed.follow(MP, "=cmd()")
    assert read(feed).is_empty()


def test_a_repost_takes_the_topic_of_its_post_from_text_or_tags():
    feed = Feed()
    for text, tags in (("Climate now", []), ("look", ["tax"]), ("climate tax", []), ("cats", [])):
        feed.repost("bo", feed.post("ann", text, tags=tags))
    feed.repost("bo", feed.post(MP, "tax"))
    feed.repost("bo", feed.post(MP, "cats"))
    assert read(feed).select("place", "topic").rows() == [
        (2, "climate"),
        (4, "tax"),
        (6, "climate;tax"),
        (10, "tax"),
        (12, None),
    ]


def test_only_what_was_kept_is_deleted_and_only_once():
    feed = Feed()
    follow = feed.follow("ann", MP)
    for gone in (feed.follow("ann", "bo"), feed.post("ann", "tax"), follow, follow):
        feed.delete(gone)
    rows = read(feed).select("source", "id", "deleted").rows()
    assert rows == [(did("ann"), uri(follow), False), (did("ann"), uri(follow), True)]


def test_where_all_is_kept_a_deletion_reaches_a_record_in_another_capture():
    feed = Feed()
    follow = feed.follow("ann", "bo")
    assert read([feed.delete(follow)], **EVERYTHING)["id"].to_list() == [uri(follow)]


@pytest.mark.parametrize(("status", "taken_back"), [("deleted", 2), ("takendown", 0)])
def test_only_a_deleted_account_takes_its_own_events_back(status, taken_back):
    feed = Feed()
    post = feed.post("ann", "tax", facets=mentions("bo"))
    own = [uri(post), uri(feed.follow("ann", MP))]
    feed.like("bo", post)
    feed.close_account("ann", status)
    assert sorted(read(feed).filter("deleted")["id"]) == sorted(own[:taken_back])


def test_messages_that_come_again_give_nothing_even_if_a_deleted_account_has_returned():
    feed = Feed()
    feed.delete(feed.follow("ann", MP))
    feed.close_account("ann")
    feed.follow("ann", MP)
    assert read(feed + feed)["place"].to_list() == [1, 2, 4]


def test_an_edit_is_no_new_event():
    feed = Feed()
    feed.follow("ann", MP)["commit"]["operation"] = "update"
    assert read(feed).is_empty()


def test_a_bad_line_costs_itself_alone_and_is_placed():
    feed = Feed()
    good = [feed.follow("ann", MP), feed.follow("bo", MP)]
    nested = b'{"x":' + b"[" * 100_000 + b"]" * 100_000 + b"}"
    bad = {
        b'{"did": "did:pl': NOT_JSON,
        nested: NOT_JSON,
        b"[1]": NOT_A_MESSAGE,
        json.dumps(good[0] | {"time_us": 10**30}).encode(): NOT_A_MESSAGE,
        json.dumps(good[0] | {"did": "ann"}).encode(): NOT_A_MESSAGE,
        json.dumps(feed.create("cy", LIKE, subject="text")).encode(): BAD_RECORD,
        json.dumps(feed.post("cy", "bytes")).encode().replace(b"bytes", b"\xff"): BAD_RECORD,
    }
    rows = read([good[0], b" \n", *bad, good[1]]).select("place", "problem").rows()
    assert rows == [(1, None), *enumerate(bad.values(), 3), (len(bad) + 3, None)]


def test_the_time_that_the_server_witnessed_outranks_one_that_was_imported():
    frame = as_v2(Feed().follow("ann", MP), 1)
    frame["payload"]["witnessedAt"] = "2026-06-01T12:00:00.999999Z"
    assert read([frame])["time"].to_list() == ["2026-06-01T12:00:00Z"]


def test_a_roster_of_handles_is_sent_to_the_resolver():
    with pytest.raises(InputError, match="riftwatch collect resolve"):
        read(busy_feed(5), roster=Roster((Member("ann.example", "Red"),)))
