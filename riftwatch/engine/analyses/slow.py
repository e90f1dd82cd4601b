"""The measures that need the whole graph. Their libraries load only when they are asked for."""

import logging
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial

import numpy as np

from riftwatch.detectors.camps.fit import TopicFit
from riftwatch.detectors.measures.alignment import (
    alignment_interval,
    alignment_regression,
)
from riftwatch.detectors.measures.normalised_aei import (
    NO_METIS,
    Draw,
    bisection_aeis,
    has_metis,
    normalised_aeis,
)
from riftwatch.engine.analyses.child_process import call_in_child, call_in_children
from riftwatch.engine.analyses.view import WindowView
from riftwatch.engine.samples import alignment_tables, defined, impact_samples
from riftwatch.engine.window import TopicLinks
from riftwatch.schemas.catalogue import METRICS
from riftwatch.schemas.catalogue import analyses as metrics
from riftwatch.schemas.catalogue.metric import Sample
from riftwatch.schemas.catalogue.polarization import TIERS
from riftwatch.schemas.settings import Settings

_NICENESS = 5
# Each process holds the graphs, and is worth starting only for this many links to bisect.
_MOST_PROCESSES, _LINKS_PER_PROCESS = 4, 50_000
_warn_once = cache(logging.getLogger(__name__).warning)
_NORMALISED = (
    metrics.AEI_NORMALISED,
    metrics.AEI_NORMALISED_ERROR,
    metrics.AEI_BISECTION,
    metrics.AEI_NULL,
)
_ALIGNMENT = (None, metrics.ALIGNMENT_LOW, metrics.ALIGNMENT_HIGH)
_SLOPE = (metrics.ALIGNMENT_SLOPE, metrics.ALIGNMENT_SLOPE_LOW, metrics.ALIGNMENT_SLOPE_HIGH)
_INTERCEPT = (
    metrics.ALIGNMENT_INTERCEPT,
    metrics.ALIGNMENT_INTERCEPT_LOW,
    metrics.ALIGNMENT_INTERCEPT_HIGH,
)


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
        yield from _topic_samples(links, fits, settings.seed, live=False)


def _live_values(view: WindowView) -> list[tuple[str, tuple[str, ...], float]]:
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    samples = _computed(view, live=True)
    return [(metric.name, labels, value) for metric, labels, value in samples if metric.live]


def _computed(view: WindowView, *, live: bool) -> Iterator[Sample]:
    from riftwatch.engine.analyses.checks import check_samples
    from riftwatch.engine.analyses.layers import layer_samples

    if view.roster.members:
        yield from layer_samples(view, live=live)
    yield from _topic_samples(view.links, view.fits, view.settings.seed, live=live)
    yield from check_samples(view)


def _topic_samples(
    links: TopicLinks, fits: Mapping[str, TopicFit], seed: int, *, live: bool
) -> Iterator[Sample]:
    if (topics := links.topics) and not has_metis():
        _warn_once(NO_METIS)
    elif topics:
        # A worker keeps its other cores for the events.
        bisect = partial(_bisect_in_children, 1 if live else _MOST_PROCESSES)
        results = normalised_aeis([links.graph(topic) for topic in topics], seed, bisect)
        for topic, result in zip(topics, results, strict=True):
            yield from defined(_NORMALISED, result, topic)

    points = []
    for topic, other, tables in alignment_tables(fits):
        elite, mass = intervals = [alignment_interval(table, seed) for table in tables]
        for tier, interval in zip(TIERS, intervals, strict=True):
            yield from defined(_ALIGNMENT, interval, topic, other, tier)
        if elite and mass:
            points.append((elite.value, mass.value))

    if line := alignment_regression(*np.reshape(points, (-1, 2)).T):
        yield from defined(_SLOPE, line.slope)
        yield from defined(_INTERCEPT, line.intercept)
        yield from defined([metrics.ALIGNMENT_BASELINE], [line.baseline])
        yield metrics.ALIGNMENT_PAIRS.sample(line.pairs)


def _bisect_in_children(most: int, draws: Sequence[Draw], seed: int) -> list[float | None]:
    links = sum(len(graph.neighbours) // 2 for graph, _ in draws)
    count = min(most, os.cpu_count() or 1, math.ceil(links / _LINKS_PER_PROCESS))
    calls = [(draws[first::count], seed) for first in range(count)]
    aeis: list[float | None] = [None] * len(draws)
    for first, share in enumerate(call_in_children(bisection_aeis, calls)):
        aeis[first::count] = share
    return aeis
