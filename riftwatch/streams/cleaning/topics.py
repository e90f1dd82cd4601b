"""Topics from keywords, phrases and hashtags.

Texts and keywords are reduced to words with one space between them, so that a word boundary is
a space and one pass of Aho-Corasick finds every keyword of a kind. A `*` at an end lifts that
boundary. A keyword with accents is a regular expression, since a text may have dropped them.
"""

from collections.abc import Mapping, Sequence

import polars as pl

from riftwatch.schemas.errors import InputError
from riftwatch.schemas.events import TOPIC_SEPARATOR
from riftwatch.streams.cleaning import words
from riftwatch.streams.cleaning.columns import as_text, no_text

_TEXT = pl.col("text")
_PROSE = words.without_addresses(_TEXT)
# How a text is read for each kind of keyword. An address is a keyword such as `change.org`.
_READINGS = {
    "plain": words.words(_PROSE),
    "accented": words.words_with_capitals(_PROSE),
    "hashtag": words.whole_hashtags(_PROSE),
    "address": words.words(words.without_links(_TEXT)),
}
_UNACCENTED = words.unaccented(_TEXT)
# A clue is a keyword's longest word without accents. Only a text that holds one is read in full.
_COLUMNS = ("kind", "pattern", "clue", "topic")


class TopicMatcher:
    def __init__(self, topics: Mapping[str, Sequence[str]]) -> None:
        rows = [row for topic, keywords in topics.items() for row in _rows(topic, keywords)]
        self._keywords = pl.DataFrame(rows, dict.fromkeys(_COLUMNS, pl.String), orient="row")
        self._kinds = self._keywords.partition_by("kind", as_dict=True)

    def topics_of(self, texts: pl.Series) -> pl.Series:
        """The `topic_set` that each text matches; null where it matches none.

        >>> matcher = TopicMatcher({"tax": ["tax"], "climate": ["ilmasto*"]})
        >>> matcher.topics_of(pl.Series(["Taxi!", "#Tax", "ilmastonmuutos"])).to_list()
        [None, 'tax', 'climate']
        """
        topics = no_text(len(texts)).alias("topic")
        if not self._kinds or texts.null_count() == len(texts):
            return topics
        distinct = as_text(texts).unique()  # Reposts have their original's text.
        table = words.normal(words.reposted(distinct)).to_frame("text").with_row_index("row")
        table = _with_clue(table.with_columns(unaccented=_UNACCENTED), self._keywords)
        if table.is_empty():
            return topics
        matched = (
            pl.concat(_matches(table, kind, each) for (kind,), each in self._kinds.items())
            .unique()
            .sort("row", "topic")
            .group_by("row", maintain_order=True)
            .agg("topic")
        )
        found = matched.select(
            pl.col("topic").list.join(TOPIC_SEPARATOR), text=distinct[matched["row"]]
        )
        return (
            as_text(texts)
            .to_frame("text")
            .join(found, "text", "left", maintain_order="left")["topic"]
        )


def _with_clue(table: pl.DataFrame, keywords: pl.DataFrame) -> pl.DataFrame:
    return table.filter(pl.col("unaccented").str.contains_any(keywords["clue"].to_list()))


def _matches(table: pl.DataFrame, kind: str, keywords: pl.DataFrame) -> pl.DataFrame:
    """The `row` and `topic` of each match of one kind of keyword."""
    table = _with_clue(table, keywords).with_columns(text=_READINGS[kind])
    if kind != "accented":
        return _found(table, "text", keywords, "pattern").select("row", "topic")
    # In this order each expression is compiled once.
    candidates = _found(table, "unaccented", keywords, "clue").sort("pattern")
    return candidates.filter(_TEXT.str.contains(pl.col("pattern"))).select("row", "topic")


def _found(table: pl.DataFrame, column: str, keywords: pl.DataFrame, key: str) -> pl.DataFrame:
    """Join each text to the keywords whose `key` occurs in its `column`."""
    found = pl.col(column).str.extract_many(keywords[key].unique().to_list(), overlapping=True)
    return table.select("row", "text", found.alias(key)).explode(key).join(keywords, on=key)


def _rows(topic: str, keywords: Sequence[str]) -> list[tuple[str, str, str, str]]:
    table = words.normal(pl.Series("text", keywords, pl.String)).to_frame()
    linkless = words.without_links(_TEXT)
    read = table.select(
        _TEXT.str.strip_chars(),
        spaced=words.words(linkless),
        tagged=words.whole_hashtags(linkless),
        is_address=linkless != _PROSE,
    )
    rows = []
    for keyword, spaced, tagged, is_address in read.iter_rows():
        if not spaced.strip() or "*" in keyword.strip("*") or "@" in keyword:
            raise InputError(
                f"`topics.{topic}`: {keyword!r} is not a keyword: "
                "write a word, phrase or hashtag, with * only at its ends"
            )
        kind = "address" if is_address else "hashtag" if "#" in keyword else "plain"
        pattern = tagged if kind == "hashtag" else spaced
        pattern = pattern.lstrip() if keyword.startswith("*") else pattern
        pattern = pattern.rstrip() if keyword.endswith("*") else pattern
        bare = "".join(words.UNACCENTED.get(letter, letter) for letter in pattern)
        if kind == "plain" and bare != pattern:
            kind, pattern = "accented", "".join(map(_letter_expression, pattern))
        rows.append((kind, pattern, max(bare.split(), key=len), topic))
    return rows


def _letter_expression(letter: str) -> str:
    """A capital may stand for its accented forms. No sign in a word needs escaping."""
    if base := words.UNACCENTED.get(letter):
        return f"(?:{letter}|{base}{words.CAPITAL})"
    return f"{letter}{words.CAPITAL}?" if "a" <= letter <= "z" else letter
