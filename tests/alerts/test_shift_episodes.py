from types import SimpleNamespace

import numpy as np
import pytest

from riftwatch.detectors.alerts.base import Midnight, moment
from riftwatch.detectors.alerts.shifts import ShiftDetector
from riftwatch.engine.alerting import Alerting
from riftwatch.schemas.catalogue import polarization as metrics
from riftwatch.schemas.settings import Settings
from tests.alerts.world import at, fit, new_alerting, restored, stored, values

# Falls by 0.01 a day from day 30 to day 45.
FALL = 0.8 - np.clip(np.arange(70) - 30, 0, 15) / 100 + np.random.default_rng(0).normal(0, 2e-4, 70)


def aei(value, links=5000, component_links=1000):
    return [
        metrics.COMPONENT_LINKS.sample(component_links, "tax", "", "bridge"),
        metrics.COMPONENT_LINKS.sample(component_links, "tax", "B", "elite_cohesion"),
        metrics.TOPIC_LINKS.sample(links, "tax"),
        metrics.AEI.sample(value, "tax"),
        metrics.AEI_COMPONENT.sample((1 - value) / 2, "tax", "", "bridge"),
        metrics.AEI_COMPONENT.sample(0.6 * value, "tax", "B", "elite_cohesion"),
    ]


def modularity(value, links=5000):
    return [
        metrics.PARTY_LINKS.sample(links, "like"),
        metrics.PARTY_MODULARITY.sample(value, "like"),
    ]


def alignment(value, links=5000):
    labels = ("rail", "tax", "mass")
    return [
        metrics.ALIGNMENT_ACCOUNTS.sample(links, *labels),
        metrics.ALIGNMENT.sample(value, *labels),
    ]


def fed(measure, series, alerting=None, changed_on=None, **options):
    alerting = alerting or new_alerting()
    for day, value in enumerate(series):
        alerting.close_day(
            at(day), {"tax": fit(changed=day == changed_on)}, measure(value, **options)
        )
    return alerting


@pytest.mark.parametrize(
    ("measure", "title", "moved"),
    [
        (aei, "The AEI on tax", 2),
        (modularity, "Party modularity in the like layer", 1),
        (alignment, "Mass alignment of rail and tax", 1),
    ],
)
def test_a_shift_is_one_episode_for_all_that_moves_together(measure, title, moved):
    (alert,) = fed(measure, FALL).alerts()
    assert alert.kind == "shift"
    assert at(30) < alert.time.timestamp() <= at(37)
    assert alert.started <= alert.time <= alert.peak == alert.ended
    assert (alert.expected, alert.observed) == pytest.approx((0.8, 0.65), abs=0.002)
    assert alert.summary.startswith(f"{title} fell from 0.800 to 0.650")
    assert len(alert.movements) == moved


@pytest.mark.parametrize("measure", [aei, modularity, alignment])
def test_a_thin_window_raises_nothing_and_is_not_ready(measure):
    alerting = fed(measure, FALL, links=20)
    assert alerting.alerts() == ()
    assert list(values(alerting, "shift_ready").values()) == [0]


@pytest.mark.parametrize(("component_links", "alerts"), [(199, 0), (200, 1)])
def test_a_component_of_few_links_raises_nothing_in_a_large_topic(component_links, alerts):
    def steady_aei(value):
        others = [
            s for s in aei(value, component_links=component_links) if s.metric is not metrics.AEI
        ]
        return [*others, metrics.AEI.sample(0.8, "tax")]

    assert len(fed(steady_aei, FALL).alerts()) == alerts


@pytest.mark.parametrize("measure", [aei, alignment])
def test_new_camps_are_no_shift_and_restart_the_baseline(measure):
    alerting = fed(measure, FALL[:40], changed_on=31)
    assert alerting.alerts() == ()
    assert list(values(alerting, "shift_ready").values()) == [0]
    assert list(values(fed(measure, FALL[:46], alerting), "shift_ready").values()) == [1]


@pytest.mark.parametrize(("level", "alerts"), [(0.9, 1), (0.5, 0)])
def test_a_small_rise_of_the_aei_counts_only_where_little_room_is_left(level, alerts):
    rise = level + (0.8 - FALL) / 12  # by 0.0125 in all
    assert len(fed(aei, rise).alerts()) == alerts


@pytest.mark.parametrize(("severity", "shifts"), [("notice", 1), ("warning", 0)])
def test_only_a_warning_excuses_the_days_that_it_lasts(severity, shifts):
    detector, context = ShiftDetector(), new_alerting().context
    spike = SimpleNamespace(
        kind="mass_amplification", severity=severity, topic="tax", ended=moment(at(45))
    )
    for day, value in enumerate(FALL):
        detector.at_midnight(context, Midnight(at(day), {}, aei(value), [spike] * (day > 30)))
    assert len(detector.episodes) == shifts


def test_a_shift_survives_a_restart_that_replays_old_midnights():
    successor = restored(stored(fed(aei, FALL[:38])))
    assert values(successor, "alerts_open")["shift",] == 1
    assert fed(aei, FALL, successor).alerts() == fed(aei, FALL).alerts()


def test_another_window_restarts_the_baseline():
    changed = restored(stored(fed(aei, FALL[:30])), Alerting(Settings(window="7d")))
    assert list(values(changed, "shift_ready").values()) == [1]
    assert list(values(fed(aei, FALL[:33], changed), "shift_ready").values()) == [0]


def test_a_shift_inside_a_camp_gives_way_to_a_later_one_between_the_camps():
    def both(day):
        *others, cohesion = aei(FALL[abs(day - 8)])
        return [*others, cohesion._replace(value=FALL[day] / 2)]

    inside, between = fed(both, range(46)).alerts()
    assert (inside.camp, inside.ended is None) == ("B", False)
    assert between.summary.startswith("The AEI on tax fell")
