import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from riftwatch.schemas.errors import InputError
from riftwatch.schemas.roster import Member, Roster
from riftwatch.schemas.settings.tables import InputSettings
from riftwatch.streams.cleaning import reasons

X_FORMS = ("x-v2-pages.jsonl", "x-v2-flat.jsonl", "x-twarc.csv")
TIME = "2024-05-31T18:00:00.000Z"
HANDLES = {"1": "Ann", "2": "Bo", "3": "Cy", "4": "Di"}
TOPICS = {"tax": ("tax",)}


@pytest.fixture
def formats(shared):
    return shared / "data" / "formats"


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def links(events):
    return events.select("source", "layer", "target").rows()


def roster(**parties):
    return Roster(tuple(Member(name.lstrip("_"), party) for name, party in parties.items()))


def tweet(text="", mentions="", **referenced):
    return {
        "id": "100",
        "created_at": TIME,
        "author_id": "1",
        "text": text,
        "entities": {"mentions": [{"username": HANDLES[number]} for number in mentions]},
        "referenced_tweets": [{"type": kind, "id": post} for kind, post in referenced.items()],
    }


def page(*tweets):
    originals = [{"id": f"{n}0", "author_id": n, "text": "long &amp; about tax"} for n in "23"]
    users = [{"id": number, "username": handle} for number, handle in HANDLES.items()]
    return {"data": list(tweets), "includes": {"tweets": originals, "users": users}}


def status(number="100", author="1", **more):
    return {
        "id_str": number,
        "created_at": "Fri May 31 18:00:00 +0000 2024",
        "user": {"id_str": author},
        "text": "",
    } | more


def account(number, acct):
    return {"id": number, "acct": acct, "url": "https://home.example/@someone"}


def toot(author=None, **more):
    return {"id": "100", "created_at": TIME, "account": author or account("1", "Ann")} | more


def test_the_three_forms_of_the_same_x_posts_give_the_same_events(formats, load):
    options = {"inputs": InputSettings(accounts="handle"), "topics": {"brexit": ("#brexit",)}}
    pages, flat, table = (load(formats / name, **options) for name in X_FORMS)
    counts = Counter(pages.events["layer"])
    assert (counts["repost"], counts["reply"], counts["quote"]) == (67, 10, 11)
    assert pages.events["topic"].count() > 67
    for other in (flat, table):
        assert other.events.drop("place").equals(pages.events.drop("place"))
        assert other.refused.is_empty()


def test_by_id_the_three_forms_differ_only_in_naming_mentions_that_have_no_id(formats, load):
    pages, flat, table = (links(load(formats / name).events) for name in X_FORMS)
    assert flat == pages
    renamed = {
        (ours, theirs)
        for a, b in zip(pages, table, strict=True)
        for ours, theirs in zip(a, b, strict=True)
    }
    assert len(renamed) == len(dict(renamed)) == len({theirs for _, theirs in renamed})
    assert [a for a in pages if a[1] != "mention"] == [b for b in table if b[1] != "mention"]


@pytest.mark.parametrize(
    ("name", "counts", "refusals"),
    [
        ("x-v2-stream-cut.jsonl", {"quote": 1, "reply": 3}, [(8, reasons.NOT_JSON)]),
        ("x-v2-reply-and-quote.jsonl", {"quote": 1, "reply": 1}, []),
        ("x-v1.jsonl", {"repost": 31, "reply": 8, "quote": 3}, []),
        ("mastodon-timeline.json", {"reply": 8}, []),
        ("mastodon-reblogs.jsonl", {"repost": 2, "quote": 2, "reply": 1}, []),
    ],
)
def test_real_exports_are_recognised(formats, load, name, counts, refusals):
    events, refused = load(formats / name)
    assert Counter(layer for layer in events["layer"] if layer != "mention") == counts
    assert refused.rows() == refusals


def test_a_repost_gives_no_mention_and_takes_its_topic_from_the_whole_original(write, load):
    path = write(lines(page(tweet("RT @Bo: long @Cy…", "23", retweeted="20"))))
    events = load(path, topics=TOPICS).events
    assert events.drop("election", "deleted").rows() == [
        (1, 1717178400, "1", "2", "repost", "tax", "100", "20")
    ]


def test_a_reply_that_quotes_gives_both_and_only_the_mentions_that_were_typed(write, load):
    post = tweet("@Bo @Cy ask @Di, @Di", "2344", replied_to="20", quoted="30")
    assert links(load(write(lines(page(post)))).events) == [
        ("1", "reply", "2"),
        ("1", "quote", "3"),
        ("1", "mention", "4"),
    ]


def test_a_deleted_target_costs_that_event_alone(write, load):
    reply = tweet(replied_to="99", quoted="98") | {"in_reply_to_user_id": "3"}
    posts = page(reply, tweet("RT @Bo: gone", retweeted="97"), {"id": "5", "text": "no author"})
    events, refused = load(write(lines({"meta": {"result_count": 0}}, posts)))
    assert links(events) == [("1", "reply", "3"), ("1", "repost", "2")]
    assert refused.rows() == [(2, reasons.TARGET_GONE), (2, reasons.NOT_A_POST)]


