"""The slow measures of parties and layers."""

from collections.abc import Iterator, Mapping
from itertools import permutations

import numpy as np

from riftwatch.detectors.measures.demodularity import distance_correlation
from riftwatch.detectors.measures.layer import Layer, among, strengths
from riftwatch.detectors.measures.modularity import inside_share, modularity
from riftwatch.detectors.measures.similarity import layer_nmi, layer_overlap
from riftwatch.detectors.measures.structure import party_structure
from riftwatch.engine.analyses.communities import community_samples
from riftwatch.engine.analyses.view import WindowView, layer_matrices
from riftwatch.engine.samples import defined, largest_parties
from riftwatch.schemas.arrays import Int64s
from riftwatch.schemas.catalogue import analyses as metrics
from riftwatch.schemas.catalogue.metric import Sample
from riftwatch.schemas.events import name_key
from riftwatch.schemas.roster import NO_PARTY

_STRUCTURE_LAYERS = ("support", "follow", "repost")  # the first that has links is used
_STRUCTURE = (
    metrics.PARTY_CENTRALIZATION,
    metrics.PARTY_PATH_LENGTH,
    metrics.PARTY_CORE,
    metrics.PARTY_CORE_ACCOUNTS,
)
_CORRELATION = (
    metrics.DISTANCE_CORRELATION,
    metrics.DISTANCE_CORRELATION_P,
    metrics.DISTANCE_CORRELATION_PARTIES,
)
_WITH_UNALIGNED = (None, metrics.PARTY_MODULARITY_WITH_UNALIGNED_ERROR)
_MODULARITY = (None, metrics.PARTY_MODULARITY_ERROR)
_INSIDE = (None, metrics.PARTY_INSIDE_SHARE_ERROR)
_OVERLAP = (metrics.LAYER_OVERLAP, metrics.LAYER_OVERLAP_ERROR)
_NMI = (metrics.LAYER_NMI, metrics.LAYER_NMI_ERROR)


def layer_samples(view: WindowView, *, live: bool) -> Iterator[Sample]:
    events, members = view.interactions, view.roster.members
    parties = np.array(view.roster.party_numbers, np.int64)
    groups = np.zeros(len(events.accounts), np.int64)  # 0 for the unaligned
    groups[events.members] = parties + 1
    # Members are sorted by id, so that searches depend on neither their order nor the key.
    order = np.array(sorted(range(len(members)), key=lambda member: members[member].account))
    aligned = order[parties[order] != NO_PARTY]

    on_roster, in_parties = {}, {}
    for name, layer in layer_matrices(events):
        if events.is_whole and strengths(layer)[groups > 0].any():
            yield from defined(_WITH_UNALIGNED, modularity(layer, groups), name)
        if (links := among(layer, events.members[order])).nnz:
            on_roster[name] = links
        if (links := among(layer, events.members[aligned])).nnz:
            in_parties[name] = links
            yield from defined(_MODULARITY, modularity(links, parties[aligned]), name)
            yield from defined(_INSIDE, inside_share(links, parties[aligned]), name)

    yield from _similarity_samples(on_roster)
    yield from _correlation_samples(view)
    yield from community_samples(view, in_parties, aligned, parties[aligned])
    if not live:
        yield from _structure_samples(view, in_parties, parties[aligned])


def _similarity_samples(layers: Mapping[str, Layer]) -> Iterator[Sample]:
    for name, layer in layers.items():
        yield metrics.LAYER_LINKS.sample(layer.nnz, name)
    for name, other in permutations(layers, 2):
        yield from defined(_OVERLAP, layer_overlap(layers[name], layers[other]), name, other)
        yield from defined(_NMI, layer_nmi(layers[name], layers[other]), name, other)


def _correlation_samples(view: WindowView) -> Iterator[Sample]:
    settings = view.settings
    positions = {name_key(party): place for party, place in settings.analyses.positions.items()}
    shown = largest_parties(view.roster, settings)
    places = [
        positions.get(name_key(party)) if party in shown else None for party in view.roster.parties
    ]
    for name, totals in sorted(view.layers.items()):
        correlation = distance_correlation(totals.party_weights[1:, 1:], places, settings.seed)
        yield from defined(_CORRELATION, correlation, name)


def _structure_samples(
    view: WindowView, layers: Mapping[str, Layer], parties: Int64s
) -> Iterator[Sample]:
    name = next((name for name in _STRUCTURE_LAYERS if name in layers), None)
    for party, number in largest_parties(view.roster, view.settings).items():
        accounts = np.flatnonzero(parties == number)
        yield metrics.PARTY_ACCOUNTS.sample(len(accounts), party)
        if name:
            structure = party_structure(among(layers[name], accounts), view.settings.seed)
            yield from defined(_STRUCTURE, structure, name, party)
