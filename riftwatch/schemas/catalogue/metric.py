"""A metric, and one value of it."""

from dataclasses import dataclass
from typing import Literal, NamedTuple


@dataclass(frozen=True, eq=False)
class Metric:
    """In Prometheus the name gains `riftwatch_`, and a counter's also `_total`."""

    name: str
    labels: tuple[str, ...]
    help: str
    kind: Literal["gauge", "counter"] = "gauge"
    live: bool = True  # False: in a replay's output only

    def sample(self, value: float, *label_values: str) -> "Sample":
        return Sample(self, label_values, value)


class Sample(NamedTuple):
    metric: Metric
    label_values: tuple[str, ...]
    value: float

    @property
    def labels(self) -> dict[str, str]:
        """The labels that apply. An empty value marks one that does not."""
        pairs = zip(self.metric.labels, self.label_values, strict=True)
        return {name: value for name, value in pairs if value}
