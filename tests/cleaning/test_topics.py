import re
import unicodedata

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from riftwatch.schemas.errors import InputError
from riftwatch.schemas.events import topic_set
from riftwatch.streams.cleaning.topics import _ALREADY_NORMAL, TopicMatcher


def topics_of(topics, *texts):
    return TopicMatcher(topics).topics_of(pl.Series(texts, dtype=pl.String)).to_list()


@pytest.mark.parametrize(
    ("keyword", "matching", "other"),
    [
        ("tax", ["TAX", "a tax.", "#Tax", "tax-free", "tax's", "tax🔥"], ["taxi", "syntax"]),
        ("tax", ["no_tax"], ["@tax", "@no_tax.bsky.social", "https://example.org/tax"]),
        ("#tax", ["#TAX!", "#a#tax"], ["tax", "#taxes"]),
        ("carbon tax", ["Carbon\n tax", "carbon-tax"], ["carbontax", "carbon and tax"]),
        ("ilmasto*", ["Ilmastonmuutos", "#ilmastovaalit"], ["työilmasto"]),
        ("*steuer", ["Erbschaftsteuer"], ["Steuerrad"]),
        ("*steuer*", ["Erbschaftsteuerreform", "Steu\u00ader"], ["teuer"]),
        ("Straße", ["STRASSE"], ["Straßen"]),
        ("väki", ["VA\u0308KI"], ["vaki", "äväki"]),
        ("tax", ["\uff34\uff21\uff38", "\U0001d42d\U0001d41a\U0001d431"], ["tàx"]),
        ("κλίμα", ["ΚΛΙΜΑ"], ["κλίμακα"]),
        ("iklim", ["İKLİM"], ["iklimi"]),
        ("выборы", ["ВЫБОРЫ!"], ["перевыборы"]),
        ("气候", ["应对气候变化"], ["气体"]),
        ("AI", ["AI政策"], ["AID政策"]),
        ("선거", ["대통령선거는"], ["선물"]),
        ("เลือกตั้ง", ["การเลือกตั้งทั่วไป"], ["เลือก"]),
        ("चुनाव", ["आम चुनाव।"], ["चुनावी"]),
        ("مناخ", ["مُناخ"], ["مناخي"]),
        ("🌍", ["go🌍go"], ["🌎"]),
    ],
)
def test_a_keyword_matches_by_the_stated_rule(keyword, matching, other):
    expected = ["t"] * len(matching) + [None] * len(other)
    assert topics_of({"t": [keyword]}, *matching, *other) == expected


def test_a_text_has_every_topic_that_it_matches_and_each_once():
    topics = {"climate": ["carbon tax", "heat", "both"], "tax": ["tax", "both"], "empty": []}
    texts = ["carbon tax", "heat heat", "tax", "both", None, ""]
    both = topic_set(["tax", "climate"])
    assert topics_of(topics, *texts) == [both, "climate", "tax", both, None, None]


@pytest.mark.parametrize("keyword", ["", "*", "#", "a*b", "@someone", "?"])
def test_a_keyword_that_could_never_match_names_its_topic(keyword):
    with pytest.raises(InputError, match=r"topics\.climate"):
        TopicMatcher({"climate": [keyword]})


words = st.text("ab", min_size=1, max_size=3)
stars = st.sampled_from(["", "*"])
keywords = st.tuples(stars, words, stars).map("".join)


@given(
    st.dictionaries(st.sampled_from("xyz"), st.lists(keywords, max_size=2)),
    st.lists(st.text("abAB ,.", max_size=12), max_size=8),
)
def test_topics_equal_those_of_a_plain_search_word_by_word(topics, texts):
    def plainly(text):
        found = {
            topic
            for topic, keywords in topics.items()
            for keyword in keywords
            for word in re.findall(r"\w+", text.lower())
            if re.fullmatch(keyword.replace("*", ".*"), word)
        }
        return topic_set(found) or None

    assert topics_of(topics, *texts) == [plainly(text) for text in texts]


def test_the_letters_that_skip_normalising_are_normal_already():
    everything = "".join(map(chr, range(0x20000)))
    skipped = "".join(re.findall(f"[{_ALREADY_NORMAL}]", everything))
    assert len(skipped) > 20_000
    assert unicodedata.is_normalized("NFKC", skipped)
    assert not any(map(unicodedata.combining, skipped))
