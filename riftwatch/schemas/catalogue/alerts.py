"""The detectors' readiness, the flow that they watch, and their episodes with the evidence."""

from collections.abc import Iterator, Sequence
from itertools import islice

from riftwatch.schemas.alerts import KINDS, WARNING, Alert, Movement, SpikeEvidence
from riftwatch.schemas.catalogue.metric import Metric, Sample

SPIKE_READY = Metric(
    "spike_ready",
    ("topic", "camp"),
    "1 if the camp is watched for spikes; 0 without enough history, and in a silence.",
)
SHIFT_READY = Metric(
    "shift_ready",
    ("topic", "other_topic", "layer"),
    "1 if the topic, pair or layer is watched for shifts; 0 without enough history or new events.",
)
COORDINATION_READY = Metric(
    "coordination_ready",
    (),
    "1 if roster amplification and coordination are watched for; 0 in a silence or with no input.",
)
FLOW_OBSERVED = Metric(
    "flow_observed",
    ("topic", "camp"),
    "Reposts of the camp's elite by accounts outside the elite, in the last hour.",
)
FLOW_EXPECTED = Metric(
    "flow_expected",
    ("topic", "camp"),
    "The flow that the rest of the activity in the last hour would lead one to expect.",
)
ATTENTION_OBSERVED = Metric(
    "attention_observed",
    ("layer", "party", "account"),
    "Reposts or replies that a party (no `account`) or a roster account got in the last 24 hours.",
)
ATTENTION_EXPECTED = Metric(
    "attention_expected",
    ("layer", "party", "account"),
    "The attention that its usual share of all activity leads one to expect, from the second day.",
)
ALERTS_OPEN = Metric("alerts_open", ("kind",), "Episodes that have not ended, notices included.")
WARNINGS_OPEN = Metric("warnings_open", ("kind",), "Of the open episodes, the warnings.")

# One series for each episode that is open or ended in the last day of event time.
_EPISODE = ("alert_id", "kind", "topic", "camp", "other_topic", "layer")
# This is recent once for each episode, however short, and never for old history.
ALERT_ACTIVE = Metric(
    "alert_active_seconds",
    (*_EPISODE, "severity"),
    "The last event time at which the episode was open.",
)
# These labels can change during an episode. On the other series that would notify again.
ALERT_DESCRIBED = Metric(
    "alert_described_seconds",
    (*_EPISODE, "severity", "party", "account", "patterns"),
    "The same time, labelled with whom the episode is about and its patterns, joined by commas.",
)
ALERT_RAISED = Metric(
    "alert_raised_seconds", _EPISODE, "The event time at which it reached its present severity."
)
ALERT_OBSERVED = Metric(
    "alert_observed", _EPISODE, "Reposts or replies so far, or a shifted measure's furthest value."
)
ALERT_EXPECTED = Metric(
    "alert_expected", _EPISODE, "The reposts or replies expected, or the value before a shift."
)
ALERT_STARTED = Metric(
    "alert_started_seconds", _EPISODE, "The event time from which the episode is counted."
)
ALERT_ACCOUNTS = Metric("alert_accounts", _EPISODE, "Distinct accounts behind a spike's reposts.")
ALERT_NEW_SHARE = Metric(
    "alert_new_account_share", _EPISODE, "Of a spike's accounts, the share not seen in three weeks."
)
ALERT_USUAL_NEW_SHARE = Metric(
    "alert_usual_new_account_share", _EPISODE, "The share of new accounts just before a spike."
)
ALERT_TOP_SHARE = Metric(
    "alert_top_sources_share", _EPISODE, "Of a spike's reposts, the 50 busiest accounts' share."
)
ALERT_USUAL_TOP_SHARE = Metric(
    "alert_usual_top_sources_share", _EPISODE, "The 50 busiest accounts' share just before a spike."
)
ALERT_ONE_CAMP = Metric(
    "alert_one_camp", _EPISODE, "1 if a spike has no opposing camp to be compared with, else 0."
)
ALERT_AMPLIFIED = Metric(
    "alert_amplified",
    (*_EPISODE, "account"),
    "Reposts in a spike of one of the roster accounts that got the most.",
)
ALERT_PARTY = Metric(
    "alert_party_amplified",
    (*_EPISODE, "party"),
    "Reposts in a spike of one of the five parties that got the most.",
)
ALERT_BUSIEST = Metric(
    "alert_busiest_ten", _EPISODE, "The most reposts that one post got in ten seconds."
)
ALERT_USUAL_BUSIEST = Metric(
    "alert_usual_busiest_ten", _EPISODE, "The most that the post's own curve leads one to expect."
)
ALERT_GROUP_ACCOUNTS = Metric(
    "alert_group_accounts", _EPISODE, "Accounts that each took up several of the same posts."
)
ALERT_GROUP_POSTS = Metric("alert_group_posts", _EPISODE, "The posts that this group shares.")
ALERT_CHANGE = Metric(
    "alert_change", (*_EPISODE, "measure"), "How far the measure that leads a shift has moved."
)

