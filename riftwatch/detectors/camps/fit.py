"""A topic's camps, elites and blocs, and how they carry over from one fit to the next."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from riftwatch.detectors.accounts import Subset, on_one_table, places_in
from riftwatch.detectors.camps.blocs import Blocs, find_blocs, named_blocs, packed_blocs
from riftwatch.detectors.camps.contest import Contest, contest, evidence
from riftwatch.detectors.camps.core import CORE_LINKS
from riftwatch.detectors.camps.elite import find_elite
from riftwatch.detectors.camps.names import (
    UNKNOWN,
    KnownAccounts,
    PackedAccounts,
    alike,
    carry,
    named,
)
from riftwatch.detectors.camps.split import Split
from riftwatch.detectors.camps.turnover import EMPTY_SKETCH, link_sketch, turnover
from riftwatch.detectors.graph import Graph, group_links
from riftwatch.schemas.arrays import Bools, Int8s, Int64s, UInt8s, UInt32s, UInt64s

# A refit searches afresh once this share of the links has changed since the last search,
# and after any change at all once `patience` has run out.
_SEARCH_TURNOVER = 0.1
# Of a large graph only the core is searched, until the changes add up to this much.
_WHOLE_TURNOVER = 0.5
# A side is a swarm if accounts with several links are under this fraction as common as overall.
_SWARM_SHARE = 0.25
# Camps are kept for as many absent accounts as the graph has shrunk by, plus up to this many.
_MORE_ABSENT = 20_000


@dataclass(frozen=True, eq=False)
class TopicFit:
    """Every field is a numpy array, a Python scalar, None, or a tuple of those."""

    members: Subset
    labels: UInt8s  # `camp` and `elite`, as two rows of bits
    camps: int  # 1 or 2
    # Nats saved against one block; at most 0 with one camp. None where no allowed split is known,
    # or while the only split that beats one block is still waiting.
    camp_evidence: float | None
    camps_changed: bool  # this fit replaced the last published split with a very different one
    # The links between the four GROUPS. A link inside a group counts once, on the diagonal.
    links: Int64s
    sizes: Int64s
    outside: int  # accounts in the smaller components
    blocs: Blocs | None  # None until `with_blocs` has fitted them

    # The rest serves only the next refit.
    known: PackedAccounts
    most_accounts: int  # the size of the largest graph so far, which limits the absent accounts
    adopted_at: int | None  # the first and the last fit that published the established split
    published_at: int | None
    rival: Int8s  # for `accounts`, the sides of a shorter but unpublished split; else empty
    rival_since: int | None  # when the rival first beat the established split and one block
    searched_links: UInt32s  # a sketch of the graph at the last search
    searched_at: int | None
    core_turnover: float  # the sum of the changes that only a search of the core has followed

    @property
    def accounts(self) -> UInt64s:
        """The accounts, ascending. `camp` and `elite` have this order. Each use unpacks them."""
        return self.members.accounts()

    @property
    def camp(self) -> Int8s:
        """0 for A and 1 for B; all 0 with one camp."""
        return np.unpackbits(self.labels[0], count=self.members.size()).view(np.int8)

    @property
    def elite(self) -> Bools:
        return np.unpackbits(self.labels[1], count=self.members.size()).view(np.bool_)

    @property
    def groups(self) -> Int8s:
        return group_numbers(self.camp, self.elite)

    @property
    def link_count(self) -> int:
        return int(self.links.sum() + self.links.trace()) // 2

    @property
    def bloc(self) -> Int8s:
        """Each account's bloc; all 0 with one."""
        return self.known_bloc if self.has_blocs else np.zeros(self.members.size(), np.int8)

    @property
    def has_blocs(self) -> bool:
        """Whether there are several."""
        return self.blocs is not None and len(self.blocs.sizes) > 1

    @property
    def known_bloc(self) -> Int8s:
        size = self.members.size()
        return self.blocs.known(size) if self.blocs else np.full(size, UNKNOWN, np.int8)


def group_numbers(camp: Int8s, elite: Bools) -> Int8s:
    """Each account's index in GROUPS: A's elite, A's mass, B's elite or B's mass."""
    return (2 * camp + ~elite).astype(np.int8, copy=False)


def packed_labels(camp: Int8s, elite: Bools) -> UInt8s:
    return np.packbits(np.stack([camp, elite]), axis=1)


