"""The runbook, a panel for each section."""

from grafana_foundation_sdk.builders import text

from riftwatch.sinks import runbook
from riftwatch.sinks.grafana.board import Board
from riftwatch.sinks.grafana.panels import FULL

BOARD = Board(
    uid=runbook.UID,
    title="Runbook",
    description="What to check when an alert fires, and what may innocently have caused it.",
    since="6h",
    panels=[
        text.Panel().title(heading).content(body).span(FULL).height(4 + body.count("\n") * 2 // 3)
        for heading, body in runbook.sections().items()
    ],
)
