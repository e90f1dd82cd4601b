"""What follows at once from the party matrices and the fits' totals."""

from collections.abc import Iterator, Mapping
from itertools import permutations
from math import isnan

from riftwatch.detectors.hierarchy.impact import contributions, marginal_polarization
from riftwatch.detectors.modularity import party_modularity
from riftwatch.detectors.multiplex.demodularity import demodularity
from riftwatch.detectors.topic_fit import TopicFit
from riftwatch.schemas.catalogue import analyses as metrics
from riftwatch.schemas.catalogue.metric import Sample
from riftwatch.schemas.catalogue.polarization import CAMP_NAMES, TIERS
from riftwatch.schemas.roster import Roster
from riftwatch.schemas.settings import Settings
from riftwatch.streams.analyses.parties import largest_parties
from riftwatch.streams.window import LayerTotals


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
    for topic, fit in sorted(fits.items()):
        for (camp, tier), value in marginal_polarization(fit.links, fit.sizes).items():
            yield metrics.MARGINAL_POLARIZATION.sample(value, topic, *_group(camp, tier))
        for (camp, tier), (part, accounts) in contributions(fit.links, fit.sizes).items():
            yield metrics.AEI_CONTRIBUTION.sample(part, topic, *_group(camp, tier))
            yield metrics.GROUP_SHARE.sample(accounts, topic, *_group(camp, tier))


def _group(camp: int | None, tier: int) -> tuple[str, str]:
    return "" if camp is None else CAMP_NAMES[camp], TIERS[tier]


def _party_samples(layer: str, totals: LayerTotals, parties: Mapping[str, int]) -> Iterator[Sample]:
    aligned = totals.party_weights[1:, 1:]
    # Among the unaligned alone modularity is always 0, which would read as a finding.
    has_parties = totals.party_weights.sum() > totals.party_weights[0, 0]
    if has_parties and (value := party_modularity(totals.party_weights)) is not None:
        yield metrics.PARTY_MODULARITY_WITH_UNALIGNED.sample(value, layer)
    if not aligned.any():
        return
    yield metrics.PARTY_INSIDE_SHARE.sample(int(aligned.trace()) / int(aligned.sum()), layer)
    scores = demodularity(aligned)
    for party, other in permutations(parties, 2):
        if not isnan(score := float(scores[parties[party], parties[other]])):
            yield metrics.DEMODULARITY.sample(score, layer, party, other)
