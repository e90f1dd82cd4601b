"""What X's exports do beyond plain posts: new keys, cut texts, edits and notices."""

import json
from collections import Counter

import pytest

from riftwatch import InputError, Replay, Settings
from riftwatch.streams.cleaning import reasons
from tests.readers.test_exports import TIME, TOPICS, lines, links, page, status, toot, tweet

NEW_KEYS = {
    "referenced_tweets": "referenced_posts",
    '"tweets"': '"posts"',
    "note_tweet": "note_post",
    "edit_history_tweet_ids": "edit_history_post_ids",
}
TWARC = "id,created_at,author_id,text,referenced_tweets.retweeted.id,retweeted_user_id,"
TWARC += "entities.mentions,edit_history_tweet_ids\n"


def respelled(text):
    for old, new in NEW_KEYS.items():
        text = text.replace(old, new)
    return text


def post(number, author, text="", mentions="", versions=None, **referenced):
    fields = {"id": number, "author_id": author, "edit_history_tweet_ids": versions or [number]}
    return tweet(text, mentions, **referenced) | fields


def last_window(*paths, **settings):
    """The events of each layer that a replay ends with, and the number of refused rows."""
    replay = Replay(*paths, settings=Settings(**settings))
    samples = [each for each in list(replay)[-1].samples if each.metric.name == "window_events"]
    counts = {each.labels["layer"]: each.value for each in samples if each.value}
    return counts, len(replay.refused)


@pytest.mark.parametrize("name", ["x-v2-pages.jsonl", "x-v2-flat.jsonl", "x-twarc.csv"])
@pytest.mark.parametrize("kind", ["retweeted", "reposted"])
def test_real_posts_give_the_same_events_in_either_spelling(shared, write, load, name, kind):
    path, topics = shared / "data" / "formats" / name, {"brexit": ("#brexit",)}
    renamed = write(respelled(path.read_text("utf-8")).replace("retweeted", kind), name)
    events = load(renamed, topics=topics).events
    assert Counter(events["layer"])["repost"] == 67
    assert events.equals(load(path, topics=topics).events)


def test_the_sdks_long_text_and_nulls_are_read(write, load):
    note = {"text": "on tax", "entities": {"mentions": [{"id": "4"}]}}
    blanks = {"referenced_tweets": None, "entities": {"mentions": None}, "geo": None}
    record = {"data": [tweet("on") | blanks | {"note_tweet": note}], "includes": {"users": None}}
    events = load(write(respelled(lines(record))), topics=TOPICS).events
    assert events.select("target", "topic").rows() == [("4", "tax")]


@pytest.mark.parametrize(
    "content",
    [
        lines(*[tweet("RT @Bo: tax", "2")] * 3, *[tweet("hello")] * 5),
        lines(tweet("RT @Bo: tax", "2", unheard_of="20")),
        lines(status(text="RT @Bo: tax")),
        lines(toot(content="<p>RT @Bo: tax</p>")),
        TWARC + f"1,{TIME},1,RT @Bo: tax,,,,\n",
    ],
    ids=range(5),
)
def test_an_export_full_of_unmarked_reposts_stops_the_run(write, load, content):
    with pytest.raises(InputError, match=r"events\.csv: .*`RT @`.*referenced_posts"):
        load(write(content))


def test_twarcs_csv_without_its_column_of_reposts_is_told_so(write, load):
    with pytest.raises(InputError, match=r"twarc's CSV, which needs `referenced_tweets\.retweeted"):
        load(write(f"id,created_at,author_id,text\n1,{TIME},1,RT @Bo: tax\n"))


def test_a_rare_repost_typed_by_hand_is_a_mention_and_many_are_refused(write, load):
    typed, marked = tweet("RT @Bo: tax", "2"), tweet("RT @Bo: tax", retweeted="20")
    assert links(load(write(lines(typed, *[tweet()] * 20))).events) == [("1", "mention", "bo")]
    events, refused = load(write(lines(marked, typed, typed, typed)))
    assert links(events) == [("1", "repost", "bo")]
    assert refused.rows() == [(line, reasons.UNMARKED_REPOST) for line in (2, 3, 4)]


@pytest.mark.parametrize("step", [1, -1])
def test_a_cut_repost_takes_its_text_and_author_from_any_file(write, load_all, step):
    reposts = lines(
        post("1", "1", "RT @Bo: Order a tax…", retweeted="90"),
        post("2", "1", "RT @Bo: All about…", retweeted="91"),
        post("3", "1", "look", quoted="92"),
    )
    table = TWARC + f"4,{TIME},1,RT @Bo: All about…,92,,,\n90,{TIME},2,Order a taxi,,,,\n"
    included = {"tweets": [{"id": "92", "author_id": "3", "text": "All about tax"}]}
    originals = lines({"data": [post("91", "2", "All about tax")], "includes": included})
    paths = [write(text, f"{at}.txt") for at, text in enumerate((reposts, table, originals))]
    events = load_all(paths[::step], topics=TOPICS).sort("id")
    assert events.select("target", "layer", "topic").rows() == [
        ("2", "repost", None),
        ("2", "repost", "tax"),
        ("3", "quote", None),
        ("3", "repost", "tax"),
    ]


