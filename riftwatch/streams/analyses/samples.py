"""A value and its uncertainty as samples. Whatever is undefined is left out."""

from collections.abc import Iterator, Sequence

from riftwatch.schemas.catalogue.metric import Metric, Sample


def defined(
    metrics: Sequence[Metric | None], values: Sequence[float | None] | None, *labels: str
) -> Iterator[Sample]:
    """A sample of each metric from the value in its place. None skips one published elsewhere."""
    if values is None:
        return
    for metric, value in zip(metrics, values, strict=True):
        if metric and value is not None:
            yield metric.sample(value, *labels)