def test_a_roster_may_name_accounts_by_id_or_by_handle(write, load):
    path = write(lines(page(tweet("@Bo @Cy", "23"))))
    by_handle = InputSettings(accounts="handle")
    listed = roster(ann="A", _2="B")
    assert links(load(path, listed).events) == [("ann", "mention", "2"), ("ann", "mention", "3")]
    assert load(path, listed, inputs=by_handle).events["target"].to_list() == ["2", "cy"]


def test_one_account_under_two_parties_by_id_and_by_handle_is_an_error(write, load):
    with pytest.raises(InputError, match="'1' and 'ann' are one account"):
        load(write(lines(page(tweet()))), roster(ann="A", _1="B"))


def test_a_handle_seen_late_in_a_v1_file_names_the_id_seen_before(write, load):
    repost = status(retweeted_status=status("20", "2", extended_tweet={"full_text": "tax"}))
    mention = status(
        "101", "3", entities={"user_mentions": [{"id_str": "1", "screen_name": "Ann"}]}
    )
    path = write(lines(repost, {"limit": {"track": 5}}, {"statuses": [mention]}))
    events, refused = load(path, roster(ann="A"), block_bytes=50, topics=TOPICS)
    assert links(events) == [("ann", "repost", "2"), ("3", "mention", "ann")]
    assert (events["topic"].to_list(), len(refused)) == (["tax", None], 0)


def test_mastodon_handles_gain_their_server_and_html_is_read_as_text(write, load):
    bo, cy = account("2", "bo@far.example"), account(3, "cy")
    content = '<p><a href="x">@<span>bo</span></a> see</p><p>#<span>tax</span> @cy</p>'
    reply = toot(in_reply_to_id=20, in_reply_to_account_id="2", mentions=[bo, cy], content=content)
    path = write(json.dumps([reply, toot(reblog=toot(bo)), toot(quote={"state": "deleted"})]))
    events, refused = load(path, roster(cy="A"), topics={"tax": ("#tax",)})
    assert links(events) == [
        ("ann@home.example", "reply", "bo@far.example"),
        ("ann@home.example", "mention", "cy"),
        ("ann@home.example", "repost", "bo@far.example"),
    ]
    assert events["topic"].to_list() == ["tax", "tax", None]
    assert refused.rows() == [(1, reasons.TARGET_GONE)]


def test_one_mastodon_status_has_one_id_on_every_server(write, load):
    boost = toot(reblog=toot(account("2", "bo")), uri="https://home.example/statuses/1")
    events = load(write(lines(boost, boost | {"id": "555"}))).events
    assert events["id"].to_list() == [boost["uri"]] * 2


def test_twarcs_csv_is_read_and_its_rounded_ids_are_refused(write, load):
    header = "id,created_at,author_id,author.username,text,source,"
    header += "referenced_tweets.retweeted.id,retweeted_user_id\n"
    rows = f"100,{TIME},1,Ann,new\\ntax,app,20,2\n101,{TIME},9.06E+17,Bo,,app,20,2\n"
    events, refused = load(write(header + rows), topics=TOPICS)
    assert (links(events), events["topic"].item()) == ([("1", "repost", "2")], "tax")
    assert refused.rows() == [(3, reasons.ROUNDED_ID)]


def spots(value):
    """Every container and key inside a JSON value."""
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    return [spot for key in keys for spot in [(value, key), *spots(value[key])]]


SOUND = [
    page(tweet("@Bo", "23", replied_to="20", quoted="30")),
    status(retweeted_status=status("20", "2")),
    toot(reblog=toot(account("2", "bo")), mentions=[account("3", "cy")]),
]


@given(st.sampled_from(SOUND), st.sampled_from([None, "", 7, 1.5, True, [], {}, [{}]]), st.data())
def test_a_post_with_any_part_spoilt_costs_its_neighbours_nothing(write, load, sound, junk, data):
    spoilt = json.loads(json.dumps(sound))
    container, key = spots(spoilt)[data.draw(st.integers(0, len(spots(spoilt)) - 1))]
    container[key] = junk
    events, refused = load(write(lines(sound, spoilt, sound)))
    first, last = (events.filter(place=place).drop("place") for place in (1, 3))
    assert len(first) > 0
    assert first.equals(last)
    assert set(refused["place"]) <= {2}


def test_a_jetstream_capture_is_recognised_and_its_cut_off_line_reported(write, load):
    subject = {"uri": "at://did:plc:bo/app.bsky.feed.post/1", "cid": "x"}
    commit = {"operation": "create", "collection": "app.bsky.feed.repost", "rkey": "2"}
    message = {"did": "did:plc:ann", "time_us": 1717178400_000000, "kind": "commit"}
    capture = lines(message | {"commit": commit | {"record": {"subject": subject}}})
    events, refused = load(write(capture + "\n" + capture[:40]))
    assert links(events) == [("did:plc:ann", "repost", "did:plc:bo")]
    assert refused.rows() == [(3, reasons.NOT_JSON)]