_MOST_PARTIES = 5


def open_samples(still_open: Sequence[Alert]) -> Iterator[Sample]:
    """Count the open alerts of each kind, and the warnings among them."""
    for kind in KINDS:
        severities = [alert.severity for alert in still_open if alert.kind == kind]
        yield ALERTS_OPEN.sample(len(severities), kind)
        yield WARNINGS_OPEN.sample(severities.count(WARNING), kind)


def episode_samples(alert: Alert, last_open: int) -> Iterator[Sample]:
    """An alert and its evidence as metrics, which is how they reach dashboards and messages."""
    subject = (alert.topic, alert.camp, alert.other_topic, alert.layer)
    episode = (alert.id, alert.kind, *(name or "" for name in subject))
    yield ALERT_ACTIVE.sample(last_open, *episode, alert.severity)
    description = (alert.party or "", _named_account(alert), ",".join(alert.patterns))
    yield ALERT_DESCRIBED.sample(last_open, *episode, alert.severity, *description)
    yield ALERT_RAISED.sample(int(alert.time.timestamp()), *episode)
    yield ALERT_OBSERVED.sample(alert.observed, *episode)
    yield ALERT_EXPECTED.sample(alert.expected, *episode)
    yield ALERT_STARTED.sample(int(alert.started.timestamp()), *episode)
    if alert.evidence:
        yield from _spike_samples(alert.evidence, episode)
    for headline in alert.movements[:1]:
        yield ALERT_CHANGE.sample(headline.after - headline.before, *episode, _measure(headline))


def _spike_samples(evidence: SpikeEvidence, episode: tuple[str, ...]) -> Iterator[Sample]:
    for metric, value in (
        (ALERT_ACCOUNTS, evidence.accounts),
        (ALERT_NEW_SHARE, evidence.new_account_share),
        (ALERT_USUAL_NEW_SHARE, evidence.usual_new_account_share),
        (ALERT_TOP_SHARE, evidence.top_sources_share),
        (ALERT_USUAL_TOP_SHARE, evidence.usual_top_sources_share),
        (ALERT_ONE_CAMP, int(evidence.one_camp)),
        (ALERT_BUSIEST, evidence.busiest_ten_seconds),
        (ALERT_USUAL_BUSIEST, evidence.usual_busiest_ten_seconds),
        (ALERT_GROUP_ACCOUNTS, evidence.group_accounts),
        (ALERT_GROUP_POSTS, evidence.group_posts),
    ):
        if value is not None:
            yield metric.sample(value, *episode)
    for each in evidence.amplified_accounts:
        details = ", ".join(filter(None, (each.name, each.party)))
        account = f"{each.account} ({details})" if details else each.account
        yield ALERT_AMPLIFIED.sample(each.reposts, *episode, account)
    for party, reposts in islice(evidence.parties.items(), _MOST_PARTIES):
        yield ALERT_PARTY.sample(reposts, *episode, party)


def _named_account(alert: Alert) -> str:
    """The account that the alert is about, with its name if the evidence has that."""
    for each in alert.evidence.amplified_accounts if alert.evidence else ():
        if each.account == alert.account and each.name:
            return f"{each.account} ({each.name})"
    return alert.account or ""


def _measure(movement: Movement) -> str:
    """Such as `AEI`, `mass amplification` or `elite alignment`."""
    name = movement.labels.get("component", movement.metric).replace("_", " ").replace("aei", "AEI")
    return f"{movement.labels.get('tier', '')} {name}".strip()
