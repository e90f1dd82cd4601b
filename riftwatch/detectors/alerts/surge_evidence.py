"""An episode as an alert, with evidence that an observer can defend. It is about groups only."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from scipy.special import pdtrik

from riftwatch.detectors.accounts import Lookup, distinct, numbered
from riftwatch.detectors.alerts.base import Members, moment
from riftwatch.detectors.alerts.flow import FlowLabels
from riftwatch.detectors.alerts.groups import SEVERAL
from riftwatch.detectors.alerts.lockstep import FLANK
from riftwatch.detectors.alerts.recent import event_times, post_keys
from riftwatch.detectors.alerts.reposts import BUCKET, PER_DAY, PER_HOUR, Reposts
from riftwatch.detectors.alerts.spike_extent import peak
from riftwatch.detectors.alerts.surge import Surge
from riftwatch.detectors.alerts.surge_words import described
from riftwatch.detectors.graph import link_pairs
from riftwatch.schemas.alerts import (
    ALERT_VERSION,
    NOTICE,
    SPIKE,
    WARNING,
    Alert,
    AmplifiedAccount,
    AmplifiedPost,
    Pattern,
    PostCurve,
    SpikeEvidence,
)
from riftwatch.schemas.arrays import Int32s, Int64s, Records, UInt64s
from riftwatch.schemas.batch import ABSENT
from riftwatch.schemas.catalogue.polarization import CAMP_NAMES
from riftwatch.schemas.posts import is_nameable

_TOP_SOURCES, _TOP_TARGETS, _NAMED, _CURVES = 50, 5, 5, 3
_STEPS = (5, 15, 60, 300, 900, 3600, 4 * 3600)  # seconds in a bar of a curve
_MOST_BARS = 60
_ACCOUNTS_ON_A_SHARED_POST = 5
_NEW_BEYOND_USUAL, _EACH_OF_A_FEW = 0.5, 5


class _Crowd(NamedTuple):
    accounts: int
    new_share: float
    top_sources_share: float
    top_targets_share: float


def surge_alert(
    surge: Surge, history: Reposts, labels: Mapping[str, FlowLabels], members: Members
) -> Alert | None:
    """The alert for an episode as it stands, or the one before if its events have been erased."""
    around = history.between(surge.start - 1, surge.end, surge.targets)
    during = around.compress(around["bucket"] >= surge.start)
    ended = None if surge.closed is None else moment(surge.end * BUCKET)
    if not len(during):
        return surge.alert and replace(surge.alert, ended=ended)
    observed = np.bincount(during["bucket"] - surge.start, minlength=surge.end - surge.start)
    expected = (surge.odds or 0) * (history.counts(surge.start, surge.end) - observed)
    flow = labels.get(surge.topic or "") if surge.kind == SPIKE else None
    evidence = _evidence(during, around, surge, history, flow, members)
    leader = next(iter(evidence.amplified_accounts), None)
    party, most = next(iter(evidence.parties.items()), (None, 0))
    alert = Alert(
        version=ALERT_VERSION,
        id=surge.id,
        kind=surge.kind,
        severity=WARNING if surge.warned else NOTICE,
        patterns=_patterns(surge, evidence, len(during)),
        time=moment((surge.warned or surge.raised) * BUCKET),
        started=moment(surge.start * BUCKET),
        peak=moment((surge.start + peak(observed.astype(float), expected)) * BUCKET),
        ended=ended,
        topic=surge.topic,
        camp=None if surge.camp is None else CAMP_NAMES[surge.camp],
        layer=None if surge.kind == SPIKE else surge.layer,
        party=party if 2 * most > len(during) else None,
        account=leader.account if leader and 2 * leader.reposts > len(during) else None,
        observed=float(len(during)),
        expected=round(float(expected.sum()), 1),
        summary="",
        evidence=evidence,
    )
    return described(alert)


def _patterns(surge: Surge, evidence: SpikeEvidence, events: int) -> tuple[Pattern, ...]:
    """Those that the tests found, and those that are plain from the evidence."""
    patterns, usual = set(surge.patterns), evidence.usual_new_account_share
    if usual is not None and evidence.new_account_share >= usual + _NEW_BEYOND_USUAL:
        patterns.add("new_accounts")
    if events >= _EACH_OF_A_FEW * evidence.accounts:
        patterns.add("few_accounts")
    return tuple(sorted(patterns))


def _evidence(
    during: Records,
    around: Records,
    surge: Surge,
    history: Reposts,
    flow: FlowLabels | None,
    members: Members,
) -> SpikeEvidence:
    crowd, before = _crowd(during, history), _as_many_before(history, surge.start, len(during))
    usual = _crowd(before, history) if len(before) else None
    listed = during.compress(Lookup(members.ascending).places(during["target"]) >= 0)
    accounts = _amplified_accounts(listed, members)
    parties: Counter[str] = Counter()
    for each in accounts:
        parties.update({each.party: each.reposts} if each.party else {})
    posts = _amplified_posts(listed, members, history.post_names_since(surge.start // PER_DAY))
    busiest, usual_busiest = _busiest_ten_seconds(around, surge.start * BUCKET)
    group_accounts, group_posts = _group(during)
    return SpikeEvidence(
        one_camp=flow is not None and flow.camps == 1,
        accounts=crowd.accounts,
        new_account_share=crowd.new_share,
        top_sources_share=crowd.top_sources_share,
        top_targets_share=crowd.top_targets_share,
        busiest_source_share=_top_share(during["source"], 1),
        usual_accounts=usual.accounts if usual else None,
        usual_new_account_share=usual.new_share if usual else None,
        usual_top_sources_share=usual.top_sources_share if usual else None,
        usual_top_targets_share=usual.top_targets_share if usual else None,
        amplified_accounts=tuple(accounts[:_NAMED]),
        amplified_posts=tuple(posts.values())[:_NAMED],
        camp_parties=flow.parties[surge.camp]
        if flow and (surge.camp or 0) < flow.camps and surge.camp is not None
        else {},
        parties=dict(sorted(parties.items(), key=lambda each: (-each[1], each[0]))),
        busiest_ten_seconds=busiest,
        usual_busiest_ten_seconds=usual_busiest,
        group_accounts=group_accounts,
        group_posts=group_posts,
        curves=tuple(_curves(during, posts, members)),
    )


def _as_many_before(history: Reposts, start: int, count: int) -> Records:
    """The figures of a crowd depend on its size. It is empty if the last week had too few."""
    for buckets in (PER_HOUR, PER_DAY, 7 * PER_DAY):
        so_far = np.cumsum(history.counts(start - buckets, start)[::-1])
        if so_far[-1] >= count:
            return history.between(start - 1 - int(np.searchsorted(so_far, count)), start)
    return history.between(start, start)


def _crowd(reposts: Records, history: Reposts) -> _Crowd:
    accounts = distinct(reposts["source"])
    seen = history.seen_before(accounts, int(reposts["bucket"].min()))
    return _Crowd(
        len(accounts),
        float(np.mean(~seen)),
        _top_share(reposts["source"], _TOP_SOURCES),
        _top_share(reposts["target"], _TOP_TARGETS),
    )


def _amplified_accounts(listed: Records, members: Members) -> list[AmplifiedAccount]:
    targets, counts = np.unique(listed["target"], return_counts=True)
    named = (members.by_pseudonym[target] for target in targets.tolist())
    accounts = [
        AmplifiedAccount(account=each.account, reposts=count, name=each.name, party=each.party)
        for each, count in zip(named, counts.tolist(), strict=True)
    ]
    # Ties go by name, because pseudonyms differ from one key to another.
    return sorted(accounts, key=lambda each: (-each.reposts, each.account))


def _amplified_posts(
    listed: Records, members: Members, post_names: Mapping[int, str]
) -> dict[tuple[int, int], AmplifiedPost]:
    """By the pseudonyms of post and author, the most reposted first."""
    numbers, examples = _posts(listed)
    counts = np.bincount(numbers)
    posts = {
        (post, target): AmplifiedPost(
            post=post_names[post], account=members.by_pseudonym[target].account, reposts=count
        )
        for (post, target), count in zip(
            listed[["post", "target"]][examples].tolist(), counts.tolist(), strict=True
        )
        if post in post_names
    }
    ranked = sorted(
        posts, key=lambda key: (-posts[key].reposts, posts[key].post, posts[key].account)
    )
    return {key: posts[key] for key in ranked if is_nameable(posts[key])}


def _busiest_ten_seconds(events: Records, since: int) -> tuple[int | None, float | None]:
    """The most that one post got, and the most that its pace in the minutes beside would give."""
    times = event_times(events)
    if not (times % 60).any():
        return None, None  # The times have been rounded.
    posts = numbered(post_keys(events))[1].astype(np.int64)
    keys = np.sort(posts << 33 | times)
    moments = keys[np.diff(keys, prepend=-1) > 0]
    edges = [np.searchsorted(keys, moments + gap) for gap in (-FLANK, 0, 10, 10 + FLANK)]
    before, inside, after = np.diff(edges, axis=0)
    most = inside[moments & (1 << 33) - 1 >= since].max()
    beside = np.maximum(before, after)[inside == most].max()
    # This is the median of the busiest of the twelve such windows in two minutes.
    usual = np.ceil(pdtrik(0.5 ** (10 / FLANK), beside * 10 / FLANK)) if beside else 1
    return int(most), float(max(usual, 1))


def _group(during: Records) -> tuple[int, int | None]:
    """The accounts that each took up several of the posts, and the posts that they share."""
    has_posts = bool((during["post"] != ABSENT).any())
    account, post = numbered(during["source"])[1], numbered(post_keys(during))[1]
    if has_posts:
        once = distinct(link_pairs(account, post).view(np.uint64))
        account, post = (once >> 32).astype(np.int32), once.astype(np.int32)
    taken = np.bincount(account)
    shared = np.bincount(post[taken[account] >= SEVERAL])
    posts = int(np.count_nonzero(shared >= _ACCOUNTS_ON_A_SHARED_POST))
    if posts < (SEVERAL if has_posts else 1):
        return 0, 0 if has_posts else None
    return int(np.count_nonzero(taken >= SEVERAL)), posts if has_posts else None


def _curves(
    during: Records, named: Mapping[tuple[int, int], AmplifiedPost], members: Members
) -> Iterator[PostCurve]:
    times = event_times(during)
    step = next((s for s in _STEPS if times.max() // s - times.min() // s < _MOST_BARS), _STEPS[-1])
    bars: Int64s = times // step - times.min() // step
    posts, examples = _posts(during)
    # Ties go by time, because pseudonyms differ from one key to another.
    for top in np.lexsort((np.bincount(posts, times), -np.bincount(posts)))[:_CURVES]:
        post, target = during[["post", "target"]][examples[top]].tolist()
        member = members.by_pseudonym.get(target)
        yield PostCurve(
            start=moment(int(times.min()) // step * step),
            step=step,
            counts=tuple(np.bincount(bars[posts == top], minlength=bars.max() + 1).tolist()),
            account=member.account if member else None,
            post=named[post, target].post if (post, target) in named else None,
        )


def _posts(events: Records) -> tuple[Int32s, Int64s]:
    """The number of each event's post, and a row of each post."""
    keys, numbers = numbered(post_keys(events))
    examples = np.empty(len(keys), np.int64)
    examples[numbers] = np.arange(len(events))
    return numbers, examples


def _top_share(accounts: UInt64s, how_many: int) -> float:
    _, counts = np.unique(accounts, return_counts=True)
    return float(np.sort(counts)[-how_many:].sum() / len(accounts))
