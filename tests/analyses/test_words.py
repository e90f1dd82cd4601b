from collections import Counter
from math import log2

import numpy as np
import polars as pl
import pytest
from scipy.stats import chi2_contingency

from riftwatch import measures

GROUPS = {account: account // 10 for account in range(20)}


def words_when_one_group_writes(text, authors=10, **options):
    rows = [(account, f"pensions {account} {text}") for account in range(authors)]
    rows += [(account, f"harbour ferry timetable {account}") for account in range(10, 20)]
    rows += [(account, f"harbour ferry timetable {-account}") for account in range(10, 20)]
    texts = pl.DataFrame(rows, ["account", "text"], orient="row")
    return set(measures.characteristic_words(texts, GROUPS, **options).get(0, ())) - {"pensions"}


@pytest.mark.parametrize("seed", range(3))
def test_words_and_their_pmi_equal_a_count_with_the_chi_squared_test_of_scipy(seed):
    random = np.random.default_rng(seed)
    vocabulary = [f"term{number}" for number in range(60)]
    tastes = random.dirichlet(np.ones(60), 3)
    rows = [
        (account, " ".join(random.choice(vocabulary, 25, p=tastes[account % 3])))
        for account in range(45)
    ]
    uses = Counter((account % 3, word) for account, text in rows for word in text.split())
    authors = Counter((account % 3, word) for account, text in rows for word in set(text.split()))
    total, expected = uses.total(), {}
    for (group, word), count in uses.items():
        of_group, of_word = total / 3, sum(uses[other, word] for other in range(3))
        table = [[count, of_group - count], [of_word - count, total - of_group - of_word + count]]
        pmi = log2(count / of_group / (of_word / total))
        significant = chi2_contingency(table, correction=False).pvalue < 0.01
        if pmi > 0 and significant and authors[group, word] >= 3:
            expected.setdefault(group, {})[word] = pytest.approx(pmi)

    texts = pl.DataFrame(rows, ["account", "text"], orient="row")
    result = measures.characteristic_words(texts, {account: account % 3 for account in range(45)})
    assert len(expected) == 3
    assert result == expected
    assert all(list(r.values()) == pytest.approx(sorted(r.values())[::-1]) for r in result.values())


@pytest.mark.parametrize(
    "text",
    [
        "@janedoe",
        ".@JaneDoe's",
        "thanks,@jane_doe!",
        "@ janedoe",
        "@\u200bjanedoe",
        "\uff20janedoe",
        "@jane-doe.bsky.social",
        "jane-doe.bsky.social",
        "@janedoe@mastodon.example",
        "janedoe@mail.example",
        "did:plc:janedoe",
        "u/janedoe",
        "https://social.example/janedoe?ref=doe",
        "(www.janedoe.example)",
        "@janedoe #janedoe janedoe",
        "RT @janedoe: my landlord evicted me",
        "&amp; &quot;",
    ],
)
def test_no_part_of_a_handle_a_link_or_a_quoted_repost_becomes_a_word(text):
    assert words_when_one_group_writes(f"#Glaciers {text}") == {"glaciers"}


def test_stop_words_of_the_languages_and_of_the_settings_are_left_out():
    text = "the und Gletscher Ärzte"
    assert words_when_one_group_writes(text) == {"und", "gletscher", "ärzte"}
    options = {"languages": ["de", "en"], "stop_words": ["ÄRZTE"]}
    assert words_when_one_group_writes(text, **options) == {"gletscher"}


def test_a_word_of_two_authors_is_not_characteristic():
    assert words_when_one_group_writes("glaciers " * 20, authors=2) == set()
    assert words_when_one_group_writes("glaciers " * 20, authors=3) == {"glaciers"}


@pytest.mark.parametrize("rows", [[], [(0, None), (11, "")], [(n, "ferry") for n in range(9)]])
def test_no_text_or_one_group_gives_no_words(rows):
    texts = pl.DataFrame(rows, {"account": pl.Int64, "text": pl.String}, orient="row")
    assert measures.characteristic_words(texts, GROUPS) == {}
