"""A post enters every topic that it matches, once `all`, and does not align its topics."""

import numpy as np
import polars as pl
import pytest

from riftwatch import AnalysisSettings, Monitor, Replay, Settings
from riftwatch.schemas.times import DAY
from riftwatch.streams.simulator import Campaign
from tests.kafka.events import NOON, small_election

QUICK = Settings(analyses=AnalysisSettings(enabled=False))
ACCOUNTS, HUBS = 3000, 100


def reposts(camps, topic, size, random):
    """Accounts repost hubs, nineteen times in twenty in their own camp."""
    sources = random.integers(ACCOUNTS, size=size)
    sides = camps[sources] ^ (random.random(size) < 0.05)
    hubs = [random.choice(np.flatnonzero(camps[:HUBS] == side), size) for side in (0, 1)]
    ends = {"source": sources, "target": np.where(sides, hubs[1], hubs[0])}
    return pl.DataFrame(ends | {"time": NOON, "layer": "repost", "topic": topic})


def measured(*parts):
    *_, last = Replay(pl.concat(parts), settings=QUICK)
    return last


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("shared_follow", [0, 2], ids=["one topic's camps", "camps of their own"])
def test_shared_posts_do_not_align_two_independent_topics(seed, shared_follow):
    random = np.random.default_rng(seed)
    camps = random.integers(2, size=(3, ACCOUNTS))
    own = [reposts(camps[0], "tax", 7000, random), reposts(camps[1], "rail", 7000, random)]
    shared = reposts(camps[shared_follow], "tax;rail", 3000, random)
    apart, together = measured(*own), measured(*own, shared)
    assert together.value("topic_links", topic="rail") > 1.3 * apart.value(
        "topic_links", topic="rail"
    )
    assert together.value("window_events") == 17_000
    assert apart.value("alignment", tier="mass") < 0.01
    for tier in ("elite", "mass"):
        alignment = pytest.approx(apart.value("alignment", tier=tier), abs=0.02)
        assert together.value("alignment", tier=tier) == alignment


def test_a_topic_inside_another_is_compared_with_the_rest_but_not_with_that_one():
    random = np.random.default_rng(0)
    camps = random.integers(2, size=ACCOUNTS)
    last = measured(
        *(reposts(camps, topic, 9000, random) for topic in ("tax", "tax;carbon", "sea"))
    )
    pairs = {each.label_values[:2]: each.value for each in last.select("alignment", tier="mass")}
    assert pairs.keys() == {("carbon", "sea"), ("sea", "tax")}
    assert min(pairs.values()) > 0.6
    assert {each.labels["topic"] for each in last.select("camps")} == {
        "all",
        "carbon",
        "sea",
        "tax",
    }


def test_a_keyword_inside_a_longer_one_hides_neither():
    rows = {"time": NOON, "source": ["a", "b"], "target": "c", "layer": "repost"}
    settings = Settings(topics={"tax": ("tax",), "carbon": ("carbon tax",)})
    *_, last = Replay(pl.DataFrame(rows | {"text": ["a carbon tax", "a tax"]}), settings=settings)
    links = {each.labels["topic"]: each.value for each in last.select("topic_links")}
    assert links == {"all": 2, "tax": 2, "carbon": 1}


@pytest.fixture(scope="module")
def campaign():
    swarm = Campaign("swarm", "tax", "B", day=10.5, hours=3, factor=8)
    _, events = small_election(12, campaigns=(swarm,), reposts_per_hour=100)
    return events.filter(topic="tax").with_columns(id=pl.int_range(pl.len()))


def test_a_campaign_on_posts_of_two_topics_is_one_alert(campaign):
    *_, last = Replay(campaign.with_columns(topic=pl.lit("tax;rail")), settings=QUICK)
    assert [alert.kind for alert in last.alerts] == ["mass_amplification"]


def test_copies_from_a_second_search_give_the_flow_of_one_event_in_both_topics(campaign):
    def flow(*topics):
        monitor = Monitor(QUICK, archive=True)
        for topic in topics:
            monitor.add_frame(campaign.with_columns(topic=pl.lit(topic)))
        monitor.advance((campaign["time"].max() // DAY + 1) * DAY)
        return monitor.flow()

    together = flow("tax;rail")
    assert together.group_by("topic").agg(pl.sum("observed"))["observed"].n_unique() == 1
    assert flow("tax", "rail", "rail;tax").equals(together)


def test_overlap_with_a_third_topic_leaves_a_pairs_alignment_as_it_is():
    random = np.random.default_rng(0)
    camps = random.integers(2, size=ACCOUNTS)
    tax, rail = reposts(camps, "tax", 2500, random), reposts(camps, "rail", 8000, random)
    tagged = tax[:1500].with_columns(topic=pl.lit("tax;budget"))
    pair = {"topic": "rail", "other_topic": "tax", "tier": "mass"}
    alone = measured(tax, rail).value("alignment", **pair)
    assert measured(tagged, tax[1500:], rail).value("alignment", **pair) == alone > 0.5


def test_the_fits_do_not_grow_with_the_square_of_overlapping_topics():
    random, monitor = np.random.default_rng(0), Monitor(QUICK)
    sets = [";".join(["election", *(f"t{n}" for n in random.choice(20, 2))]) for _ in range(4000)]
    monitor.add_frame(reposts(random.integers(2, size=ACCOUNTS), sets, 4000, random))
    monitor.advance(NOON + 1)
    assert len(monitor.view().links.spans) <= 1 + 21 * 6
