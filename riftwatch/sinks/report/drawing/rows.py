"""Charts with one named row for each topic, layer or pair. Row n is at y = n."""

from collections.abc import Sequence
from typing import NamedTuple

from riftwatch.sinks.report.drawing import palette
from riftwatch.sinks.report.drawing.chart import PHONE, Chart, Margin, Range, Row, padded
from riftwatch.sinks.report.results import ReportedValue
from riftwatch.sinks.report.words import pixels, shortened

_NAME_HEIGHT, _NAME_WIDTH = 17, 330
_SHAPES = ("circle", "diamond", "square")


class Dots(NamedTuple):
    """One estimate, or None, for each row."""

    name: str
    colour: str
    estimates: Sequence[ReportedValue | None]


def row_chart(
    label: str, names: Sequence[str], width: int, x: Range, *, row: int = 30, right: int = 14
) -> Chart:
    """The names stand to the left, or on a phone above each row."""
    texts = [
        {"y": y, "text": shortened(n, _NAME_WIDTH), "description": n} for y, n in enumerate(names)
    ]
    if width <= PHONE:
        height = row + _NAME_HEIGHT
        y = (len(names) - 1 + row / height / 2, -1 + row / height / 2)
        chart = Chart(label, width, height * len(names), Margin(12, right, 22, 26), x, y)
        chart.add("text", texts, x=0, dy=-row / 2 - 3)
    else:
        left = int(min(max(map(pixels, names)), _NAME_WIDTH)) + 24
        y = (len(names) - 0.5, -0.5)
        chart = Chart(label, width, row * len(names), Margin(left, right, 22, 26), x, y)
        chart.add("text", texts, x=-14, align="right")
    return chart


def span_of(series: Sequence[Dots], *also: float) -> Range:
    estimates = [each for dots in series for each in dots.estimates if each]
    return padded([*also, *(x for each in estimates for x in (each.value, *(each.interval or ())))])


def dot_chart(
    label: str, names: Sequence[str], series: Sequence[Dots], x: Range, width: int
) -> Chart:
    """Dots with whiskers for their intervals. Thin ones are hollow."""
    chart = row_chart(label, names, width, x, row=12 + 11 * len(series))
    chart.value_axis("x", ticks=5)
    stripes = [{"yc": y} for y in range(len(names))]
    style = {"height": 4 + 11 * len(series), "fill": palette.INK, "fillOpacity": 0.035}
    chart.add("rect", stripes, x=0, x2=chart.plot_width, **style)
    pixel = (chart.y[0] - chart.y[1]) / chart.plot_height
    for lane, dots in enumerate(series):
        offset = 11 * pixel * (lane - (len(series) - 1) / 2)
        whiskers: list[Row] = []
        points: list[Row] = []
        for y, estimate in enumerate(dots.estimates):
            if estimate is None:
                continue
            if ends := estimate.interval:
                whiskers.append({"y": y + offset, "x": ends[0], "x2": ends[1]})
            points.append(
                {
                    "y": y + offset,
                    "x": estimate.value,
                    "fill": palette.WHITE if estimate.thin else dots.colour,
                    "description": f"{names[y]}\n{dots.name}: {estimate}",
                }
            )
        chart.add("rule", whiskers, stroke=dots.colour, strokeWidth=2, strokeOpacity=0.6)
        shape = _SHAPES[lane]
        chart.add("symbol", points, shape=shape, size=95, stroke=dots.colour, strokeWidth=1.5)
    return chart