@pytest.mark.parametrize("step", [1, -1])
def test_the_whole_text_and_the_author_may_come_from_different_files(write, load_all, step):
    included = {"tweets": [{"id": "90", "text": "It is all about tax"}]}
    acts = post("1", "1", "look", quoted="90"), post("2", "1", "RT @Bo: It is…", retweeted="90")
    parts = (
        lines(*acts),
        lines({"data": [post("3", "1")], "includes": included}),
        lines(post("90", "2", "It is")),
    )
    paths = [write(text, f"{at}.txt") for at, text in enumerate(parts)]
    events = load_all(paths[::step], topics=TOPICS).select("target", "layer", "topic")
    assert events.rows() == [("2", "quote", None), ("2", "repost", "tax")]


@pytest.mark.parametrize(
    ("record", "topic"),
    [
        (tweet("RT @Bo: a tax…", retweeted="9"), None),
        (tweet("RT @Bo: a tax …", retweeted="9"), "tax"),
        (tweet("RT @Bo: tax… and mo…", retweeted="9"), "tax"),
        (tweet("RT @Bo: ilmastonmuu…", retweeted="9"), "climate"),
        (tweet("RT @Bo: 消費税の話…", retweeted="9"), "tax"),
        (tweet("RT @Bo: यह सेना…", retweeted="9"), None),
        (tweet("RT @Bo: a tax,…", retweeted="9"), "tax"),
        (tweet("@Bo not another tax…", "2"), "tax"),
        (status(text="a tax… https://t.co/x", truncated=True, quoted_status=status()), None),
    ],
    ids=range(9),
)
def test_a_cut_last_word_matches_only_what_it_surely_holds(write, load, record, topic):
    topics = {"tax": ("tax", "税"), "climate": ("ilmasto*",), "russia today": ("rt",)}
    topics["army"] = ("सेना",)  # It ends in a vowel sign, and starts the word सेनानी.
    assert load(write(lines(record)), topics=topics).events["topic"].to_list() == [topic]


@pytest.mark.parametrize("spell", [str, respelled])
def test_the_versions_of_a_post_count_once_and_their_reposts_name_one_post(write, load_all, spell):
    first = lines(post("1", "1", "hi @Bo", "2"), post("5", "3", "RT @Ann: hi", retweeted="2"))
    table = TWARC + f'2,{TIME},1,hello @Bo,,,"[""@Bo""]","[""1"", ""2""]"\n6,{TIME},4,hi,1,1,,\n'
    paths = [write(spell(first), "first.jsonl"), write(spell(table), "second.csv")]
    assert last_window(*paths) == ({"mention": 1, "repost": 2}, 0)
    assert load_all(paths).filter(layer="repost")["post"].to_list() == ["1", "1"]


def test_v1_edits_count_once_and_deleting_the_last_version_deletes_the_post(write):
    reply = {"in_reply_to_status_id_str": "9", "in_reply_to_user_id_str": "2"}
    edited = status("101", edit_history={"edit_tweet_ids": ["100", "101"]}, **reply)
    posts = lines(status("100", **reply), edited, status("102", **reply))
    assert last_window(write(posts)) == ({"reply": 2}, 0)
    notice = {"delete": {"status": {"id_str": "101", "user_id_str": "1"}}}
    assert last_window(write(posts + lines(notice))) == ({"reply": 1}, 0)


def test_a_v1_streams_deletion_takes_effect_and_no_notice_is_refused(write):
    reposts = [status(n, n, retweeted_status=status("20", "9")) for n in "123"]
    gone = {"status": {"id_str": "1", "user_id_str": "1"}, "timestamp_ms": "1717178460000"}
    notices = [{key: {"code": 1}} for key in ("warning", "disconnect", "scrub_geo", "limit")]
    unliked = {"delete": {"favorite": {"tweet_id_str": "2", "user_id_str": "2"}}}
    stream = lines(*notices * 30, {"delete": gone}, *reposts, unliked)
    assert last_window(write(stream)) == ({"repost": 2}, 0)


def test_a_v2_compliance_stream_in_its_own_file_deletes_a_repost(write):
    reposts = page(*(post(n, n, "RT @Bo: x", retweeted="20") for n in "134"))
    change = {"tweet": {"id": "1", "author_id": "1"}, "event_at": TIME}
    other = {"tweet": {"id": "3", "author_id": "3"}, "event_at": TIME}
    notices = [{"user_protect": {"user": {"id": "3"}}}, {"delete": change}, {"withheld": other}]
    stream = lines(*({"data": notice} for notice in notices), {"errors": [{"title": "closed"}]})
    paths = write(stream, "notices.jsonl"), write(lines(reposts), "posts.jsonl")
    assert last_window(*paths) == ({"repost": 2}, 0)


