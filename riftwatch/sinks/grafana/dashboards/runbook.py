"""The runbook, a panel for each section."""

from grafana_foundation_sdk.builders import text

from riftwatch.sinks.grafana.board import Board
from riftwatch.sinks.grafana.panels import FULL
from riftwatch.sinks.rules import RUNBOOK_UID, runbook_sections

BOARD = Board(
    uid=RUNBOOK_UID,
    title="Runbook",
    description="What to check when an alert fires, and what may innocently have caused it.",
    since="6h",
    panels=[
        text.Panel().title(heading).content(body).span(FULL).height(4 + body.count("\n") * 2 // 3)
        for heading, body in runbook_sections().items()
    ],
)
