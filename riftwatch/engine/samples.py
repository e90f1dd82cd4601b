"""The measures that every snapshot can afford, under the names that users see."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, permutations
from math import isnan

from riftwatch.detectors.camps.fit import TopicFit
from riftwatch.detectors.measures.aei import aei_spectrum, contributions, marginal_polarization
from riftwatch.detectors.measures.alignment import camp_tables, normalised_mutual_information
from riftwatch.detectors.measures.demodularity import demodularity
from riftwatch.detectors.measures.modularity import party_modularity
from riftwatch.engine.divides import divide_samples
from riftwatch.engine.silences import silent_samples
from riftwatch.engine.window import LayerTotals, WindowTotals, apart_from, is_apart
from riftwatch.schemas.arrays import Int64s
from riftwatch.schemas.catalogue import analyses
from riftwatch.schemas.catalogue import polarization as metrics
from riftwatch.schemas.catalogue.metric import Metric, Sample
from riftwatch.schemas.catalogue.polarization import CAMP_NAMES, GROUPS, TIERS
from riftwatch.schemas.events import ALL_TOPICS
from riftwatch.schemas.roster import Roster
from riftwatch.schemas.settings import Settings
from riftwatch.schemas.silence import Silence, silent_seconds

COUNTS = (metrics.WINDOW_EVENTS, metrics.PARTY_MODULARITY, metrics.PARTY_LINKS)


def window_samples(
    window: WindowTotals, silences: Sequence[Silence], first: int
) -> Iterator[Sample]:
    if window.since is not None:
        start = min(max(window.since, first, window.end - window.length), window.end)
        silent = silent_seconds((each for each in silences if each.is_total), start, window.end)
        yield metrics.WINDOW_COVERAGE.sample((window.end - start - silent) / window.length)
    yield from silent_samples(silences, has_events=window.since is not None)
    yield from count_samples(window.layers)


def count_samples(layers: Mapping[str, LayerTotals]) -> Iterator[Sample]:
    """These are the COUNTS."""
    for layer, totals in sorted(layers.items()):
        yield metrics.WINDOW_EVENTS.sample(totals.events, layer)
        aligned = totals.party_weights[1:, 1:]
        if (modularity := party_modularity(aligned)) is not None:
            yield metrics.PARTY_MODULARITY.sample(modularity, layer)
            yield metrics.PARTY_LINKS.sample(int(aligned.sum()), layer)


def fit_samples(fits: Mapping[str, TopicFit]) -> Iterator[Sample]:
    for topic, fit in whole_topics(fits).items():
        if fit.members.size():
            yield from _camp_samples(topic, fit)
            yield from _aei_samples(topic, fit)
            yield from divide_samples(topic, fit)
    for topic, other, tables in alignment_tables(fits):
        for tier, table in zip(TIERS, tables, strict=True):
            if (value := normalised_mutual_information(table)) is not None:
                yield metrics.ALIGNMENT.sample(value, topic, other, tier)
                yield metrics.ALIGNMENT_ACCOUNTS.sample(int(table.sum()), topic, other, tier)


def whole_topics(fits: Mapping[str, TopicFit]) -> dict[str, TopicFit]:
    """The fits in order of topic, without those that serve only alignment."""
    return {name: fits[name] for name in sorted(fits) if not is_apart(name)}


def alignment_tables(fits: Mapping[str, TopicFit]) -> Iterator[tuple[str, str, Int64s]]:
    """Each pair of divided topics, with its `camp_tables` apart from the posts that they share."""

    without = {(apart_from(name)[0], other): name for name in fits for other in apart_from(name)[1]}

    def apart(topic: str, other: str) -> str:
        return without.get((topic, other), topic)

    topics = [topic for topic in whole_topics(fits) if topic != ALL_TOPICS]
    divided = {name: fit for name, fit in fits.items() if fit.camps == 2 and name != ALL_TOPICS}
    compared = {
        (topic, other): names
        for topic, other in combinations(topics, 2)
        if divided.keys() >= set(names := (apart(topic, other), apart(other, topic)))
    }
    for pair, tables in zip(compared, camp_tables(divided, compared.values()), strict=True):
        yield *pair, tables


def _camp_samples(topic: str, fit: TopicFit) -> Iterator[Sample]:
    sizes = fit.sizes.tolist()
    yield metrics.TOPIC_ACCOUNTS.sample(sum(sizes), topic)
    yield metrics.TOPIC_LINKS.sample(fit.link_count, topic)
    yield metrics.TOPIC_OUTSIDE.sample(fit.outside, topic)
    yield metrics.CAMPS.sample(fit.camps, topic)
    if fit.camp_evidence is not None:
        yield metrics.CAMP_EVIDENCE.sample(fit.camp_evidence, topic)
    for group in range(2 * fit.camps):
        yield metrics.GROUP_SIZE.sample(sizes[group], topic, *GROUPS[group])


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


def quick_samples(
    layers: Mapping[str, LayerTotals],
    fits: Mapping[str, TopicFit],
    roster: Roster,
    settings: Settings,
) -> Iterator[Sample]:
    """The measures that every snapshot can afford."""
    parties = largest_parties(roster, settings)
    for layer, totals in sorted(layers.items()):
        yield from _party_samples(layer, totals, parties)
    yield from impact_samples(fits)


def impact_samples(fits: Mapping[str, TopicFit]) -> Iterator[Sample]:
    for topic, fit in whole_topics(fits).items():
        for (camp, tier), value in marginal_polarization(fit.links, fit.sizes).items():
            yield analyses.MARGINAL_POLARIZATION.sample(value, topic, *_group(camp, tier))
        for (camp, tier), (part, accounts) in contributions(fit.links, fit.sizes).items():
            yield analyses.AEI_CONTRIBUTION.sample(part, topic, *_group(camp, tier))
            yield analyses.GROUP_SHARE.sample(accounts, topic, *_group(camp, tier))


def _group(camp: int | None, tier: int) -> tuple[str, str]:
    return "" if camp is None else CAMP_NAMES[camp], TIERS[tier]


def _party_samples(layer: str, totals: LayerTotals, parties: Mapping[str, int]) -> Iterator[Sample]:
    aligned = totals.party_weights[1:, 1:]
    # Among the unaligned alone modularity is always 0, which would read as a finding.
    has_parties = totals.party_weights.sum() > totals.party_weights[0, 0]
    if has_parties and (value := party_modularity(totals.party_weights)) is not None:
        yield analyses.PARTY_MODULARITY_WITH_UNALIGNED.sample(value, layer)
    if not aligned.any():
        return
    yield analyses.PARTY_INSIDE_SHARE.sample(int(aligned.trace()) / int(aligned.sum()), layer)
    scores = demodularity(aligned)
    for party, other in permutations(parties, 2):
        if not isnan(score := float(scores[parties[party], parties[other]])):
            yield analyses.DEMODULARITY.sample(score, layer, party, other)


def largest_parties(roster: Roster, settings: Settings) -> dict[str, int]:
    """The number of each party that gets results of its own. This bounds the series."""
    numbered = sorted(enumerate(roster.parties), key=lambda entry: -roster.party_sizes[entry[1]])
    return {party: n for n, party in sorted(numbered[: settings.analyses.largest_parties])}


def defined(
    metrics: Sequence[Metric | None], values: Sequence[float | None] | None, *labels: str
) -> Iterator[Sample]:
    """A sample of each metric from the value in its place. None skips one published elsewhere."""
    if values is None:
        return
    for metric, value in zip(metrics, values, strict=True):
        if metric and value is not None:
            yield metric.sample(value, *labels)