def test_half_an_emoji_and_an_empty_object_for_a_list_cost_nothing(write, load):
    first = tweet("tax \ud83d…", "2") | {"referenced_tweets": {}}
    second = tweet(replied_to="9") | {"in_reply_to_user_id": "3", "entities": {"mentions": {}}}
    events, refused = load(write(json.dumps([first, second])), topics=TOPICS)
    assert events.select("layer", "topic").rows() == [("mention", "tax"), ("reply", None)]
    assert refused.is_empty()


def test_posts_that_act_on_nobody_stop_the_run_unless_another_file_has_events(write):
    quiet = write(lines(page(tweet("one"), tweet("two"))), "quiet.jsonl")
    with pytest.raises(InputError, match="2 posts were read, and none acts on another account"):
        last_window(quiet)
    assert last_window(write(lines(tweet("@Bo", "2"))), quiet) == ({"mention": 1}, 0)


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("zeeschuimer-x-2023.ndjson", {"reply": 22, "quote": 12}),
        ("zeeschuimer-x-2026.ndjson", {"quote": 2}),
    ],
)
def test_real_zeeschuimer_captures_name_every_target(shared, load, name, counts):
    events, refused = load(shared / "data" / "formats" / "tools" / name)
    assert Counter(layer for layer in events["layer"] if layer != "mention") == counts
    assert refused.is_empty()


def test_a_zeeschuimer_repost_takes_its_topic_from_the_originals_long_text(write, load):
    note = {"note_tweet_results": {"result": {"text": "all about tax"}}}
    author = {"user_results": {"result": {"rest_id": "2", "core": {"screen_name": "Bo"}}}}
    original = {"rest_id": "20", "core": author, "note_tweet": note, "legacy": {"full_text": "all"}}
    legacy = {"created_at": TIME, "user_id_str": "1", "full_text": "RT @Bo: all"}
    legacy["retweeted_status_result"] = {"result": {"tweet": original}}
    item = {"source_platform": "twitter.com", "data": {"rest_id": "100", "legacy": legacy}}
    events = load(write(lines(item)), topics=TOPICS).events
    assert events.select("source", "target", "topic", "post").rows() == [("1", "2", "tax", "20")]


CASES = {
    "cut-retweet-text": {"repost": 3},
    "twarc-csv-cut-text": {"repost": 1},
    "edited-post": {"mention": 1},
    "stream-delete": {"repost": 1},
    "lone-surrogate": {"repost": 3},
    "academictwitter-empty-lists": {"repost": 1, "reply": 1, "mention": 1},
    "r-row-names": {"repost": 2},
    "jetstream-array": {"repost": 2},
    "unknown-json-message": {"reply": 1},
}


@pytest.mark.parametrize("case", CASES)
def test_the_reference_cases_give_their_events(shared, case):
    files = (shared / "data" / "cases" / case).iterdir()
    assert last_window(*(file for file in files if file.suffix != ".toml")) == (CASES[case], 0)


@pytest.mark.parametrize(
    ("case", "topics"),
    [("cut-retweet-text", [None, "tax", "tax"]), ("twarc-csv-cut-text", ["tax"])],
)
def test_the_reference_cases_of_cut_text_give_their_topics(shared, load_all, case, topics):
    paths = list((shared / "data" / "cases" / case).glob("e.*"))
    assert load_all(paths, topics=TOPICS)["topic"].to_list() == topics


@pytest.mark.parametrize(
    ("text", "topic"),
    [
        ("RT @ann: the tax…", None),
        ("RT @ann: the tax …", "tax"),
        ("RT @ann: tax… and mo…", "tax"),
        ("RT @ann: ilmastonmuu…", "climate"),
        ("not another tax…", "tax"),
    ],
)
def test_a_cut_repost_in_a_users_table_matches_as_in_an_export(write, load, text, topic):
    topics = {"tax": ("tax",), "climate": ("ilmasto*",), "russia today": ("rt",)}
    table = write(f"time,source,target,layer,text\n{TIME},bo,ann,repost,{text}\n")
    assert load(table, topics=topics).events["topic"].to_list() == [topic]


@pytest.mark.parametrize("block_bytes", [50, 2**20])
def test_a_cut_repost_finds_its_original_in_any_batch_of_the_file(write, load, block_bytes):
    records = [
        post("10", "1", "a long text on tax"),
        post("11", "3", "RT @ann: a long…", retweeted="10"),
        post("12", "3", "RT @bo: another…", retweeted="20"),
        post("13", "3", "RT @cy: a third…", retweeted="30"),
        post("20", "2", "another text on tax"),
    ]
    events = load(write(lines(*records)), block_bytes=block_bytes, topics=TOPICS).events
    assert events.select("target", "topic").rows() == [("1", "tax"), ("2", "tax"), ("cy", None)]
