"""The tables of alerts, with their evidence."""

from riftwatch.schemas.alerts import SHIFT, SPIKE
from riftwatch.schemas.catalogue import alerts
from riftwatch.schemas.catalogue.metric import Metric
from riftwatch.sinks.grafana.board import SHOWN
from riftwatch.sinks.grafana.panels import (
    COUNT,
    MOMENT,
    PLAIN,
    SHARE,
    Column,
    Panel,
    linked,
    listing,
)
from riftwatch.sinks.promql import last_known

_NONE = "None in this period"


def spikes(*matchers: str) -> Panel:
    def column(header: str, metric: Metric, unit: str = COUNT) -> Column:
        return _column(header, metric, unit, SPIKE, matchers)

    panel = listing(
        "Spikes in amplification",
        "Times when ordinary accounts reposted one camp's elite far more than the rest of the "
        "activity explains. An open spike was last open minutes ago. Many new accounts suggest a "
        "swarm; a high share by the 50 busiest accounts suggests a few that repost again and "
        "again. Neither shows who is behind it. Read the runbook before you report one.",
        {"topic": "Topic", "camp": "Camp", "alert_id": "Alert"},
        column("Last open", alerts.ALERT_ACTIVE, MOMENT),
        column("Started", alerts.ALERT_STARTED, MOMENT),
        column("Reposts", alerts.ALERT_OBSERVED),
        column("Expected", alerts.ALERT_EXPECTED),
        column("Accounts", alerts.ALERT_ACCOUNTS),
        column("New accounts", alerts.ALERT_NEW_SHARE, SHARE),
        column("Usually new", alerts.ALERT_USUAL_NEW_SHARE, SHARE),
        column("By 50 busiest", alerts.ALERT_TOP_SHARE, SHARE),
        column("Usually by 50", alerts.ALERT_USUAL_TOP_SHARE, SHARE),
        missing=_NONE,
    )
    topic = "d/riftwatch-topic?${election:queryparam}&var-topic=${__value.raw:percentencode}"
    return linked(panel, "Topic", "This topic in depth", topic)


def shifts(*matchers: str) -> Panel:
    def column(header: str, metric: Metric, unit: str = PLAIN) -> Column:
        return _column(header, metric, unit, SHIFT, matchers)

    subject = {"topic": "Topic", "camp": "Camp", "other_topic": "Other topic", "layer": "Layer"}
    return listing(
        "Shifts in polarization",
        "Measures that have moved, up or down, by more than their usual drift. They are judged "
        "once a day, at midnight UTC. A change in collection or in the roster moves them too.",
        {"measure": "Measure", **subject, "alert_id": "Alert"},
        column("Last open", alerts.ALERT_ACTIVE, MOMENT),
        column("Started", alerts.ALERT_STARTED, MOMENT),
        column("From", alerts.ALERT_EXPECTED),
        column("To", alerts.ALERT_OBSERVED),
        column("Change", alerts.ALERT_CHANGE),
        missing=_NONE,
    )


def _column(header: str, metric: Metric, unit: str, kind: str, matchers: tuple[str, ...]) -> Column:
    query = last_known(metric, SHOWN, *matchers, f'kind="{kind}"')
    return Column(header, f"{query} * 1000" if unit == MOMENT else query, unit)
