"""The dashboards, one in each file. Only `episodes` is none: it has tables that several share."""

from riftwatch.sinks.grafana.dashboards import overview, parties, pipeline, runbook, topic

BOARDS = (overview.BOARD, topic.BOARD, parties.BOARD, pipeline.BOARD, runbook.BOARD)