def fit_topic(
    graph: Graph,
    previous: TopicFit | None,
    time: int,
    *,
    seed: int,
    min_camp_share: float,
    patience: int,
) -> TopicFit:
    """Fit camps and elites at event time `time`, in seconds, starting from the previous fit.

    Each camp holds at least `min_camp_share` of the accounts. A very different split replaces the
    established one only after it has been the shorter for `patience` seconds.
    """
    previous = previous or _NO_FIT
    earlier = previous.known.unpacked(previous.accounts, _or(previous.published_at, time))
    present = earlier.recall(graph.accounts, time)
    # While a rival waits, the accounts that came with it do not become veterans.
    cutoff = _or(previous.rival_since, time) - patience
    veterans = present.veterans(cutoff)
    sketch = link_sketch(graph)
    changed = _unsearched_turnover(previous, sketch, time, patience)
    core_turnover = previous.core_turnover + changed
    in_core = len(graph.neighbours) > 2 * CORE_LINKS and core_turnover < _WHOLE_TURNOVER
    result = contest(
        graph,
        present.camp,
        veterans,
        _old_rival(previous, graph),
        effort=changed**2,
        in_core=in_core,
        min_share=min_camp_share,
        seed=seed,
    )
    split, rival, rival_since = result.holder, result.rival, _rival_since(previous, result, time)
    adopted = (
        rival_since is not None
        and _may_take_over(previous, result, time, rival_since, patience)
        and not (previous.members.size() and _is_swarm(rival, graph))
    )
    if adopted:
        split, rival, rival_since = rival, None, None

    most_accounts = max(previous.most_accounts, len(graph.accounts))
    if split and split.evidence > 0:
        camps, saved = 2, split.evidence
        if adopted:
            returned = alike(split.side, present.former_camp)
            camp = named(split.side, present.former_camp if returned else present.camp)
            earlier, present = earlier.superseded(), present.superseded()
        else:
            camp = named(split.side, veterans)
        present = present._replace(camp=camp)
    else:
        camps, saved = 1, evidence(rival or split) if rival_since is None else -math.inf
        camp = np.zeros(len(graph.accounts), np.int8)

    room = most_accounts - max(len(graph.accounts) - _MORE_ABSENT, 0)
    known = PackedAccounts.of(present, earlier, room, cutoff)
    elite = find_elite(graph, camp)
    groups = group_numbers(camp, elite)
    return TopicFit(
        members=graph.members,
        labels=packed_labels(camp, elite),
        camps=camps,
        camp_evidence=saved if math.isfinite(saved) else None,
        camps_changed=adopted and previous.published_at is not None,
        links=group_links(graph, groups, 4),
        sizes=np.bincount(groups, minlength=4),
        outside=graph.outside,
        blocs=None,
        known=known,
        most_accounts=most_accounts,
        adopted_at=time if adopted else previous.adopted_at,
        published_at=time if camps == 2 else previous.published_at,
        rival=rival.side if rival else _NO_FIT.rival,
        rival_since=rival_since,
        searched_links=sketch if changed else previous.searched_links,
        searched_at=time if changed else previous.searched_at,
        core_turnover=core_turnover if in_core else 0.0,
    )


def with_blocs(fit: TopicFit, graph: Graph, previous: TopicFit | None, seed: int) -> TopicFit:
    """Add blocs to the `fit_topic` of this graph, starting from the previous fit's."""
    if not len(graph.accounts):
        return fit
    previous = previous or _NO_FIT
    known = carry(previous.known_bloc, places_in(previous.accounts, graph.accounts))
    # This is 0 until enough links have changed for the camps to be searched again.
    changed = turnover(previous.searched_links, fit.searched_links)
    unsearched = changed + (previous.blocs.turnover if previous.blocs else 1)
    blocs = find_blocs(graph, known, fit.camp, unsearched, may_move=changed > 0, seed=seed)
    return replace(fit, blocs=blocs)


def _old_rival(previous: TopicFit, graph: Graph) -> Int8s:
    if not len(previous.rival):
        return np.full(len(graph.accounts), UNKNOWN, np.int8)
    return carry(previous.rival, places_in(previous.accounts, graph.accounts))


def _unsearched_turnover(previous: TopicFit, sketch: UInt32s, time: int, patience: int) -> float:
    """The share of the links that has changed since the last search, or 0 if none is due."""
    changed = turnover(previous.searched_links, sketch)
    overdue = time - _or(previous.searched_at, time) > patience
    return changed if overdue or changed >= _SEARCH_TURNOVER else 0.0


