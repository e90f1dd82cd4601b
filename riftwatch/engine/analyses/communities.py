"""The communities of aligned accounts: how they compare, and what they talk about."""

from collections.abc import Iterator, Mapping
from itertools import permutations

import numpy as np
import polars as pl

from riftwatch.detectors.measures.communities import find_communities
from riftwatch.detectors.measures.layer import Layer
from riftwatch.detectors.measures.similarity import group_nmi
from riftwatch.detectors.measures.words import characteristic_words
from riftwatch.engine.analyses.view import TEXT_LAYERS, WindowView
from riftwatch.engine.pseudonyms import pseudonyms
from riftwatch.engine.samples import defined
from riftwatch.schemas.arrays import Int64s
from riftwatch.schemas.catalogue import analyses as metrics
from riftwatch.schemas.catalogue.metric import Sample

# As in the paper's Table 5.
_LARGEST = 5
_WORDS = 10

_MODULARITY = (metrics.COMMUNITY_MODULARITY, metrics.COMMUNITY_MODULARITY_ERROR)
_WITH_PARTIES = (metrics.COMMUNITY_PARTY_NMI, metrics.PARTY_COMMUNITY_NMI)


def community_samples(
    view: WindowView, layers: Mapping[str, Layer], members: Int64s, parties: Int64s
) -> Iterator[Sample]:
    """Account n of each layer is the roster's member `members[n]`, of party `parties[n]`."""
    found = {}
    for name, layer in layers.items():
        if result := find_communities(layer, view.settings.seed):
            found[name], score = result
            yield from defined(_MODULARITY, score, name)
    for name, groups in found.items():
        sizes = np.bincount(groups[groups >= 0]).tolist()
        yield metrics.COMMUNITIES.sample(len(sizes), name)
        for number, size in enumerate(sizes[:_LARGEST], 1):
            yield metrics.COMMUNITY_SIZE.sample(size, name, str(number))
        shares = group_nmi(groups, parties), group_nmi(parties, groups)
        yield from defined(_WITH_PARTIES, shares, name)
        if name in TEXT_LAYERS and len(view.texts):
            yield from _word_samples(view, name, members[groups >= 0], groups[groups >= 0])
    for name, other in permutations(found, 2):
        share = group_nmi(found[name], found[other])
        yield from defined([metrics.COMMUNITY_NMI], [share], name, other)


def _word_samples(
    view: WindowView, layer: str, members: Int64s, groups: Int64s
) -> Iterator[Sample]:
    texts = (
        view.texts.filter(layer=layer)
        .select("text", author=pl.col("member").cast(pl.Int64))
        .join(pl.DataFrame({"author": members, "community": groups + 1}), on="author")
    )
    words = characteristic_words(texts, view.settings.analyses)
    events = view.interactions
    citizens = np.delete(events.accounts, events.members)
    names_a_citizen = np.isin(pseudonyms(words["word"], view.key), citizens)
    words = words.filter(~names_a_citizen).filter(
        pl.col("community") <= _LARGEST, pl.int_range(pl.len()).over("community") < _WORDS
    )
    for community, word, pmi in words.iter_rows():
        yield metrics.COMMUNITY_WORD.sample(pmi, layer, str(community), word)
