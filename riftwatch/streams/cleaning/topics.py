"""Topics from keywords, phrases and hashtags.

Texts and keywords are reduced to words with one space between them, so that a word boundary is
a space and one pass of Aho-Corasick finds every keyword. A `*` at an end lifts that boundary.
"""

from collections.abc import Mapping, Sequence

import polars as pl

from riftwatch.schemas.errors import InputError
from riftwatch.schemas.events import TOPIC_SEPARATOR
from riftwatch.streams.cleaning.columns import as_text, no_text

# These unify spellings that lower case leaves apart: German, Turkish and Greek capitals, soft
# hyphens and joiners, and the optional vowels and stretching of Arabic.
_FOLDS = (
    {"ß": "ss", "i\u0307": "i", "\u0131": "i"}
    | dict(zip("ςάέήίόύώΐΰ", "σαεηιουωϊϋ", strict=True))
    | dict.fromkeys("\u00ad\u200c\u200d\u2060\ufe0f\u0640", "")
    | dict.fromkeys(map(chr, range(0x064B, 0x0653)), "")
)
# Normalising is slow, and never changes a text of only these: the common Latin, Greek, Cyrillic
# and Han letters, dashes, quotation marks and emoji.
_ALREADY_NORMAL = (
    "\x00-\x7f\xc0-\u0131\u0141-\u0148\u014a-\u017e\u0388-\u03ce\u0400-\u045f\u4e00-\u9fff"
    "\u2012-\u2015\u2018-\u2022\u2600-\u27bf\ufe0f\U0001f300-\U0001faff"
)
_LINK_OR_HANDLE = r"https?://[!-~]+|@[a-z0-9_]+(?:[.@-][a-z0-9_]+)*"
# Each of these is a word by itself: #, emoji, and the signs of scripts that run words together.
_LONE_SIGN = (
    r"[#\p{So}\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
)
_IN_WORD = r"\p{L}\p{M}\p{N}\p{So}#"
_GAP = rf"[^{_IN_WORD}]{{2,}}|[^{_IN_WORD} ]"


class TopicMatcher:
    def __init__(self, topics: Mapping[str, Sequence[str]]) -> None:
        owners: list[tuple[str, str]] = []
        for topic, keywords in topics.items():
            spaced = _words(_fold(pl.Series(keywords, dtype=pl.String)))
            for keyword, words in zip(keywords, spaced, strict=True):
                owners.append((_pattern(topic, keyword.strip(), words), topic))
        self._patterns = list(dict(owners))
        self._clues = list({max(pattern.split(), key=len) for pattern in self._patterns})
        schema = {"pattern": pl.String, "topic": pl.String}
        self._owners = pl.DataFrame(owners, schema, orient="row")

    def topics_of(self, texts: pl.Series) -> pl.Series:
        """The `topic_set` that each text matches; null where it matches none.

        >>> matcher = TopicMatcher({"tax": ["tax"], "climate": ["ilmasto*"]})
        >>> matcher.topics_of(pl.Series(["Taxi!", "#Tax", "ilmastonmuutos"])).to_list()
        [None, 'tax', 'climate']
        """
        topics = no_text(len(texts)).alias("topic")
        if not self._patterns or texts.null_count() == len(texts):
            return topics
        folded = _fold(as_text(texts))
        rows = folded.str.contains_any(self._clues).arg_true()
        if rows.is_empty():
            return topics
        found = _words(folded.gather(rows)).str.extract_many(self._patterns, overlapping=True)
        matched = (
            pl.DataFrame({"row": rows, "pattern": found})
            .explode("pattern")
            .join(self._owners, on="pattern")
            .unique(("row", "topic"))
            .sort("row", "topic")
            .group_by("row", maintain_order=True)
            .agg("topic")
        )
        return topics.scatter(matched["row"], matched["topic"].list.join(TOPIC_SEPARATOR))


def _fold(texts: pl.Series) -> pl.Series:
    unusual = texts.str.contains(f"[^{_ALREADY_NORMAL}]").arg_true()
    if len(unusual):
        texts = texts.clone().scatter(unusual, texts.gather(unusual).str.normalize("NFKC"))
    return texts.str.to_lowercase().str.replace_many(_FOLDS)


def _words(folded: pl.Series) -> pl.Series:
    text = pl.first().str.replace_all(_LINK_OR_HANDLE, " ").str.replace_all(_LONE_SIGN, " ${0} ")
    return folded.to_frame().select(pl.format(" {} ", text).str.replace_all(_GAP, " ")).to_series()


def _pattern(topic: str, keyword: str, words: str) -> str:
    if not words.strip(" #") or "*" in keyword.strip("*") or "@" in keyword:
        raise InputError(
            f"`topics.{topic}`: {keyword!r} is not a keyword: "
            "write a word, phrase or hashtag, with * only at its ends"
        )
    words = words.lstrip() if keyword.startswith("*") else words
    return words.rstrip() if keyword.endswith("*") else words
