"""What the warnings catch, how soon, and how often they are wrong, through the real Monitor.

    python -m benchmarks.alerts [COMPARISON...]

Each comparison returns its figures, and under "met" whether they reach the target, if it has one.
"""

import json
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import alerts_peers
from benchmarks.alerts_trials import (
    FIRST_SEED,
    Figures,
    Marks,
    Trial,
    judged_scenario,
    mark,
    most_false_alerts,
    plant,
    real_stream,
    run,
    total,
)
from benchmarks.real_streams import SHARED
from benchmarks.timing import on_all_cores
from riftwatch.schemas.alerts import SHIFT
from riftwatch.schemas.times import DAY, HOUR
from riftwatch.streams.simulator import Election, Scenario, simulate

STEPS = ("swarm", "repeaters")  # these multiply the flow from their first minute to their last


def _run(scenario: Scenario) -> Trial:
    election = simulate(scenario)
    return run(pl.concat(election.days()), election.roster)


@cache
def _trials(*scenarios: Scenario) -> list[tuple[Election, Trial]]:
    trials = on_all_cores(_run, [(scenario,) for scenario in scenarios])
    return list(zip(map(simulate, scenarios), trials, strict=True))


def _marks(scenarios: list[Scenario]) -> Marks:
    return total(mark(trial, election.campaigns) for election, trial in _trials(*scenarios))


def _scenarios(offset: int, runs: int, kinds: Sequence[str], viral_share: float) -> list[Scenario]:
    seeds = range(FIRST_SEED + offset, FIRST_SEED + offset + runs)
    return [replace(judged_scenario(seed, kinds), viral_share=viral_share) for seed in seeds]


def _stepped(runs: int) -> list[Scenario]:
    return _scenarios(0, runs, STEPS, viral_share=0)


def _judged(marks: Marks) -> Figures:
    figures = marks.figures()
    return figures | {
        **{kind: marks.only(kind=kind).figures() for kind in STEPS},
        **{f"times_{factor}": marks.only(factor=factor).figures() for factor in (2, 3)},
        "met": figures["caught"] >= 0.98
        and figures["median_delay_minutes"] <= 20
        and figures["false_per_topic_week"] <= 0.05,
    }


def campaigns(runs: int = 10) -> Figures:
    """Campaigns that double or triple one camp's flow for two to six hours. No post goes viral."""
    return _judged(_marks(_stepped(runs)))


def ramps(runs: int = 4) -> Figures:
    """Established accounts that reach full strength only halfway through those hours."""
    return _marks(_scenarios(100, runs, ["ramp"], viral_share=0)).figures()


def viral(runs: int = 10) -> Figures:
    """The same campaigns where single posts go viral by themselves, adding 30% to the reposts."""
    return _judged(_marks(_scenarios(200, runs, STEPS, viral_share=0.3)))


def _best_peers(cases: list[alerts_peers.Case], forms: Sequence[str], false_alerts: int) -> Figures:
    variants = alerts_peers.variants(forms)
    return {name: alerts_peers.best(cases, each, false_alerts) for name, each in variants.items()}


def peers(runs: int = 10) -> Figures:
    """Misses at no more false alerts than ours, on a camp's counts and on the camps' ratio."""
    ours = _marks(_stepped(runs)).figures()
    cases = [alerts_peers.Case.of(*each) for each in _trials(*_stepped(runs))]
    on_counts, on_ratio = on_all_cores(
        _best_peers,
        [
            (cases, forms, ours["false_alerts"])
            for forms in (("count", "log count"), ("log ratio",))
        ],
    )
    component = alerts_peers.best(cases, [alerts_peers.component], ours["false_alerts"], DAY)
    return {
        "riftwatch": ours,
        "on_counts": on_counts,
        "on_ratio": on_ratio,
        "component_threshold": component,
        "met": all(
            2 * ours["misses"] <= peer["misses"]
            for peer in (*on_counts.values(), *on_ratio.values())
        ),
    }


def untouched(shared: Path = SHARED) -> Figures:
    """The real streams as they are. Nobody knows which of their alerts are false."""
    figures = {}
    for name in ("us-midterms-2010", "us-congress-2016"):
        trial = run(*real_stream(shared / "data" / name))
        figures[name] = {
            "spikes": len(trial.spikes),
            "topic_weeks": trial.weeks(with_all=True),
            "shifts": sum(alert.kind == SHIFT for alert in trial.alerts),
            "shift_subject_weeks": trial.weeks("shift_ready", with_all=True),
            "alerts": [f"{alert.time:%Y-%m-%d %H:%M} {alert.summary}" for alert in trial.alerts],
        }
    midterms, congress = figures.values()
    alerts = midterms["spikes"] + midterms["shifts"]
    most = most_false_alerts(midterms["topic_weeks"])
    return figures | {"most_alerts": most, "met": alerts <= most and congress["spikes"] == 0}


def planted(shared: Path = SHARED, sizes: tuple[int, ...] = (50, 150, 500)) -> Figures:
    """Campaigns of so many reposts in three hours, planted in the real midterms stream."""
    events, roster = real_stream(shared / "data" / "us-midterms-2010")
    start = events["time"].dt.epoch("s").min() // DAY * DAY
    topics = ("all", "tea_party", "lgbt_dadt", "obama", "senate_nevada", "health")
    figures = {}
    for size in sizes:
        rng = np.random.default_rng(FIRST_SEED + size)
        plans = [
            (
                topic,
                start + (11 + 12 * turn + 2 * number) * DAY + int(rng.integers(21 * HOUR)),
                kind,
            )
            for turn, kind in enumerate(rng.permutation(["swarm", "repeaters", "established"]))
            for number, topic in enumerate(topics)
        ]
        rows, truth = zip(
            *(plant(events, topic, time, size, kind, rng) for topic, time, kind in plans),
            strict=True,
        )
        marks = mark(run(pl.concat([events, *rows]), roster), truth)
        missed = [f"{each.kind} in {each.topic}" for each, delay in marks.delays if delay is None]
        figures[f"{size}_reposts"] = marks.figures() | {"missed": missed}
    return figures


COMPARISONS = (untouched, planted, campaigns, peers, ramps, viral)

if __name__ == "__main__":
    for comparison in COMPARISONS:
        if comparison.__name__ in sys.argv[1:] or not sys.argv[1:]:
            print(json.dumps({comparison.__name__: comparison()}, indent=1), flush=True)
