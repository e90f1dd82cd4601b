"""Party modularity over time, by layer."""

from collections.abc import Callable
from dataclasses import dataclass

from markupsafe import Markup

from riftwatch.schemas.catalogue.metric import Metric
from riftwatch.schemas.catalogue.polarization import PARTY_MODULARITY, WINDOW_EVENTS
from riftwatch.sinks.report.drawing import palette
from riftwatch.sinks.report.drawing.chart import responsive
from riftwatch.sinks.report.drawing.lines import Line, named_lines, time_span
from riftwatch.sinks.report.results import Results
from riftwatch.sinks.report.words import decimal


@dataclass(frozen=True)
class Parties:
    layers: list[str]
    chart: Markup | None


def section(results: Results) -> Parties:
    chart = layer_chart("Party modularity over time, by layer", PARTY_MODULARITY, decimal, results)
    return Parties(results.ranked(WINDOW_EVENTS), chart)


def layer_chart(
    label: str, metric: Metric, write: Callable[[float], str], results: Results
) -> Markup | None:
    """The busiest layers, each in the same colour in every chart."""
    layers = zip(results.ranked(WINDOW_EVENTS), palette.LAYERS, strict=False)
    lines = [Line(layer, colour, results.series(metric, layer)) for layer, colour in layers]
    lines = [line for line in lines if line.defined]
    x = time_span(lines)
    return responsive(named_lines(label, lines, x, results, write)) if x else None
