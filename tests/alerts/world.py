"""Small streams of reposts with known labels, for driving the detectors without fitting camps."""

from types import SimpleNamespace

import numpy as np

from riftwatch.engine.alerting import Alerting
from riftwatch.engine.fits import TopicFits
from riftwatch.engine.state import State
from riftwatch.schemas.batch import EVENT, NO_TOPIC, Batch
from riftwatch.schemas.roster import Member, Roster
from riftwatch.schemas.settings import Settings
from riftwatch.schemas.times import DAY, HOUR
from tests.stored import read_state

START = 20_003 * DAY  # a Monday
TOPICS = ("tax", "rail")
TAX, RAIL = range(2)
A, B, REST = range(3)
TARGETS = (np.arange(1, 11), np.arange(11, 21), np.arange(1000, 3000))
MASS = TARGETS[REST]
ROSTER = Roster(
    tuple(Member(f"member_{n}", "Green" if n < 9 else "Teal") for n in (1, 2, 3, 9, 11, 12))
)
LISTED = np.array([1, 2, 3, 9, 11, 12], np.uint64)


def at(day):
    return START + round(day * DAY)


def rows_of(times, sources, targets, topic):
    rows = np.zeros(len(times), EVENT)
    rows["time"], rows["source"], rows["target"], rows["topic"] = times, sources, targets, topic
    rows["post"] = rows["target"] + 10**6
    return rows


def background(days=12, per_hour=200, lift=None, noise=0.1, seed=0, topic=TAX):
    """`lift(day, kind)` multiplies the reposts of elite A, of elite B and of everyone else."""
    rng = np.random.default_rng(seed)
    day = np.arange(days * 96) / 96
    parts = []
    for kind, share in enumerate((0.42, 0.28, 0.3)):
        rate = per_hour / 4 * share * (1 - 0.7 * np.cos(2 * np.pi * day - 0.8))
        rate *= rng.lognormal(0, noise, len(day)) * (lift(day, kind) if lift else 1)
        starts = START + 900 * np.repeat(np.arange(len(day)), rng.poisson(rate))
        size = len(starts)
        times = starts + rng.integers(900, size=size)
        parts.append(rows_of(times, rng.choice(MASS, size), rng.choice(TARGETS[kind], size), topic))
    return np.concatenate(parts)


def during(first, hours, factor, kinds=(A, B, REST)):
    def lift(day, kind):
        return np.where((day >= first) & (day < first + hours / 24) & (kind in kinds), factor, 1)

    return lift


def campaign(day=9.5, hours=3, reposts=900, sources=None, target=1, topic=TAX):
    """By default a swarm of new accounts."""
    times = at(day) + np.arange(reposts) * round(hours * HOUR) // reposts
    sources = 10**9 + times * 7 + np.arange(reposts) if sources is None else sources
    return rows_of(times, np.resize(sources, reposts), target, topic)


def fit(elite_a=TARGETS[A], elite_b=TARGETS[B], camps=2, changed=False):
    accounts = np.concatenate(TARGETS).astype(np.uint64)
    return SimpleNamespace(
        accounts=accounts,
        camp=(np.isin(accounts, elite_b) * (camps - 1)).astype(np.int8),
        elite=np.isin(accounts, [*elite_a, *elite_b]),
        camps=camps,
        camps_changed=changed,
    )


def steady_fits(day):
    return {"tax": fit(), "all": fit()}


def batch(rows):
    names = {10**6 + int(account): f"post_of_{account}" for account in LISTED}
    return Batch(rows, ("repost",), TOPICS, names)


def new_alerting(archive=True):
    alerting = Alerting(Settings(), archive=archive)
    alerting.set_roster(ROSTER, LISTED)
    return alerting


def stored(alerting, with_reposts=False):
    history = alerting.history if with_reposts else None
    return State(LISTED[:0], TopicFits(), alerting.state, history=history).to_bytes()


def restored(state, alerting=None):
    alerting, state = alerting or new_alerting(), read_state(state)
    alerting.take_over(state.alerts, state.history, state.replies)
    return alerting


def move(alerting, since, until, fits=steady_fits):
    """What the Monitor does when its clock goes from `since` to `until`."""
    for midnight in range((since // DAY + 1) * DAY, until + 1, DAY):
        alerting.close_day(midnight, fits((midnight - START) // DAY), [])
    alerting.advance(until)


def watched(*parts, fits=steady_fits, until=None):
    rows = np.concatenate(parts)
    alerting = new_alerting()
    alerting.history.add(batch(rows))
    move(alerting, START, until or (int(rows["time"].max()) // DAY + 1) * DAY, fits)
    return alerting


def streamed(alerting, rows, cuts, fits=steady_fits):
    """Feed the rows between each two cuts and move the clock there, yielding after each."""
    rows = rows[np.argsort(rows["time"], kind="stable")]
    places = np.searchsorted(rows["time"], cuts)
    for index in range(1, len(cuts)):
        alerting.history.add(batch(rows[places[index - 1] : places[index]][::-1]))
        move(alerting, int(cuts[index - 1]), int(cuts[index]), fits)
        yield int(cuts[index])


def values(alerting, metric):
    return {
        each.label_values: each.value for each in alerting.samples() if each.metric.name == metric
    }


def untagged(rows, share=1.0):
    rows = rows.copy()
    rows["topic"][np.random.default_rng(0).random(len(rows)) < share] = NO_TOPIC
    return rows
