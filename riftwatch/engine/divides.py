"""A topic's divide and its blocs as samples: first the structure, then what a roster adds."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import combinations, product
from weakref import WeakKeyDictionary

import numpy as np

from riftwatch.detectors.camps.fit import TopicFit
from riftwatch.detectors.measures.aei import pair_aei
from riftwatch.detectors.measures.checks import camp_name, party_make_up
from riftwatch.detectors.measures.divide import divide_strength, is_political
from riftwatch.schemas.arrays import Int32s, Int64s, UInt64s
from riftwatch.schemas.catalogue import divides as metrics
from riftwatch.schemas.catalogue.divides import bloc_label
from riftwatch.schemas.catalogue.metric import Sample
from riftwatch.schemas.limits import MAX_BLOCS
from riftwatch.schemas.make_up import SHOWN_PARTIES
from riftwatch.schemas.roster import NO_PARTY, Roster


def strength_of(fit: TopicFit) -> float | None:
    """None while the only split that beats one block waits to be published."""
    if fit.camp_evidence is None and fit.rival_since is not None:
        return None
    links = fit.link_count
    return divide_strength(fit.camp_evidence or 0, int(fit.sizes.sum()), links) if links else None


def divide_samples(topic: str, fit: TopicFit) -> Iterator[Sample]:
    if (strength := strength_of(fit)) is not None:
        yield metrics.DIVIDE_STRENGTH.sample(strength, topic)
    if not fit.blocs:
        return
    links, sizes = fit.blocs.links, fit.blocs.sizes
    yield metrics.BLOCS.sample(len(fit.blocs.numbers()), topic)
    for bloc in _several_blocs(fit):
        yield metrics.BLOC_ACCOUNTS.sample(int(sizes[bloc]), topic, bloc_label(bloc))
    for pair in combinations(_several_blocs(fit), 2):
        if (aei := pair_aei(links, sizes, *pair)) is not None:
            yield metrics.BLOC_AEI.sample(aei, topic, *map(bloc_label, pair))


def repost_samples(
    topic: str, fit: TopicFit, sources: Int32s | Int64s, targets: Int32s | Int64s
) -> Iterator[Sample]:
    """The reposts' ends are places in the fit. None of them is a loop."""
    if blocs := _several_blocs(fit):
        bloc = fit.bloc.view(np.uint8)
        cells = bloc[sources] * MAX_BLOCS + bloc[targets]
        weights = np.bincount(cells, minlength=MAX_BLOCS**2).reshape(MAX_BLOCS, MAX_BLOCS)
        for pair in product(blocs, blocs):
            yield metrics.BLOC_REPOSTS.sample(int(weights[pair]), topic, *map(bloc_label, pair))


class PartyPlaces:
    """Where a roster's parties stand in the camps and blocs.

    `members` are the roster's pseudonyms. Each `shown` party gets samples of its own.
    """

    def __init__(self, roster: Roster, members: UInt64s, shown: Mapping[str, int]) -> None:
        parties = np.array(roster.party_numbers, np.int64)
        self._members, self._parties = members[parties != NO_PARTY], parties[parties != NO_PARTY]
        self._names, self._shown = roster.parties, shown
        # A live monitor takes many snapshots of one fit.
        self._samples: WeakKeyDictionary[TopicFit, list[Sample]] = WeakKeyDictionary()

    def samples(self, fits: Mapping[str, TopicFit], seed: int) -> Iterator[Sample]:
        for topic, fit in fits.items() if self._names else ():
            if fit not in self._samples:
                self._samples[fit] = list(self._of_topic(topic, fit, seed))
            yield from self._samples[fit]

    def _of_topic(self, topic: str, fit: TopicFit, seed: int) -> Iterator[Sample]:
        places, count = fit.members.find(self._members), len(self._names)
        places, parties = places[places >= 0], self._parties[places >= 0]
        if fit.camps == 2:
            yield metrics.DIVIDE_ROSTER_ACCOUNTS.sample(len(places), topic)
            make_up = party_make_up(fit.camp[places], parties, count)
            political = _is_political(tuple(map(tuple, make_up.tolist())), seed)
            if political is not None:
                yield metrics.DIVIDE_POLITICAL.sample(int(political), topic)
        if blocs := _several_blocs(fit):
            make_up = party_make_up(fit.bloc[places], parties, count, MAX_BLOCS)
            for bloc in blocs:
                yield from self._of_bloc(make_up, bloc, topic, bloc_label(bloc))

    def _of_bloc(self, make_up: Int64s, bloc: int, *labels: str) -> Iterator[Sample]:
        accounts = make_up[bloc].tolist()
        yield metrics.BLOC_ROSTER_ACCOUNTS.sample(sum(accounts), *labels)
        if name := camp_name(make_up, bloc, self._names):
            yield metrics.BLOC_NAME.sample(1, *labels, name)
        # A party that is small on the roster can still be large in a bloc.
        largest = np.argsort(-make_up[bloc], kind="stable")[:SHOWN_PARTIES].tolist()
        for party in sorted(n for n in {*self._shown.values(), *largest} if accounts[n]):
            name, in_each = self._names[party], make_up[:, party]
            yield metrics.BLOC_PARTY_ACCOUNTS.sample(accounts[party], *labels, name)
            if in_each.argmax() == bloc:
                share = accounts[party] / int(in_each.sum())
                yield metrics.PARTY_BLOC_SHARE.sample(share, *labels, name)


@lru_cache(maxsize=256)
def _is_political(make_up: tuple[tuple[int, ...], ...], seed: int) -> bool | None:
    """The test takes a thousand draws, and a make-up often stays the same from day to day."""
    return is_political(np.array(make_up), seed)


def _several_blocs(fit: TopicFit) -> list[int]:
    """The blocs' numbers, or none where there is only one."""
    return fit.blocs.numbers() if fit.blocs and fit.has_blocs else []
