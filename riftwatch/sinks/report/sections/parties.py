"""Party modularity over time, by layer, and who got attention on the last day."""

from collections import Counter
from dataclasses import dataclass

from markupsafe import Markup

from riftwatch.schemas.catalogue.alerts import ATTENTION_EXPECTED, ATTENTION_OBSERVED
from riftwatch.schemas.catalogue.metric import Metric
from riftwatch.schemas.catalogue.polarization import PARTY_MODULARITY, WINDOW_EVENTS
from riftwatch.sinks.report.drawing import palette
from riftwatch.sinks.report.drawing.lines import TimeSeries, named_lines, time_span
from riftwatch.sinks.report.results import Results
from riftwatch.sinks.report.words import decimal
from riftwatch.sinks.wording import REPLY_LAYER

_MOST_PARTIES, _MOST_ACCOUNTS = 12, 5


@dataclass(frozen=True)
class Attention:
    party: str
    account: str  # empty for a whole party
    by_layer: dict[str, tuple[float | None, float | None]]  # what it got, and what was expected


@dataclass(frozen=True)
class PartiesSection:
    layers: list[str]
    chart: Markup | None
    close_up: Markup | None  # the later part alone, if thin data fills most of the chart
    attention: list[Attention]  # the parties, and then roster accounts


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
        results.ranked(WINDOW_EVENTS),
        named_lines(label, lines, results, decimal),
        close_up,
        _attention(results),
    )


def _attention(results: Results) -> list[Attention]:
    observed, expected = results.last(ATTENTION_OBSERVED), results.last(ATTENTION_EXPECTED)
    totals: Counter[tuple[str, str]] = Counter()
    for (_, party, account), value in observed.items():
        totals[party, account] += int(value)
    ranked = [who for who, _ in totals.most_common()]
    parties = [(party, account) for party, account in ranked if not account][:_MOST_PARTIES]
    accounts = [(party, account) for party, account in ranked if account][:_MOST_ACCOUNTS]
    seen = {layer for layer, _, _ in observed}
    layers = sorted(seen, key=lambda layer: (layer == REPLY_LAYER, layer))

    def row(party: str, account: str) -> Attention:
        keys = [(layer, party, account) for layer in layers]
        values = {key[0]: (observed.get(key), expected.get(key)) for key in keys}
        return Attention(party, account, values)

    return [row(*who) for who in parties + accounts]


def layer_lines(metric: Metric, results: Results) -> list[TimeSeries]:
    """The busiest layers, each in the same colour in every chart."""
    layers = zip(results.ranked(WINDOW_EVENTS), palette.LAYERS, strict=False)
    return [TimeSeries(layer, colour, results.series(metric, layer)) for layer, colour in layers]
