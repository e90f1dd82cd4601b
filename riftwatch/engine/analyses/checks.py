"""Each topic's elite and camps against the roster, and against the direction of reposts."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from riftwatch.detectors.accounts import places_in
from riftwatch.detectors.camps.fit import TopicFit
from riftwatch.detectors.measures import checks
from riftwatch.detectors.measures.layer import layer_of
from riftwatch.engine.analyses.view import WindowView
from riftwatch.engine.divides import repost_samples
from riftwatch.engine.samples import defined, largest_parties, whole_topics
from riftwatch.engine.window import Interactions
from riftwatch.schemas.arrays import Int32s, Int64s
from riftwatch.schemas.catalogue import analyses as metrics
from riftwatch.schemas.catalogue.metric import Sample
from riftwatch.schemas.catalogue.polarization import CAMP_NAMES
from riftwatch.schemas.events import ALL_TOPICS, layer_name, topics_in
from riftwatch.schemas.make_up import SHOWN_PARTIES
from riftwatch.schemas.roster import NO_PARTY, Roster
from riftwatch.schemas.settings import Settings

_RATIO = (
    metrics.ELITE_ROSTER_RATIO,
    metrics.ELITE_ROSTER_RATIO_LOW,
    metrics.ELITE_ROSTER_RATIO_HIGH,
)
_INFLOW = (metrics.ELITE_INFLOW_SHARE, metrics.ELITE_INFLOW_SHARE_ERROR)


def check_samples(view: WindowView) -> Iterator[Sample]:
    events = view.interactions
    # The order of all accounts serves only the measures that read all events.
    by_pseudonym = np.argsort(events.accounts if events.is_whole else events.accounts[:0])
    pseudonyms = events.accounts[by_pseudonym]
    layer = layer_name(view.settings.camps.layer)
    for topic, fit in whole_topics(view.fits).items():
        if events.is_whole:
            places = np.empty(len(pseudonyms), np.int32)  # of each account in the fit, or -1
            places[by_pseudonym] = places_in(fit.accounts, pseudonyms)
            ends = _reposts(events, layer, topic, places)
            reposts, groups = layer_of(*ends, fit.members.size()), fit.groups
            for camp in range(fit.camps):
                inflow = checks.elite_inflow_share(reposts, groups, camp)
                yield from defined(_INFLOW, inflow, topic, CAMP_NAMES[camp])
            yield from repost_samples(topic, fit, *ends)

        members = fit.members.find(events.accounts[events.members])
        yield from roster_samples(topic, fit, members, view.roster, view.settings)


def roster_samples(
    topic: str, fit: TopicFit, members: Int32s | Int64s, roster: Roster, settings: Settings
) -> Iterator[Sample]:
    """`members` has each roster account's place in the fit, or -1."""
    on_roster = np.zeros(fit.members.size(), np.bool_)
    on_roster[members[members >= 0]] = True
    yield from defined(
        _RATIO, checks.elite_roster_ratio(fit.elite, on_roster, settings.seed), topic
    )
    if fit.camps == 2:
        parties, names = np.array(roster.party_numbers, np.int64), roster.parties
        aligned = (members >= 0) & (parties != NO_PARTY)
        make_up = checks.party_make_up(fit.camp[members[aligned]], parties[aligned], len(names))
        yield from _make_up_samples(topic, make_up, names, largest_parties(roster, settings))


def _reposts(events: Interactions, layer: str, topic: str, places: Int32s) -> tuple[Int32s, Int32s]:
    """The sources and targets of the reposts inside the topic's graph, as places in its fit."""
    chosen = events.layers == _code(events.layer_names, layer)
    if topic != ALL_TOPICS:
        # The last entry serves NO_CODE, which is -1.
        has_topic = np.array([*(topic in topics_in(each) for each in events.topic_sets), False])
        chosen &= has_topic[events.topics]
    sources, targets = places[events.sources[chosen]], places[events.targets[chosen]]
    inside = (sources >= 0) & (targets >= 0)
    return sources[inside], targets[inside]


def _code(names: tuple[str, ...], name: str) -> int:
    return names.index(name) if name in names else -1


def _make_up_samples(
    topic: str, make_up: Int64s, names: Sequence[str], shown: Mapping[str, int]
) -> Iterator[Sample]:
    for camp, camp_label in enumerate(CAMP_NAMES):
        accounts = make_up[camp].tolist()
        total = sum(accounts)
        # A party that is small on the roster can still be large in a camp.
        largest = np.argsort(-make_up[camp], kind="stable")[:SHOWN_PARTIES].tolist()
        numbers = {*shown.values(), *(number for number in largest if accounts[number])}
        for number in sorted(numbers) if total else ():
            labels = topic, camp_label, names[number]
            yield metrics.CAMP_PARTY_ACCOUNTS.sample(accounts[number], *labels)
            yield metrics.CAMP_PARTY_SHARE.sample(accounts[number] / total, *labels)
        if name := checks.camp_name(make_up, camp, names):
            yield metrics.CAMP_NAME.sample(1, topic, camp_label, name)
