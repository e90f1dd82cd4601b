"""A measure's latest value as a table's column, with its error or interval beside it."""

from riftwatch.schemas.catalogue import METRICS
from riftwatch.schemas.catalogue.metric import Metric
from riftwatch.sinks.grafana.panels import PLAIN, Column
from riftwatch.sinks.promql import charted

_UNCERTAINTY = {"error": "{}: error", "low": "{}: from", "high": "{}: to"}


def estimate(header: str, metric: Metric, *matchers: str, unit: str = PLAIN) -> list[Column]:
    headers = {metric: header} | {
        METRICS[name]: title.format(header)
        for suffix, title in _UNCERTAINTY.items()
        if (name := f"{metric.name}_{suffix}") in METRICS
    }
    return [Column(title, charted(each, *matchers), unit) for each, title in headers.items()]
