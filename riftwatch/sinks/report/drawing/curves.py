"""The reposts of a few posts over time: a row for each, on one time axis and one scale."""

from collections.abc import Sequence

from riftwatch.schemas.alerts import PostCurve
from riftwatch.sinks.report.drawing import palette
from riftwatch.sinks.report.drawing.chart import Chart, Margin
from riftwatch.sinks.report.drawing.lines import add_time_axis
from riftwatch.sinks.report.results import Results
from riftwatch.sinks.report.words import count, pixels, shortened

_ROW, _TALLEST, _NAME_ABOVE = 76, 46, 56  # in pixels


def curves_chart(
    label: str, curves: Sequence[tuple[str, PostCurve]], results: Results, width: int
) -> Chart:
    """Each curve comes with its name."""
    edges = [
        [curve.start.timestamp() + curve.step * number for number in range(len(curve.counts) + 1)]
        for _, curve in curves
    ]
    x = (min(times[0] for times in edges), max(times[-1] for times in edges))
    height = _ROW * len(curves)
    chart = Chart(label, width, height, Margin(2, 2, 8, 26), x, (0, height))
    add_time_axis(chart, results, finest=1, with_calendar=False)
    scale = _TALLEST / max(1, *(max(curve.counts) for _, curve in curves))
    for row, ((name, curve), times) in enumerate(zip(curves, edges, strict=True), 1):
        floor, peak = height - _ROW * row, max(curve.counts)
        steps = [
            {"x": time, "y": floor + number * scale, "y2": floor}
            for time, number in zip(times, (*curve.counts, 0), strict=True)
        ]
        track = [{"y": floor, "y2": floor + _TALLEST}]
        chart.add("rect", track, x=0, x2=chart.plot_width, fill=palette.WASH)
        chart.add("area", steps, interpolate="step-after", fill=palette.ALERT)
        peak_time = results.clock.moment(int(times[curve.counts.index(peak)]))
        figure = f"peak {count(peak)}"
        text = {
            "y": floor + _NAME_ABOVE,
            "description": f"{name}\n{count(sum(curve.counts))} in all; {figure} at {peak_time}",
        }
        fitted = shortened(name, chart.plot_width - pixels(figure) - 8)
        chart.add("text", [text | {"text": fitted}], x=0)
        style = {"align": "right", "fontSize": 12, "fill": palette.MUTED}
        chart.add("text", [text | {"text": figure}], x=chart.plot_width, **style)
    return chart
