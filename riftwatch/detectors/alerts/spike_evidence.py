"""A spike as an alert, with the evidence that an observer needs."""

from typing import NamedTuple

import numpy as np

from riftwatch.detectors.alerts.base import Members, alert_id, moment
from riftwatch.detectors.alerts.reposts import BUCKET, PER_DAY, Reposts
from riftwatch.detectors.alerts.spike_day import SpikeDay, SpikeEpisode
from riftwatch.detectors.alerts.spike_extent import peak
from riftwatch.schemas.alerts import (
    ALERT_VERSION,
    SPIKE,
    Alert,
    AmplifiedAccount,
    AmplifiedPost,
    SpikeEvidence,
)
from riftwatch.schemas.arrays import Records, UInt64s
from riftwatch.schemas.catalogue.polarization import CAMP_NAMES
from riftwatch.schemas.events import ALL_TOPICS
from riftwatch.schemas.posts import is_nameable

_TOP_SOURCES, _TOP_TARGETS, _NAMED = 50, 5, 5
_USUAL_WITHIN = 7 * PER_DAY  # for a spike that is larger than the day before it


class _Crowd(NamedTuple):
    accounts: int
    new_share: float
    top_sources_share: float
    top_targets_share: float


def spike_alert(episode: SpikeEpisode, day: SpikeDay, members: Members) -> Alert:
    """The alert for an open episode, as it stands."""
    flow, camp = (episode.topic, episode.camp), CAMP_NAMES[episode.camp]
    observed = day.observed(flow, episode.start, episode.end)
    expected = day.expected(flow, episode.start, episode.end)
    evidence = _evidence(episode, day, members)
    where = "across all topics" if episode.topic == ALL_TOPICS else f"on {episode.topic}"
    whose = "the elite" if evidence.one_camp else f"camp {camp}'s elite"
    summary = (
        f"Unusual amplification of {whose} {where}: {observed.sum():,.0f} reposts by "
        f"{evidence.accounts:,} {'account' if evidence.accounts == 1 else 'accounts'}, "
        f"where about {expected.sum():,.0f} were expected."
    )
    if evidence.one_camp:
        summary += " There is no opposing camp to compare with, so the evidence is weaker."
    return Alert(
        version=ALERT_VERSION,
        id=alert_id(episode.raised * BUCKET, SPIKE, episode.topic, camp),
        kind=SPIKE,
        severity="warning",
        patterns=(),
        time=moment(episode.raised * BUCKET),
        started=moment(episode.start * BUCKET),
        peak=moment((episode.start + peak(observed, expected)) * BUCKET),
        topic=episode.topic,
        camp=camp,
        observed=float(observed.sum()),
        expected=round(float(expected.sum()), 1),
        summary=summary,
        evidence=evidence,
    )


def _evidence(episode: SpikeEpisode, day: SpikeDay, members: Members) -> SpikeEvidence:
    labels = day.labels[episode.topic]
    flow = (episode.topic, episode.camp)
    recent = day.reposts_in(flow, episode.start - PER_DAY, episode.end)
    if 2 * np.count_nonzero(recent["bucket"] >= episode.start) > len(recent):
        recent = day.reposts_in(flow, episode.start - _USUAL_WITHIN, episode.end)
    is_before = recent["bucket"] < episode.start
    before, during = recent[is_before], recent[~is_before]
    crowd, usual = _crowd(during, day.reposts), None
    if 0 < len(during) <= len(before):
        # These figures depend on the number of reposts, so compare with about as many.
        since = np.sort(before["bucket"])[-len(during)]
        usual = _crowd(before[before["bucket"] >= since], day.reposts)
    listed = during[np.isin(during["target"], members.pseudonyms)]
    post_names = day.reposts.post_names_since(episode.start // PER_DAY)
    return SpikeEvidence(
        one_camp=labels.camps == 1,
        accounts=crowd.accounts,
        new_account_share=crowd.new_share,
        top_sources_share=crowd.top_sources_share,
        top_targets_share=crowd.top_targets_share,
        busiest_source_share=_top_share(during["source"], 1),
        usual_accounts=usual.accounts if usual else None,
        usual_new_account_share=usual.new_share if usual else None,
        usual_top_sources_share=usual.top_sources_share if usual else None,
        usual_top_targets_share=usual.top_targets_share if usual else None,
        amplified_accounts=_amplified_accounts(listed, members),
        amplified_posts=_amplified_posts(listed, members, post_names),
        camp_parties=labels.parties[episode.camp],
    )


def _crowd(reposts: Records, history: Reposts) -> _Crowd:
    accounts = np.unique(reposts["source"])
    seen = history.seen_before(accounts, int(reposts["bucket"].min()))
    return _Crowd(
        len(accounts),
        float(np.mean(~seen)),
        _top_share(reposts["source"], _TOP_SOURCES),
        _top_share(reposts["target"], _TOP_TARGETS),
    )


def _amplified_accounts(listed: Records, members: Members) -> tuple[AmplifiedAccount, ...]:
    targets, counts = np.unique(listed["target"], return_counts=True)
    named = (members.by_pseudonym[target] for target in targets.tolist())
    accounts = [
        AmplifiedAccount(account=each.account, reposts=count, name=each.name, party=each.party)
        for each, count in zip(named, counts.tolist(), strict=True)
    ]
    # Ties go by name, because pseudonyms differ from one key to another.
    return tuple(sorted(accounts, key=lambda each: (-each.reposts, each.account))[:_NAMED])


def _amplified_posts(
    listed: Records, members: Members, post_names: dict[int, str]
) -> tuple[AmplifiedPost, ...]:
    named = listed[np.isin(listed["post"], np.fromiter(post_names, np.uint64))]
    named = named[np.argsort(named["target"], kind="stable")]
    _, firsts, counts = np.unique(named["post"], return_index=True, return_counts=True)
    posts = [
        AmplifiedPost(
            post=post_names[post], account=members.by_pseudonym[target].account, reposts=count
        )
        for (post, target), count in zip(
            named[["post", "target"]][firsts].tolist(), counts.tolist(), strict=True
        )
    ]
    posts.sort(key=lambda each: (-each.reposts, each.post, each.account))
    return tuple(filter(is_nameable, posts))[:_NAMED]


def _top_share(accounts: UInt64s, how_many: int) -> float:
    _, counts = np.unique(accounts, return_counts=True)
    return float(np.sort(counts)[-how_many:].sum() / len(accounts))
