"""The detectors' results under the names that users see."""

from collections.abc import Iterator, Mapping

from riftwatch.detectors.aei import aei_spectrum
from riftwatch.detectors.alignment import camp_tables, normalised_mutual_information
from riftwatch.detectors.modularity import party_modularity
from riftwatch.detectors.topic_fit import TopicFit
from riftwatch.schemas.catalogue import polarization as metrics
from riftwatch.schemas.catalogue.metric import Sample
from riftwatch.schemas.catalogue.polarization import CAMP_NAMES, TIERS
from riftwatch.schemas.events import ALL_TOPICS
from riftwatch.streams.window import Window


def window_samples(window: Window) -> Iterator[Sample]:
    if window.since is not None:
        yield metrics.WINDOW_COVERAGE.sample(min(1.0, (window.end - window.since) / window.length))
    for layer, totals in sorted(window.layers().items()):
        yield metrics.WINDOW_EVENTS.sample(totals.events, layer)
        aligned = totals.party_weights[1:, 1:]
        if (modularity := party_modularity(aligned)) is not None:
            yield metrics.PARTY_MODULARITY.sample(modularity, layer)
            yield metrics.PARTY_LINKS.sample(int(aligned.sum()), layer)


def fit_samples(fits: Mapping[str, TopicFit]) -> Iterator[Sample]:
    present = {topic: fits[topic] for topic in sorted(fits) if fits[topic].members.size()}
    for topic, fit in present.items():
        yield from _camp_samples(topic, fit)
        yield from _aei_samples(topic, fit)
    for topic, other, tables in camp_tables(divided_topics(present)):
        for tier, table in zip(TIERS, tables, strict=True):
            if (value := normalised_mutual_information(table)) is not None:
                yield metrics.ALIGNMENT.sample(value, topic, other, tier)
                yield metrics.ALIGNMENT_ACCOUNTS.sample(int(table.sum()), topic, other, tier)


def divided_topics(fits: Mapping[str, TopicFit]) -> dict[str, TopicFit]:
    """The fits that take part in alignment, in order of topic."""
    return {t: fits[t] for t in sorted(fits) if fits[t].camps == 2 and t != ALL_TOPICS}


def _camp_samples(topic: str, fit: TopicFit) -> Iterator[Sample]:
    sizes, links = fit.sizes.tolist(), fit.links
    yield metrics.TOPIC_ACCOUNTS.sample(sum(sizes), topic)
    yield metrics.TOPIC_LINKS.sample(int(links.sum() + links.trace()) // 2, topic)
    yield metrics.TOPIC_OUTSIDE.sample(fit.outside, topic)
    yield metrics.CAMPS.sample(fit.camps, topic)
    if fit.camp_evidence is not None:
        yield metrics.CAMP_EVIDENCE.sample(fit.camp_evidence, topic)
    for group in range(2 * fit.camps):
        camp, tier = divmod(group, 2)
        yield metrics.GROUP_SIZE.sample(sizes[group], topic, CAMP_NAMES[camp], TIERS[tier])


def _aei_samples(topic: str, fit: TopicFit) -> Iterator[Sample]:
    spectrum = aei_spectrum(fit.links, fit.sizes)
    if spectrum is None:
        return
    yield metrics.AEI.sample(spectrum.aei, topic)
    for component, shares, tiers in (
        ("elite_cohesion", spectrum.elite_cohesion, (0, 0)),
        ("mass_amplification", spectrum.mass_amplification, (0, 1)),
        ("mass_cohesion", spectrum.mass_cohesion, (1, 1)),
    ):
        links = fit.links[:2, :2][tiers], fit.links[2:, 2:][tiers]
        for camp, share, count in zip(CAMP_NAMES, shares, links, strict=True):
            yield metrics.AEI_COMPONENT.sample(share, topic, camp, component)
            yield metrics.COMPONENT_LINKS.sample(int(count), topic, camp, component)
    yield metrics.AEI_COMPONENT.sample(spectrum.bridge, topic, "", "bridge")
    yield metrics.COMPONENT_LINKS.sample(int(fit.links[:2, 2:].sum()), topic, "", "bridge")
