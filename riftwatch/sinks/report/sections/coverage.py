"""How much data stands behind the results, and where it has holes."""

from dataclasses import dataclass
from functools import partial

import polars as pl
from markupsafe import Markup

from riftwatch.schemas.catalogue.polarization import WINDOW_EVENTS
from riftwatch.schemas.events import ALL_TOPICS
from riftwatch.schemas.times import HOUR
from riftwatch.sinks.report.drawing import palette
from riftwatch.sinks.report.drawing.chart import Chart, Range, responsive
from riftwatch.sinks.report.drawing.lines import (
    TimeSeries,
    add_lines,
    named_lines,
    time_chart,
    time_span,
    value_span,
)
from riftwatch.sinks.report.results import Point, Results
from riftwatch.sinks.report.sections.parties import layer_lines
from riftwatch.sinks.report.words import count


@dataclass(frozen=True)
class CoverageSection:
    events: Markup | None
    hours: Markup | None


def section(results: Results) -> CoverageSection:
    events = named_lines(
        "Events in the window", layer_lines(WINDOW_EVENTS, results), results, count
    )
    flow = (
        results.flow.filter(topic=ALL_TOPICS).group_by("time").agg(pl.sum("observed")).sort("time")
    )
    by_hour: dict[int, float] = dict(flow.iter_rows())
    hours = range(min(by_hour, default=0), max(by_hour, default=0) + 1, HOUR)
    line = TimeSeries("Reposts", palette.MUTED, [Point(hour, by_hour.get(hour)) for hour in hours])
    x = time_span([line])
    return CoverageSection(events, x and responsive(partial(_hours, results, line, x)))


def _hours(results: Results, line: TimeSeries, x: Range, width: int) -> Chart:
    label = "Reposts of an elite by the mass, an hour"
    chart = time_chart(label, width, 130, x, value_span([line], 0, 4), results, hourly=True)
    add_lines(chart, [line], width=1)
    return chart
