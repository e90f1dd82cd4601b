"""A simulated election as twarc saves a search of X's API v2: a page a line, newest first.

The fields, and the share of the bytes that each part of a page takes, follow twarc's own sample.
"""

from pathlib import Path

import numpy as np
import polars as pl

from riftwatch import Scenario, simulate

POSTS_A_PAGE = 100
_KINDS = {"repost": "retweeted", "reply": "replied_to", "mention": None}
_VOCABULARY = (
    "the a to of and in is for that on this with we you not are it be they will vote election "
    "people government today party plan country never again really why debate tonight minister "
    "says new must leader campaign poll promise years money public right"
)
# These are slow to decode or to search. Each has the share of texts that hold it.
_SIGNS = {"&amp;": 0.08, "isn\u2019t": 0.3, "\U0001f525": 0.2, "élection": 0.05}
_DELETED_ONE_IN = 50  # A page lacks the original if it has been deleted.
_ACCOUNT = (
    '{{"name":"Someone Real","verified":false,"description":"{}","protected":false,"id":"{}",'
    '"username":"{}","profile_image_url":"https://example.org/profile_images/1/normal.jpg",'
    '"url":"","created_at":"2015-01-01T00:00:00.000Z","location":"Somewhere","public_metrics":'
    '{{"followers_count":713,"following_count":402,"tweet_count":9120,"listed_count":7}},'
    '"pinned_tweet_id":"1436173678386720903"}}'
)
_POST = (
    '{{"author_id":"{}","text":"{}","entities":{{"hashtags":[{{"start":68,"end":80,'
    '"tag":"Election"}}]{}}},{}"reply_settings":"everyone","conversation_id":"{}",'
    '"possibly_sensitive":false,"source":"Twitter for iPhone","public_metrics":'
    '{{"retweet_count":7,"reply_count":0,"like_count":0,"quote_count":0}},"lang":"en",'
    '"edit_history_tweet_ids":["{}"],"id":"{}","created_at":"{}"}}'
)
_PAGE = (
    '{{"data":[{}],"includes":{{"users":[{}],"tweets":[{}]}},"meta":{{"result_count":{},'
    '"next_token":"b26v19c3"}},"__twarc":{{"url":"https://example.org/search","version":"2.14.0"}}}}'
)


def write_export(scenario: Scenario, folder: Path) -> None:
    """Write export.jsonl, roster.csv and riftwatch.toml, whose keywords find the topics."""
    election, random = simulate(scenario), np.random.default_rng(scenario.seed)
    sentences = pl.Series(_sentence(random) for _ in range(5000))
    events = election.events.filter(pl.col("layer").is_in(_KINDS)).reverse()
    with (folder / "export.jsonl").open("wb") as file:
        for some in events.iter_slices(500 * POSTS_A_PAGE):
            _pages(some, sentences).write_csv(file, include_header=False, quote_style="never")
    members = [(member.account, member.party) for member in election.roster.members]
    pl.DataFrame(members, ["account", "party"], orient="row").write_csv(folder / "roster.csv")
    keywords = (f'{t.name} = ["{t.name}*", "#{t.name[:4]}2025"]' for t in scenario.topics)
    (folder / "riftwatch.toml").write_text(
        "\n".join(['roster = "roster.csv"', "[topics]", *keywords]), encoding="utf-8"
    )


def _sentence(random: np.random.Generator) -> str:
    signs = [sign for sign, share in _SIGNS.items() if random.random() < share]
    return " ".join([*signs, *random.choice(_VOCABULARY.split(), random.integers(8, 45))])


def _pages(events: pl.DataFrame, sentences: pl.Series) -> pl.DataFrame:
    def number(name: str | pl.Expr) -> pl.Expr:
        return (pl.format("{}", name).hash() // 20 + 10**18).cast(pl.String)

    def sentence(name: str) -> pl.Expr:
        return pl.lit(sentences).gather(pl.col(name).hash() % len(sentences))

    def words(name: str) -> pl.Expr:
        topic = pl.col("topic").fill_null("")
        link = pl.format("https://example.org/{}", number(name).str.tail(10))
        return pl.format("{} {} #Election {}", sentence(name), topic, link)

    def post(author: str, text: pl.Expr, name: str, *extras: pl.Expr) -> pl.Expr:
        time = pl.col("time").dt.strftime("%Y-%m-%dT%H:%M:%S.000Z")
        return pl.format(_POST, number(author), text, *extras, *[number(name)] * 3, time)

    def account(name: str) -> pl.Expr:
        return pl.format(_ACCOUNT, sentence(name).str.head(160), number(name), name)

    kind = pl.col("layer").replace_strict(_KINDS)
    text = (
        pl.when(kind == "retweeted")
        .then(pl.format("RT @{}: {}…", "target", words("post").str.head(120)))
        .when(kind == "replied_to")
        .then(pl.format("@{} {}", "target", words("id")))
        .otherwise(pl.format("{} @{}", words("id"), "target"))
    )
    mention = pl.format(
        ',"mentions":[{{"start":3,"end":16,"username":"{}","id":"{}"}}]', "target", number("target")
    )
    link = pl.format('"referenced_tweets":[{{"type":"{}","id":"{}"}}],', kind, number("post"))
    parts = events.with_columns(
        # The simulator's numbers of posts come round again, and a real post has one text.
        post=pl.format("{}/{}", "post", pl.col("topic").fill_null(""))
    ).select(
        page=pl.int_range(pl.len()) // POSTS_A_PAGE,
        data=post("source", text, "id", mention, link.fill_null("")),
        users=pl.concat_list(account("source"), account("target")),
        tweets=pl.when(pl.col("post").hash(1) % _DELETED_ONE_IN > 0).then(
            post("target", words("post"), "post", pl.lit(""), pl.lit(""))
        ),
        post="post",
    )
    pages = parts.group_by("page", maintain_order=True).agg(
        pl.col("data").str.join(","),
        pl.col("users").explode().unique(maintain_order=True).str.join(","),
        pl.col("tweets").filter(pl.col("post").is_first_distinct()).str.join(","),
        pl.len(),
    )
    return pages.select(pl.format(_PAGE, "data", "users", "tweets", "len"))
