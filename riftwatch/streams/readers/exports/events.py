"""From the posts of an export to events, a batch of columns at a time."""

from collections.abc import Iterable, Iterator

import polars as pl

from riftwatch.schemas.errors import InputError
from riftwatch.schemas.events import PLACE, PROBLEM
from riftwatch.streams.cleaning import reasons
from riftwatch.streams.cleaning.words import REST_OF_WORD
from riftwatch.streams.readers.exports.directory import Directory
from riftwatch.streams.readers.exports.originals import AUTHOR, WHOLE_TEXT, Originals
from riftwatch.streams.readers.exports.platforms import DISPLAY_NAME, Platform
from riftwatch.streams.readers.exports.posts import (
    DELETION,
    PASSED_ON,
    POST,
    SHOWN_SCHEMA,
    STARTS_AS_REPOST,
    Posts,
)

FIELDS_ADVICE = (
    "export them again with `referenced_posts` or `referenced_tweets` (X API v2), "
    "`retweeted_status` (v1.1), `reblog` (Mastodon), or the columns that name whose post was "
    "reposted or answered (a table)"
)

_LEADING_HANDLES = r"^\s*(?:@[\w.@-]+\s+)*"
_CUT_WORD = r"(\S)…((?: https?://\S+)?\s*)$"
_EVENT_COLUMNS = (PLACE, "time", "source", "target", "layer", "id", "post", "text", PROBLEM)
# People do type "RT @" by hand, but not in this share of an export's posts.
_FULL_SHARE, _FULL_COUNT = 0.1, 3

_KIND, _LAYER, _TEXT = pl.col("kind"), pl.col("layer"), pl.col("text")
_IS_POST = _KIND.eq_missing(POST)
_IS_UNMARKED = _IS_POST & _TEXT.str.contains(STARTS_AS_REPOST) & ~pl.col("is_repost")


