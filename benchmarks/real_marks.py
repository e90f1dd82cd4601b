"""Replay a stream through the public API, and mark its alerts against what was planted."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from benchmarks.real_plantings import Planting
from riftwatch import Alert, AnalysisSettings, Replay, Settings
from riftwatch.schemas.alerts import SHIFT, WARNING
from riftwatch.schemas.times import HOUR, MINUTE

GRACE = 30 * MINUTE  # A warning so long after a planting's end is still about it.
_AFTERMATH = 6 * HOUR  # So is a second alert for this long.


def replay(events: pl.DataFrame, parties: dict[str, str]) -> list[Alert]:
    """Every notice and warning but the shifts."""
    roster = pl.DataFrame({"account": list(parties), "party": list(parties.values())})
    events = events.with_columns(pl.from_epoch("time").dt.replace_time_zone("UTC"))
    settings = Settings(analyses=AnalysisSettings(enabled=False))
    *_, last = Replay(events, roster=roster, settings=settings)
    return sorted((a for a in last.alerts if a.kind != SHIFT), key=lambda alert: alert.time)


def warnings(alerts: Sequence[Alert], start: float, end: float) -> list[Alert]:
    return [alert for alert in _raised(alerts, start, end) if alert.severity == WARNING]


def _raised(alerts: Sequence[Alert], start: float, end: float) -> list[Alert]:
    return [alert for alert in alerts if start <= alert.time.timestamp() <= end]


def added(alerts: Sequence[Alert], untouched: Sequence[Alert]) -> list[Alert]:
    """Those that the untouched stream lacks. A planting may move one of its alerts a little."""

    def subject(alert: Alert) -> tuple:
        return alert.kind, alert.severity, alert.topic, alert.camp, alert.party, alert.layer

    return [
        alert
        for alert in alerts
        if not any(
            subject(other) == subject(alert)
            and abs(other.time - alert.time).total_seconds() <= HOUR
            for other in untouched
        )
    ]


@dataclass(frozen=True)
class Mark:
    planting: Planting
    warning: Alert | None  # the first
    alerts: int  # of either severity

    @classmethod
    def of(cls, planting: Planting, new_alerts: Sequence[Alert]) -> "Mark":
        found = warnings(new_alerts, planting.start, planting.end + GRACE)
        alerts = _raised(new_alerts, planting.start, planting.end + _AFTERMATH)
        return cls(planting, found[0] if found else None, len(alerts))

    @property
    def delay(self) -> float:
        """In minutes, like the errors."""
        return (self.warning.time.timestamp() - self.planting.start) / MINUTE

    @property
    def start_error(self) -> float:
        return abs(self.warning.started.timestamp() - self.planting.start) / MINUTE

    @property
    def end_error(self) -> float:
        ended = self.warning.ended
        return abs(ended.timestamp() - self.planting.end) / MINUTE if ended else float("inf")

    @property
    def names_party(self) -> bool:
        """As the alert's subject or, where it has none, at the head of its evidence."""
        first = next(iter(self.warning.evidence.parties), None)
        return (self.warning.party or first) == self.planting.party

    @property
    def names_account(self) -> bool:
        first = next((each.account for each in self.warning.evidence.amplified_accounts), None)
        return (self.warning.account or first) == self.planting.account
