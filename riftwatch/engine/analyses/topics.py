"""The slow measures of topics that need only their links and fits."""

import logging
from collections.abc import Iterator, Mapping
from functools import cache

import numpy as np

from riftwatch.detectors.camps.fit import TopicFit
from riftwatch.detectors.measures.alignment import (
    alignment_interval,
    alignment_regression,
    camp_tables,
)
from riftwatch.detectors.measures.normalised_aei import NO_METIS, has_metis, normalised_aeis
from riftwatch.engine.analyses.child_process import call_in_child
from riftwatch.engine.samples import defined, divided_topics
from riftwatch.engine.window import TopicLinks
from riftwatch.schemas.catalogue import analyses as metrics
from riftwatch.schemas.catalogue.metric import Sample
from riftwatch.schemas.catalogue.polarization import TIERS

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


def topic_samples(links: TopicLinks, fits: Mapping[str, TopicFit], seed: int) -> Iterator[Sample]:
    if (topics := sorted(links.spans)) and not has_metis():
        _warn_once(NO_METIS)
    elif topics:
        results = call_in_child(normalised_aeis, [links.graph(topic) for topic in topics], seed)
        for topic, result in zip(topics, results, strict=True):
            yield from defined(_NORMALISED, result, topic)

    points = []
    for topic, other, tables in camp_tables(divided_topics(fits)):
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
