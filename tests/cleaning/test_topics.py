import re
import unicodedata

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from riftwatch.schemas.errors import InputError
from riftwatch.schemas.events import topic_set
from riftwatch.streams.cleaning.topics import TopicMatcher
from riftwatch.streams.cleaning.words import _ALREADY_NORMAL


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
        ("#rail", ["#rail-strike", "#rail🚆"], ["#rail_strike", "#rail2", "# rail", "#no_rail"]),
        ("#rail_strike", ["#Rail_Strike!"], ["#rail strike", "#rail-strike", "#rail_strike_2"]),
        ("#rail*", ["#rail_strike", "#railway"], ["railway"]),
        ("rail strike", ["#rail_strike", "rail #strike"], ["#railstrike"]),
        ("#선거", ["#선거 오늘"], ["#선거법"]),
        ("Q&A", ["Q&amp;A", "Q&amp;amp;A", "Q&#38;A", "Q&#x26;A"], ["Q&amp;B"]),
        ("amp", ["an amp;"], ["this &amp; that"]),
        ("région", ["r&eacute;gion", "la&nbsp;région"], ["&région2;"]),
        ("notice", ["stop&notice;"], ["&not;ice"]),
        ("کشاورزی", ["كشاورزي", "كشاورزى"], ["کشاورز"]),
        ("أزمة", ["ازمة", "ازمه", "#أزمة_السكن"], ["أزمات"]),
        ("1403", ["۱۴۰۳", "١٤٠٣"], ["۱۴۰۴"]),
        ("учёт", ["УЧЕТ", "учет"], ["учёта"]),
        ("côte", ["COTE", "CÔTE", "#cote", "#la_cote"], ["cote", "Cote", "CÔTÉ", "#la cote"]),
        ("état", ["Etat", "l'Etat"], ["etat", "ETATS", "ETAT.gov"]),
        ("cote", ["COTE"], ["CÔTE", "#côte"]),
        ("#grève", ["#greve", "#GRÈVE"], ["grève", "#greves"]),
        ("#greve", ["#grève"], ["greve"]),
        ("grève générale", ["GREVE générale", "#greve_génerale"], ["GREVE generale"]),
        ("*sähkö*", ["#tuulisahko", "SAHKON"], ["tuulisahko"]),
        ("seçim", ["SECİM", "#secim"], ["secim"]),
        ("change.org", ["on Change.org", "change.org/p/rail"], ["https://change.org/p"]),
    ],
)
def test_a_keyword_matches_by_the_stated_rule(keyword, matching, other):
    expected = ["t"] * len(matching) + [None] * len(other)
    assert topics_of({"t": [keyword]}, *matching, *other) == expected


@pytest.mark.parametrize(
    "address",
    [
        "paper.com/rail/ne...",
        "Paper.example/news?about=rail",
        "paper.no/økonomi/rail",
        "HTTPS://PAPER.NO/RAIL",
        "PAPER.COM/RAIL",
        "www.rail.no",
        "rail.org",
        "(rail.co.za)",
        "rail-users.bsky.social",
        "rail@example.it",
        "ann.rail+news@example.org",
        "ann@rail.example",
    ],
)
def test_an_address_holds_no_word_and_hides_none_beside_it(address):
    topics = {"t": ["rail", "#rail"], "u": ["bus"], "v": ["tram"]}
    assert topics_of(topics, f"bus {address} tram") == [topic_set("uv")]


@pytest.mark.parametrize(
    "text",
    [
        "Mend the rail.It is late",
        "mend the rail.it is late",
        "Mend the rail.Info follows",
        "Mend the rail.Yes/no?",
        "mend the rail.come on",
        "It is late.rail is slow",
        "Ask @ann.Rail is slow",
        "rail@ann",
        "rail.@ann.bsky.social",
        "rail...paper.com/news",
        "rail.www.paper.com",
        "rail.https://paper.com",
        "#railpic.twitter.com/a1",
        "bus/rail",
        "paper.com/news看rail",
    ],
)
def test_a_missing_space_loses_no_word(text):
    assert topics_of({"t": ["rail"]}, text) == ["t"]


def test_keywords_of_every_kind_share_one_matcher():
    topics = {"a": ["côte"], "b": ["côté", "#mer"], "c": ["cote", "mer.fr"]}
    texts = ["COTE", "côté", "côte #mer", "mer.fr", "mer"]
    assert topics_of(topics, *texts) == [topic_set("abc"), "b", topic_set("ab"), "c", None]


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
