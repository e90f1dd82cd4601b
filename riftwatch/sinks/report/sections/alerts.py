"""Each alert with its chart: the open ones, and then the past ones."""

from dataclasses import dataclass
from functools import partial
from math import ceil

import polars as pl
from markupsafe import Markup

from riftwatch.schemas.alerts import SHIFT, SPIKE, Alert
from riftwatch.schemas.catalogue import METRICS
from riftwatch.schemas.times import HOUR, WEEK
from riftwatch.sinks.report.drawing import palette
from riftwatch.sinks.report.drawing.chart import HALF, SMALL, Chart, Range, Row, padded, responsive
from riftwatch.sinks.report.drawing.lines import (
    TimeSeries,
    add_lines,
    add_tooltips,
    time_chart,
    time_span,
)
from riftwatch.sinks.report.results import Results
from riftwatch.sinks.report.words import count

_MOST_CHARTS = 12  # for each kind, among the open alerts and among the past ones
_AROUND_SPIKE, _AROUND_SHIFT = 18 * HOUR, 3 * WEEK


@dataclass(frozen=True)
class Card:
    alert: Alert
    chart: Markup | None


@dataclass(frozen=True)
class AlertsSection:
    open: list[Card]
    past: list[Card]
    others: list[Alert]


def section(results: Results) -> AlertsSection:
    shown = AlertsSection([], [], [])
    for kind, draw in ((SPIKE, _spike_chart), (SHIFT, _shift_chart)):
        alerts = sorted((each for each in results.alerts if each.kind == kind), key=_rank)
        past = [alert for alert in alerts if alert.ended]
        for rank, alert in enumerate(alert for alert in alerts if not alert.ended):
            shown.open.append(Card(alert, draw(results, alert) if rank < _MOST_CHARTS else None))
        shown.past.extend(Card(alert, draw(results, alert)) for alert in past[:_MOST_CHARTS])
        shown.others.extend(past[_MOST_CHARTS:])
    return shown


def _rank(alert: Alert) -> tuple[float, float]:
    """Sort by excess reposts, so that small spikes never hide a campaign, and then newest first."""
    surplus = alert.observed - alert.expected if alert.kind == SPIKE else 0
    return -surplus, -alert.time.timestamp()


def _span(results: Results, alert: Alert) -> tuple[float, float]:
    return alert.started.timestamp(), alert.ended.timestamp() if alert.ended else results.end


def _spike_chart(results: Results, alert: Alert) -> Markup | None:
    start, end = _span(results, alert)
    hours = results.flow.filter(
        pl.col("time").is_between(start - _AROUND_SPIKE, end + _AROUND_SPIKE),
        topic=alert.topic,
        camp=alert.camp,
    )
    if hours.is_empty():
        return None
    return responsive(partial(_flow, results, hours, (start, end)), HALF)


def _flow(results: Results, hours: pl.DataFrame, span: tuple[float, float], width: int) -> Chart:
    x = (hours["time"][0] - HOUR, hours["time"][-1])
    top = max(hours.select(pl.max_horizontal("observed", "expected").max()).item(), 4)
    label = "Observed and expected reposts an hour around the alert"
    chart = time_chart(label, width, ceil(width / 2.7), x, (0, top * 1.06), results, hourly=True)
    bars: list[Row] = []
    steps: list[Row] = []
    for end, observed, expected in hours.select("time", "observed", "expected").iter_rows():
        start = end - HOUR
        due = "not ready" if expected is None else f"{count(expected)} expected"
        bars.append(
            {
                "x": start + HOUR / 12,
                "x2": end - HOUR / 12,
                "y": observed,
                "fill": palette.ALERT if end > span[0] and start < span[1] else palette.GREY,
                "description": f"Hour from {results.clock.moment(start)}\n"
                f"{count(observed)} observed, {due}",
            }
        )
        if steps and steps[-1]["x"] != start:
            steps.append({"x": start, "y": None, "defined": False})
        steps += [{"x": at, "y": expected, "defined": expected is not None} for at in (start, end)]
    chart.add("rect", bars, y2=chart.plot_height)
    chart.add("line", steps, stroke=palette.WHITE, strokeWidth=4, strokeOpacity=0.8)
    chart.add("line", steps, stroke=palette.INK, strokeWidth=1.8)
    return chart


def _shift_chart(results: Results, alert: Alert) -> Markup | None:
    start, end = _span(results, alert)
    movement = alert.movements[0]
    metric = METRICS[movement.metric]
    points = results.series(metric, *(movement.labels.get(key, "") for key in metric.labels))
    near = [point for point in points if start - _AROUND_SHIFT <= point.time <= end + _AROUND_SHIFT]
    line = TimeSeries("Value", palette.INK, near)
    if not (x := time_span([line])):
        return None
    change = abs(movement.after - movement.before)
    y = padded([*line.defined.values(), movement.before], least_span=2 * change)
    draw = partial(_movement, results, alert, line, x, y)
    return draw(SMALL).svg() if alert.ended else responsive(draw, HALF)


def _movement(
    results: Results, alert: Alert, line: TimeSeries, x: Range, y: Range, width: int
) -> Chart:
    start, end = _span(results, alert)
    chart = time_chart(alert.summary, width, 60 + width // 6, x, y, results)
    during = [{"x": max(start, x[0]), "x2": min(max(end, x[0]), x[1])}]
    chart.add("rect", during, y=0, y2=chart.plot_height, fill=palette.SHIFT, fillOpacity=0.14)
    before = [{"y": alert.expected}]
    chart.add("rule", before, x=0, x2=chart.plot_width, stroke=palette.SHIFT, strokeDash=[6, 3])
    add_lines(chart, [line])
    add_tooltips(chart, [line], results)
    return chart
