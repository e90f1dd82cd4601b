"""How many lasting changes in polarization are caught, and how many are invented.

The shift test was developed on seeds 100 to 199 of these elections, on seeds 0 and 101 of the demo,
and on both real streams. The demo's seed 0 and the real streams are used here too.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.alerts_trials import FIRST_SEED, TOPICS, Trial, judged_scenario, real_stream, run
from benchmarks.row import Row
from riftwatch import Settings
from riftwatch.detectors.alerts.shifts import ShiftDetector
from riftwatch.schemas.alerts import SHIFT, Alert
from riftwatch.schemas.settings.tables import AnalysisSettings
from riftwatch.schemas.times import DAY
from riftwatch.streams.simulator import Outage, Scenario, Shift, simulate

DATA = Path("../shared/data")
SETTINGS = Settings(analyses=AnalysisSettings(enabled=False))
SHORT_WINDOW = Settings(window="21d", analyses=SETTINGS.analyses)
ALLOWED = ShiftDetector.FALSE_ALERT_SHARE * SETTINGS.alerts.false_alerts_per_topic_week
DAYS_TO_CATCH = 21
OUTAGES = (Outage(20.3, 5), Outage(30.5, 30), Outage(45, 6 * 24), Outage(75.2, 12, caught_up=True))


def _trial(scenario: Scenario, settings: Settings = SETTINGS) -> Trial:
    election = simulate(scenario)
    return run(election.events, election.roster, settings)


def _steady(seed: int) -> Scenario:
    scenario = replace(judged_scenario(seed, (), days=100), accounts=2500, reposts_per_hour=40)
    return replace(scenario, chatter=2, growth=1, polarization_rise=0)


def _shifts(trial: Trial) -> list[Alert]:
    return [alert for alert in trial.alerts if alert.kind == SHIFT]


def _rate_row(work: str, trials: Sequence[Trial]) -> Row:
    alerts = sum(len(_shifts(trial)) for trial in trials)
    weeks = sum(trial.weeks("shift_ready", with_all=True) for trial in trials)
    measured = f"{alerts} in {weeks:.0f} subject-weeks ({alerts / weeks:.3f})"
    return Row(work, measured, f"{ALLOWED:.2f}", alerts <= ALLOWED * weeks)


def _reports(alert: Alert, topic: str | None, rise: bool) -> bool:
    """Whether it says that the topic's AEI, or else a party modularity, moved that way."""
    return alert.topic == topic and any(
        each.metric in ("aei", "party_modularity") and (each.after > each.before) == rise
        for each in alert.movements
    )


def delays(day: int, runs: int) -> dict[float, list[float | None]]:
    """Crossing between each topic's camps, and between parties, doubles or halves on this day.

    Gives each change's delay in days, by its factor, or None if it was missed.
    """
    found: dict[float, list[float | None]] = {2: [], 0.5: []}
    subjects = [None, *(topic.name for topic in TOPICS)]
    for number in range(runs):
        changes = tuple(Shift(day, (2, 0.5)[(number + n) % 2], s) for n, s in enumerate(subjects))
        steady = _steady(FIRST_SEED + 400 + day + number)
        trial = _trial(replace(steady, days=day + DAYS_TO_CATCH, shifts=changes))
        changed = trial.snapshots[day - 1].time
        for change in changes:
            after = [
                (alert.time.timestamp() - changed) / DAY
                for alert in _shifts(trial)
                if _reports(alert, change.topic, rise=change.factor < 1)
            ]
            found[change.factor].append(min((days for days in after if days > 0), default=None))
    return found


def _catch(found: Sequence[float | None]) -> str:
    caught = [delay for delay in found if delay is not None]
    delay = f" after a median of {np.median(caught):.0f} days" if caught else ""
    return f"{len(caught)} of {len(found)}{delay}"


def shift_rows(folder: Path, runs: int = 10) -> Iterator[Row]:
    filling, full = delays(25, runs), delays(75, runs)
    for factor in filling:
        found = filling[factor] + full[factor]
        measured = f"window filling: {_catch(filling[factor])}; full: {_catch(full[factor])}"
        met = found.count(None) <= 0.2 * len(found)
        yield Row(f"Crossing links times {factor}, caught in three weeks", measured, "80%", met)

    demo = Scenario()
    alerts = _shifts(_trial(demo, SHORT_WINDOW))
    risen = [t.name for t in demo.topics if any(_reports(a, t.name, rise=True) for a in alerts)]
    yield Row("Rises of the AEI caught in the demo", ", ".join(risen), "two", len(risen) >= 2)

    steady = [_steady(FIRST_SEED + 300 + number) for number in range(6)]
    yield _rate_row("False shifts in steady elections", [_trial(each) for each in steady])
    broken = [
        _trial(replace(each, outages=OUTAGES), settings)
        for each, settings in zip(steady, (SETTINGS, SHORT_WINDOW) * 2, strict=False)
    ]
    yield _rate_row("The same with outages of five hours to six days", broken)
    for name in ("us-midterms-2010", "us-congress-2016"):
        trial = run(*real_stream(DATA / name), SETTINGS)
        yield _rate_row(f"Shifts in {name}, which may be real", [trial])