class Export:
    """One file. It is scanned when this is made, and `frames` is for after all have been.

    Its batches come from `with_reposts`.
    """

    def __init__(
        self,
        batches: Iterable[Posts],
        platform: Platform,
        directory: Directory,
        originals: Originals,
    ) -> None:
        self._platform, self._directory, self._originals = platform, directory, originals
        self._first_time: str | None = None
        self._unanswered: list[tuple[str, pl.Series]] = []  # queries, each with its posts
        self._half_named: list[pl.DataFrame] = []
        self.posts = reposts = unmarked = 0
        for batch in batches:
            rows = batch.rows
            self._learn(rows, batch)
            posts = rows.filter(_IS_POST)
            self._first_time = self._first_time or next(iter(posts["time"].head(1)), None)
            self.posts += len(posts)
            reposts += int(posts["is_repost"].sum())
            unmarked += posts.select(_IS_UNMARKED.sum()).item() if platform.is_like_x else 0
        self._has_lost_marks = unmarked >= max(
            _FULL_SHARE * self.posts, min(_FULL_COUNT, self.posts), 1
        )
        if self._has_lost_marks and not reposts:
            raise InputError(
                f"{unmarked:,} of {self.posts:,} posts start with `RT @`, but none is marked as "
                f"a repost, so every repost would be lost: {FIELDS_ADVICE}"
            )

    def _learn(self, rows: pl.DataFrame, batch: Posts) -> None:
        posts, originals = rows.filter(_IS_POST), batch.originals
        # Strangers may share a display name, so only an author's own is tied to an id.
        is_display_name = pl.col("handle").str.starts_with(DISPLAY_NAME).fill_null(False)
        named = posts, originals, batch.acts.filter(~is_display_name)
        accounts = pl.concat(each.select("account", "handle") for each in named)
        self._directory.learn(accounts, batch.local_handles)
        if self._platform.is_like_x:  # Elsewhere, as on Telegram, a repost can be answered.
            posts = posts.filter(~pl.col("is_repost"))
        posts = posts.with_columns(text=pl.when(~pl.col("may_be_cut")).then(_TEXT)).select(
            *SHOWN_SCHEMA
        )
        self._originals.learn(pl.concat([posts, originals]), batch.versions)

    def frames(self, batches: Iterable[Posts]) -> Iterator[pl.DataFrame]:
        """The events of the batches that were scanned."""
        time = self._first_time
        for batch in batches:
            rows = batch.rows
            if self._has_lost_marks:
                rows = rows.with_columns(
                    pl.when(_IS_UNMARKED).then(pl.lit(new)).otherwise(name).alias(name)
                    for name, new in (("kind", None), (PROBLEM, reasons.UNMARKED_REPOST))
                )
            # Older streams do not date a deletion, so it takes the time of the post before it.
            latest = (
                pl.when(_IS_POST).then("time").forward_fill().fill_null(pl.lit(time, pl.String))
            )
            rows = rows.with_columns(latest=latest).with_columns(pl.coalesce("time", "latest"))
            time = rows["latest"][-1] if len(rows) else time
            yield self._events(rows, batch.acts)

    @property
    def lacks_context(self) -> bool:
        """Whether the frames have missed something that a later file could tell."""
        return bool(self._unanswered or self._half_named)

    def is_outdated(self) -> bool:
        """Whether a later file has told it."""
        renamed = (self._directory.names(old)["name"] != old["name"] for old in self._half_named)
        answers = (self._originals.answers(*each).drop("post") for each in self._unanswered)
        return any(each.any() for each in renamed) or any(
            column.count() for each in answers for column in each
        )

    def _events(self, rows: pl.DataFrame, acts: pl.DataFrame) -> pl.DataFrame:
        """A repost's mentions and quotes belong to its original, and so give no event."""
        of_act = rows.select("is_repost", is_post=_IS_POST)[acts["row"]]
        acts = acts.filter(of_act["is_post"] & (~of_act["is_repost"] | (acts["layer"] == "repost")))
        is_deletion = _KIND.eq_missing(DELETION)
        rows = rows.filter(
            pl.col("row").is_in(acts["row"].implode()) | is_deletion | pl.col(PROBLEM).is_not_null()
        )
        rows = self._with_whole_texts(rows).with_columns(source=self._names(rows))
        acts = self._with_authors(acts)
        acts = self._typed_mentions(acts.with_columns(target=self._names(acts)), rows)
        events = rows.drop("account", "handle").join(
            acts, on="row", how="left", maintain_order="left_right"
        )
        is_gone = _IS_POST & pl.col("target").is_null()
        events = events.with_columns(
            pl.coalesce(PROBLEM, pl.when(is_gone).then(pl.lit(reasons.TARGET_GONE))),
            **{
                name: self._platform.prefixed(self._originals.first_versions(events[name]))
                for name in ("id", "post")
            },
            deleted=is_deletion,
        )
        optional = [name for name in PASSED_ON if name in events]
        return events.select(*_EVENT_COLUMNS, *optional, *["deleted"] * events["deleted"].any())

    def _names(self, accounts: pl.DataFrame) -> pl.Series:
        named = self._directory.names(accounts.select("account", "handle"))
        if named["may_change"].any():
            self._half_named.append(named.filter("may_change").unique())
            # Joining them each time that they double keeps both time and memory in proportion.
            if sum(map(len, self._half_named)) > 2 * len(self._half_named[0]):
                self._half_named = [pl.concat(self._half_named).unique()]
        return named["name"]

    def _ask(self, query: str, posts: pl.Series) -> pl.DataFrame:
        answers = self._originals.answers(query, posts)
        unanswered = answers.filter(pl.all_horizontal(pl.exclude("post").is_null()))["post"]
        if unanswered.count():
            self._unanswered.append((query, unanswered.drop_nulls().unique()))
        return answers

    def _with_whole_texts(self, rows: pl.DataFrame) -> pl.DataFrame:
        if not len(at := rows["may_be_cut"].arg_true()):
            return rows
        cut = rows.select("text", asked=pl.when("is_repost").then("reposted").otherwise("id"))[at]
        uncopied = cut["text"].str.replace(STARTS_AS_REPOST, "")
        as_far_as_known = uncopied.str.replace(_CUT_WORD, "${1}" + REST_OF_WORD + "${2}")
        whole = self._ask(WHOLE_TEXT, cut["asked"])["whole_text"].fill_null(as_far_as_known)
        return rows.with_columns(rows["text"].scatter(at, whole))

    def _with_authors(self, acts: pl.DataFrame) -> pl.DataFrame:
        asked = acts["post"].set(acts["account"].is_not_null(), None)
        if not asked.count():
            return acts
        found = self._ask(AUTHOR, asked)
        return acts.with_columns(
            pl.col("account").fill_null(found["author"]),
            handle=found["author_handle"].fill_null(acts["handle"]),
        )

    def _typed_mentions(self, acts: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
        """Keep each mention once, and none that the platform has put into a reply."""
        is_mention, target = _LAYER == "mention", pl.col("target")
        if not acts.select(is_mention.any()).item():
            return acts
        replies = acts.filter(_LAYER == "reply").unique("row").select("row", answered="target")
        thread = _TEXT.str.extract(_LEADING_HANDLES, 0).str.to_lowercase()
        replies = replies.join(rows.select("row", "text"), on="row").select(
            "row", "answered", thread=thread.str.replace_all(r"[@\s]+", " ")
        )
        acts = acts.join(replies, on="row", how="left", maintain_order="left")
        is_implied = target.eq_missing(pl.col("answered"))
        if self._platform.is_like_x:
            word = " " + pl.col("handle").str.extract("^[^@]*", 0) + " "
            is_implied |= pl.col("thread").str.contains(word, literal=True).fill_null(False)
        acts = acts.filter(~is_mention | (target.is_not_null() & ~is_implied))
        return acts.filter(acts.select("row", "layer", "target").hash_rows().is_first_distinct())


def with_reposts(batch: Posts) -> Posts:
    """Give the rows their numbers, whether each is a repost, and of which post."""
    reposts = batch.acts.filter(_LAYER == "repost").unique("row", keep="first")
    reposts = reposts.select("row", reposted="post", is_repost=pl.col("row").is_not_null())
    rows = batch.rows.with_row_index("row").join(reposts, "row", "left", maintain_order="left")
    return batch._replace(rows=rows.with_columns(pl.col("is_repost").fill_null(False)))
