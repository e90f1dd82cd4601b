"""Party modularity over time, by layer."""

from dataclasses import dataclass

from markupsafe import Markup

from riftwatch.schemas.catalogue.metric import Metric
from riftwatch.schemas.catalogue.polarization import PARTY_MODULARITY, WINDOW_EVENTS
from riftwatch.sinks.report.drawing import palette
from riftwatch.sinks.report.drawing.lines import TimeSeries, named_lines, time_span
from riftwatch.sinks.report.results import Results
from riftwatch.sinks.report.words import decimal


@dataclass(frozen=True)
class PartiesSection:
    layers: list[str]
    chart: Markup | None
    close_up: Markup | None  # the later part alone, if thin data fills most of the chart


def section(results: Results) -> PartiesSection:
    label = "Party modularity over time, by layer"
    lines = layer_lines(PARTY_MODULARITY, results)
    solid = [
        t for line in lines for t, value, thin in line.points if value is not None and not thin
    ]
    close_up = None
    if solid and (x := time_span(lines)) and min(solid) > sum(x) / 2:
        since = min(solid)
        recent = [
            line._replace(points=[p for p in line.points if p.time >= since]) for line in lines
        ]
        close_up = named_lines(label, recent, results, decimal)
    return PartiesSection(
        results.ranked(WINDOW_EVENTS), named_lines(label, lines, results, decimal), close_up
    )


def layer_lines(metric: Metric, results: Results) -> list[TimeSeries]:
    """The busiest layers, each in the same colour in every chart."""
    layers = zip(results.ranked(WINDOW_EVENTS), palette.LAYERS, strict=False)
    return [TimeSeries(layer, colour, results.series(metric, layer)) for layer, colour in layers]
