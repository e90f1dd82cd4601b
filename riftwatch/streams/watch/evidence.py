"""A spike as an alert, with the evidence that an observer needs."""

from typing import NamedTuple

import numpy as np

from riftwatch.detectors.spikes.buckets import BUCKET, PER_DAY
from riftwatch.detectors.spikes.extent import peak
from riftwatch.schemas.alerts import (
    ALERT_VERSION,
    SPIKE,
    Alert,
    AmplifiedAccount,
    AmplifiedPost,
    SpikeEvidence,
)
from riftwatch.schemas.arrays import Records, UInt64s
from riftwatch.schemas.events import ALL_TOPICS
from riftwatch.streams.watch.day import Day
from riftwatch.streams.watch.episode import Episode, alert_id, moment
from riftwatch.streams.watch.history import History
from riftwatch.streams.watch.labels import CAMP_NAMES, Members

_TOP_SOURCES, _TOP_TARGETS, _NAMED = 50, 5, 5


class _Crowd(NamedTuple):
    accounts: int
    new_share: float
    top_sources_share: float
    top_targets_share: float


def spike_alert(episode: Episode, day: Day, members: Members) -> Alert:
    """The alert for an open episode, as it stands."""
    stream, camp = (episode.topic, episode.camp), CAMP_NAMES[episode.camp]
    observed = day.observed(stream, episode.start, episode.end)
    expected = day.expected(stream, episode.start, episode.end)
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


def _evidence(episode: Episode, day: Day, members: Members) -> SpikeEvidence:
    labels = day.labels[episode.topic]
    flow = day.flow((episode.topic, episode.camp), episode.start - PER_DAY, episode.end)
    is_before = flow["bucket"] < episode.start
    before, during = flow[is_before], flow[~is_before]
    crowd, usual = _crowd(during, day.history), None
    if 0 < len(during) <= len(before):
        # These figures depend on the number of reposts, so compare with about as many.
        since = np.sort(before["bucket"])[-len(during)]
        usual = _crowd(before[before["bucket"] >= since], day.history)
    listed = during[np.isin(during["target"], np.fromiter(members.by_pseudonym, np.uint64))]
    post_names = day.history.post_names(episode.start // PER_DAY)
    return SpikeEvidence(
        one_camp=labels.camps == 1,
        accounts=crowd.accounts,
        new_account_share=crowd.new_share,
        top_sources_share=crowd.top_sources_share,
        top_targets_share=crowd.top_targets_share,
        usual_accounts=usual.accounts if usual else None,
        usual_new_account_share=usual.new_share if usual else None,
        usual_top_sources_share=usual.top_sources_share if usual else None,
        usual_top_targets_share=usual.top_targets_share if usual else None,
        amplified_accounts=_amplified_accounts(listed, members),
        amplified_posts=_amplified_posts(listed, members, post_names),
        camp_parties=labels.parties[episode.camp],
    )


def _crowd(reposts: Records, history: History) -> _Crowd:
    accounts = np.unique(reposts["source"])
    seen = history.seen_before(accounts, int(reposts["bucket"].min()))
    sources, targets = (
        sum(count for _, count in _commonest(reposts[end], top)) / len(reposts)
        for end, top in (("source", _TOP_SOURCES), ("target", _TOP_TARGETS))
    )
    return _Crowd(len(accounts), float(np.mean(~seen)), sources, targets)


def _amplified_accounts(listed: Records, members: Members) -> tuple[AmplifiedAccount, ...]:
    counted = _commonest(listed["target"], len(listed))
    accounts = [
        AmplifiedAccount(
            account=member.account, reposts=count, name=member.name, party=member.party
        )
        for member, count in ((members.by_pseudonym[target], count) for target, count in counted)
    ]
    # Ties go by name, because pseudonyms differ from one key to another.
    return tuple(sorted(accounts, key=lambda each: (-each.reposts, each.account))[:_NAMED])


def _amplified_posts(
    listed: Records, members: Members, post_names: dict[int, str]
) -> tuple[AmplifiedPost, ...]:
    pairs, counts = np.unique(
        np.stack([listed["post"], listed["target"]], axis=1), axis=0, return_counts=True
    )
    posts = [
        AmplifiedPost(
            post=post_names[post],
            account=members.by_pseudonym[target].account,
            reposts=count,
        )
        for (post, target), count in zip(pairs.tolist(), counts.tolist(), strict=True)
        if post in post_names
    ]
    return tuple(sorted(posts, key=lambda each: (-each.reposts, each.post, each.account))[:_NAMED])


def _commonest(values: UInt64s, how_many: int) -> list[tuple[int, int]]:
    distinct, counts = np.unique(values, return_counts=True)
    top = np.argsort(-counts)[:how_many]
    return list(zip(distinct[top].tolist(), counts[top].tolist(), strict=True))