def _is_swarm(split: Split | None, graph: Graph) -> bool:
    """Whether a side is nearly all accounts with one link, which an attacker can mass-produce."""
    if split is None:
        return False
    returning = np.bincount(split.side[graph.degrees > 1], minlength=2)
    due = np.bincount(split.side, minlength=2) * returning.sum() / len(split.side)
    return bool((returning < _SWARM_SHARE * due).any())


def _rival_since(previous: TopicFit, result: Contest, time: int) -> int | None:
    if evidence(result.rival) <= 0:
        return None
    return _or(previous.rival_since, time) if result.same_challenge else time


def _may_take_over(
    previous: TopicFit, result: Contest, time: int, rival_since: int, patience: int
) -> bool:
    if previous.adopted_at is None or previous.published_at is None:
        return True
    if evidence(result.holder) > 0:
        return time - rival_since >= patience
    # A split that no longer beats one block holds off a rival for no longer than it was published.
    stood = previous.published_at - previous.adopted_at
    return time - min(rival_since, previous.published_at) >= min(stood, patience)


def _or(time: int | None, default: int) -> int:
    return default if time is None else time


_NOBODY = KnownAccounts._make(np.empty(0, kind) for kind in ("u8", "i1", "i1", "u4", "u4"))
_NO_FIT = TopicFit(
    members=Subset.of(_NOBODY.accounts, np.empty(0, np.int32)),
    labels=np.empty((2, 0), np.uint8),
    camps=1,
    camp_evidence=None,
    camps_changed=False,
    links=np.zeros((4, 4), np.int64),
    sizes=np.zeros(4, np.int64),
    outside=0,
    blocs=None,
    known=PackedAccounts(
        np.empty((2, 2, 0), np.uint8), 0, np.empty(0, np.int32), _NOBODY.first_seen, _NOBODY
    ),
    most_accounts=0,
    adopted_at=None,
    published_at=None,
    rival=np.empty(0, np.int8),
    rival_since=None,
    searched_links=EMPTY_SKETCH,
    searched_at=None,
    core_turnover=0.0,
)


_OTHER_CAMPS_GROUPS = [2, 3, 0, 1]


def named_like(fit: TopicFit, model: TopicFit) -> TopicFit:
    """`fit`, with the names that `model` has for much the same camps and blocs."""
    places = places_in(model.accounts, fit.accounts)
    if fit.blocs and fit.has_blocs and model.has_blocs:
        blocs = named_blocs(
            fit.bloc, fit.blocs.links, carry(model.bloc, places), fit.blocs.turnover
        )
        fit = replace(fit, blocs=blocs)
    if fit.camps < 2 or model.camps < 2:
        return fit
    known = carry(model.camp, places)
    if not alike(fit.camp, known) or np.array_equal(named(fit.camp, known), fit.camp):
        return fit
    return replace(
        fit,
        labels=packed_labels(1 - fit.camp, fit.elite),
        known=fit.known.exchanged(),
        links=fit.links[np.ix_(_OTHER_CAMPS_GROUPS, _OTHER_CAMPS_GROUPS)],
        sizes=fit.sizes[_OTHER_CAMPS_GROUPS],
    )


def without(fits: Mapping[str, TopicFit], accounts: UInt64s) -> dict[str, TopicFit]:
    """Erase these accounts from the fits. Link and size totals change only at the next fit."""
    edited = [_unlabelled(fit, accounts) for fit in fits.values()]
    subsets = on_one_table([fit.members for fit in edited], fresh=True)
    return {
        topic: replace(fit, members=members)
        for topic, fit, members in zip(fits, edited, subsets, strict=True)
    }


def _unlabelled(fit: TopicFit, accounts: UInt64s) -> TopicFit:
    known, labelled = fit.known, fit.accounts
    stays = ~np.isin(labelled, accounts)
    present = known.present(labelled, 0).select(stays)
    absent = known.absent.select(~np.isin(known.absent.accounts, accounts))
    return replace(
        fit,
        members=fit.members.only(stays),
        labels=packed_labels(fit.camp[stays], fit.elite[stays]),
        blocs=fit.blocs and fit.blocs._replace(labels=packed_blocs(fit.known_bloc[stays])),
        rival=fit.rival[stays] if len(fit.rival) else fit.rival,
        known=PackedAccounts.of(present, absent, len(absent.accounts), known.settled_at),
    )
