"""Innocent things that must raise nothing. In each, a campaign afterwards is still caught."""

import numpy as np
import pytest

from riftwatch.schemas.times import HOUR
from tests.alerts.world import (
    RAIL,
    REST,
    START,
    TARGETS,
    A,
    B,
    at,
    background,
    batch,
    campaign,
    during,
    fit,
    move,
    new_alerting,
    steady_fits,
    values,
    watched,
)


def assert_only_a_later_campaign_alerts(*parts, fits=steady_fits, day=13.5, reposts=3000):
    alerts = watched(*parts, campaign(day, reposts=reposts), fits=fits).alerts()
    assert [alert.time.timestamp() > at(day) for alert in alerts] == [True]


def own_daily_rhythm(day, kind):
    return 1 + 0.7 * (kind == A) * np.sin(2 * np.pi * day)


def weekends(day, kind):
    return np.where(day % 7 >= 5, (0.7, 0.4, 0.5)[kind], 1)


INNOCENT = {
    "one camp has its own daily rhythm": own_daily_rhythm,
    "the camps keep weekends differently": weekends,
    "everything grows fivefold": lambda day, kind: 5 ** (day / 14),
    "one camp slowly outgrows the other": lambda day, kind: (3 if kind == A else 2) ** (day / 14),
    "news lifts everything tenfold": during(9.6, 4, 10),
    "a debate lifts both elites and nothing else": during(9.8, 3, 6, (A, B)),
    "collection stops": during(9.4, 9, 0),
    "collection stops for two days": during(9, 48, 0),
    "the other camp goes silent": during(9.4, 8, 0, (B,)),
    "all but one camp's flow goes silent": during(9.4, 8, 0, (B, REST)),
}


@pytest.mark.parametrize("situation", INNOCENT)
def test_an_innocent_change_raises_nothing(situation):
    assert_only_a_later_campaign_alerts(background(14, lift=INNOCENT[situation]))


def test_overdispersed_counts_raise_nothing():
    assert_only_a_later_campaign_alerts(background(14, noise=0.5), reposts=6000)


def test_a_catch_up_dated_at_the_end_of_an_outage_raises_nothing():
    rows = background(14)
    missed = (rows["time"] >= at(9.3)) & (rows["time"] < at(9.7))
    rows["time"][missed] = at(9.7) + rows["time"][missed] % 600
    assert_only_a_later_campaign_alerts(rows)


@pytest.mark.parametrize("campaigns", [0, 1])
def test_a_catch_up_that_arrives_late_alerts_only_if_it_holds_a_campaign(campaigns):
    rows = np.concatenate([background(), *[campaign(9.45)] * campaigns])
    missed = (rows["time"] >= at(9.4)) & (rows["time"] < at(9.6))
    alerting = new_alerting()
    alerting.history.add(batch(rows[~missed]))
    move(alerting, START, at(9.6) + HOUR)
    alerting.history.add(batch(rows[missed]))
    move(alerting, at(9.6) + HOUR, at(12))
    assert len(alerting.alerts()) == campaigns


def test_a_refit_that_triples_the_elite_raises_nothing():
    def fits(day):
        return dict.fromkeys(["tax", "all"], fit(elite_a=TARGETS[A][: 3 if day < 10 else 10]))

    assert_only_a_later_campaign_alerts(background(14), fits=fits)


def test_new_camps_raise_nothing_and_are_watched_at_once():
    def fits(day):
        new = fit(np.arange(1, 18), np.arange(18, 21), changed=day == 12)
        return dict.fromkeys(["tax", "all"], fit() if day < 12 else new)

    assert_only_a_later_campaign_alerts(background(14), fits=fits)


def test_news_in_a_topic_that_one_camp_dominates_is_no_spike_in_all():
    lopsided = background(
        14, lift=lambda day, kind: during(9.5, 4, 10)(day, kind) * (0.1 if kind == B else 1)
    )
    assert_only_a_later_campaign_alerts(lopsided, background(14, seed=1, topic=RAIL))


def test_news_in_a_topic_with_one_camp_raises_nothing():
    assert_only_a_later_campaign_alerts(
        background(14, lift=during(9.5, 4, 8)),
        background(14, seed=1, topic=RAIL),
        fits=lambda day: {"tax": fit(camps=1), "all": fit()},
    )


def test_a_handful_of_reposts_in_thin_data_raises_nothing():
    handful = campaign(9.1, hours=0.1, reposts=15)
    assert_only_a_later_campaign_alerts(background(14, per_hour=2), handful, reposts=100)


def test_data_too_thin_to_judge_says_so():
    alerting = watched(background(per_hour=0.3), campaign(11.5))
    assert alerting.state.surges.flows.episodes == []
    assert set(values(watched(background(per_hour=0.3)), "spike_ready").values()) == {0}
