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

# A run of hours without reposts counts as a gap in the data if this many would be usual in it.
_LEAST_MISSING = 100


@dataclass(frozen=True)
class CoverageSection:
    events: Markup | None
    hours: Markup | None
    silences: list[tuple[int, int]]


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
    silences = _silences(flow)
    x = time_span([line])
    return CoverageSection(
        events, x and responsive(partial(_hours, results, line, silences, x)), silences
    )


def _silences(flow: pl.DataFrame) -> list[tuple[int, int]]:
    observed, time = pl.col("observed"), pl.col("time")
    # The usual level is that of the same hour on the seven days before, since nights are quiet.
    usual = pl.concat_list(observed.shift(24 * day) for day in range(1, 8)).list.median()
    runs = flow.with_columns(run=((observed > 0) | (time.diff() > HOUR)).cum_sum(), usual=usual)
    silent = runs.filter(observed == 0).group_by("run", maintain_order=True)
    spans = silent.agg(start=time.min() - HOUR, end=time.max(), missing=pl.sum("usual"))
    return spans.filter(pl.col("missing") >= _LEAST_MISSING).select("start", "end").rows()


def _hours(
    results: Results, line: TimeSeries, silences: list[tuple[int, int]], x: Range, width: int
) -> Chart:
    label = "Reposts of an elite by the mass, an hour"
    chart = time_chart(label, width, 130, x, value_span([line], 0, 4), results, hourly=True)
    add_lines(chart, [line], width=1)
    marks = [
        {"x": (start + end) / 2, "description": f"Silent from {results.clock.moment(start)}"}
        for start, end in silences
    ]
    style = {"stroke": palette.INK, "fill": palette.PARTLY_WATCHED, "size": 110}
    chart.add("symbol", marks, y=chart.plot_height, **style)
    return chart
