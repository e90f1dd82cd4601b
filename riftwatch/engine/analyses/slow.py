"""The measures that need the whole graph. Their libraries load only when they are asked for."""

import os
from collections.abc import Iterator, Mapping

from riftwatch.detectors.camps.fit import TopicFit
from riftwatch.engine.analyses.child_process import call_in_child
from riftwatch.engine.analyses.view import WindowView
from riftwatch.engine.samples import impact_samples
from riftwatch.engine.window import TopicLinks
from riftwatch.schemas.catalogue import METRICS
from riftwatch.schemas.catalogue.metric import Sample
from riftwatch.schemas.settings import Settings

_NICENESS = 5


def slow_samples(view: WindowView, *, live: bool) -> Iterator[Sample]:
    """The same view and seed give the same samples.

    With `live` it gives only the live metrics, and computes them in a child process, so that
    they cannot stall the worker's heartbeats.
    """
    if not live:
        yield from _computed(view, live=False)
        return
    for name, labels, value in call_in_child(_live_values, view):
        yield Sample(METRICS[name], labels, value)


def network_samples(
    links: TopicLinks, fits: Mapping[str, TopicFit], settings: Settings
) -> Iterator[Sample]:
    """The measures, quick and slow, that need neither a roster nor the direction of links."""
    yield from impact_samples(fits)
    if settings.analyses.enabled:
        from riftwatch.engine.analyses.topics import topic_samples

        yield from topic_samples(links, fits, settings.seed)


def _live_values(view: WindowView) -> list[tuple[str, tuple[str, ...], float]]:
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    samples = _computed(view, live=True)
    return [(metric.name, labels, value) for metric, labels, value in samples if metric.live]


def _computed(view: WindowView, *, live: bool) -> Iterator[Sample]:
    from riftwatch.engine.analyses.checks import check_samples
    from riftwatch.engine.analyses.layers import layer_samples
    from riftwatch.engine.analyses.topics import topic_samples

    if view.roster.members:
        yield from layer_samples(view, live=live)
    yield from topic_samples(view.links, view.fits, view.settings.seed)
    yield from check_samples(view)
