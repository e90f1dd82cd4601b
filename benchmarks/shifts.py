"""How many lasting changes in polarization are caught, and how many are invented."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.alerts_trials import FIRST_SEED, TOPICS, Figures, Trial, judged_scenario, run
from benchmarks.row import Row
from riftwatch.schemas.alerts import SHIFT
from riftwatch.schemas.times import DAY
from riftwatch.streams.simulator import Scenario, Shift, simulate


def _trial(scenario: Scenario) -> Trial:
    election = simulate(scenario)
    return run(election.events, election.roster)


def _steady(seed: int, shifts: tuple[Shift, ...] = ()) -> Scenario:
    scenario = replace(judged_scenario(seed, (), days=100), accounts=2500, reposts_per_hour=40)
    return replace(scenario, chatter=2, growth=1, polarization_rise=0, shifts=shifts)


def false_shifts(runs: int = 4) -> Figures:
    """Elections whose polarization never changes, for a 60-day window and 40 days more."""
    trials = [_trial(_steady(FIRST_SEED + 300 + number)) for number in range(runs)]
    figures = {}
    for name, first, last in (("filling", 0, 60), ("full", 60, 100)):
        alerts = sum(
            alert.kind == SHIFT and first < _day(trial, alert.time.timestamp()) <= last
            for trial in trials
            for alert in trial.alerts
        )
        parts = [Trial(trial.snapshots[first : last + 1]) for trial in trials]
        weeks = sum(part.weeks("shift_ready", with_all=True) for part in parts)
        figures[name] = {"false_alerts": alerts, "subject_weeks": weeks, "rate": alerts / weeks}
    return figures


def shifts(runs: int = 3) -> Figures:
    """Crossing between each topic's camps, and between parties, doubles or halves for good."""
    figures = {}
    for name, day in (("filling", 25), ("full", 75)):
        delays: dict[float, list[float | None]] = {2: [], 0.5: []}
        for number in range(runs):
            subjects = [None, *(topic.name for topic in TOPICS)]
            changes = [Shift(day, (2, 0.5)[(number + n) % 2], s) for n, s in enumerate(subjects)]
            trial = _trial(_steady(FIRST_SEED + 400 + day + number, tuple(changes)))
            for change in changes:
                after = [
                    _day(trial, alert.time.timestamp()) - day
                    for alert in trial.alerts
                    if alert.kind == SHIFT and alert.topic == change.topic and not alert.other_topic
                ]
                delays[change.factor].append(min((d for d in after if 0 < d <= 21), default=None))
        for factor, found in delays.items():
            caught = [delay for delay in found if delay is not None]
            figures[f"{name}_times_{factor}"] = {
                "shifts": len(found),
                "caught_in_three_weeks": len(caught),
                "median_delay_days": float(np.median(caught)) if caught else None,
            }
    return figures


def _day(trial: Trial, time: float) -> float:
    return (time - trial.snapshots[0].time) / DAY + 1


def shift_rows(folder: Path) -> Iterator[Row]:
    for state, found in false_shifts().items():
        measured = f"{found['false_alerts']} in {found['subject_weeks']:.0f} subject-weeks"
        yield Row(f"False shifts, window {state}", measured)
    for name, found in shifts().items():
        state, _, factor = name.split("_")
        measured = f"{found['caught_in_three_weeks']} of {found['shifts']} caught in three weeks"
        if delay := found["median_delay_days"]:
            measured += f", median delay {delay:.0f} days"
        yield Row(f"Crossing links times {factor}, window {state}", measured)
