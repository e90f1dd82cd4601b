"""An alert's two sentences: what was seen, and what could innocently explain it."""

from msgspec.structs import replace

from riftwatch.schemas.alerts import COORDINATION, NOTICE, SPIKE, Alert, Pattern, SpikeEvidence
from riftwatch.schemas.events import ALL_TOPICS

# The first of these that an alert has gives its explanation.
_INNOCENT: dict[Pattern, str] = {
    "lockstep": "A call to share at a set moment, a scheduling tool or a notification to many "
    "followers can also cause such a burst.",
    "same_group": "Supporters or fans who organise openly, or who read one list, behave alike.",
    "popular_post": "One or two posts that spread by ordinary sharing would look like this.",
    "few_accounts": "Keen supporters, or a party's own staff, can also do this.",
    "new_accounts": "A story that reaches people who seldom take part, or a change in what is "
    "collected, also brings new accounts.",
    "broad": "A speech, a rally or a story about this side alone can also draw such attention.",
}
_INNOCENT_REPLIES = (
    "A provocative post, or one that someone well known pointed to, also draws replies."
)


def described(alert: Alert) -> Alert:
    """The alert with sentences that say no more than its fields do."""
    evidence = alert.evidence
    assert evidence
    events = "replies" if alert.layer == "reply" else "reposts"
    accounts = f"{evidence.accounts:,} {'account' if evidence.accounts == 1 else 'accounts'}"
    expected = f"about {alert.expected:,.0f}" if alert.expected >= 2 else "almost none"
    summary = (
        f"{_opening(alert, evidence)}: {alert.observed:,.0f} {events} by {accounts}, "
        f"where {expected} were expected{_signs(alert, evidence)}."
    )
    if evidence.one_camp and "broad" in alert.patterns:
        summary += " There is no opposing camp to compare with, so the evidence is weaker."
    innocent = next((_INNOCENT[each] for each in _INNOCENT if each in alert.patterns), None)
    return replace(
        alert, summary=summary, innocent=_INNOCENT_REPLIES if events == "replies" else innocent
    )


def _opening(alert: Alert, evidence: SpikeEvidence) -> str:
    who = alert.party and f"accounts of {alert.party}"
    if alert.account:
        who = f"{alert.account} ({alert.party})" if alert.party else alert.account
    where = f" on {alert.topic}" if alert.topic not in (None, ALL_TOPICS) else ""
    mostly = f", mostly of {who}" if who else ""
    if alert.kind == COORDINATION:
        return f"Accounts acting together in reposts{where}{mostly}"
    what = "A rise in reposts" if alert.severity == NOTICE else "Unusual amplification"
    if alert.kind == SPIKE:
        whose = "the elite" if evidence.one_camp else f"camp {alert.camp}'s elite"
        return f"{what} of {whose}{where or ' across all topics'}{mostly}"
    counts = [each.reposts for each in evidence.amplified_accounts[:1] if alert.account]
    if not who or (counts or [evidence.parties[alert.party or ""]])[0] < alert.observed:
        who = f"roster accounts{mostly}"
    return f"A pile-on of replies to {who}" if alert.layer == "reply" else f"{what} of {who}"


def _signs(alert: Alert, evidence: SpikeEvidence) -> str:
    signs = []
    if "lockstep" in alert.patterns and evidence.busiest_ten_seconds:
        signs.append(f"one post got {evidence.busiest_ten_seconds:,} in ten seconds")
    elif "lockstep" in alert.patterns:
        signs.append("one post got a burst within a minute")
    if "same_group" in alert.patterns and evidence.group_accounts:
        posts = evidence.group_posts
        what = f"several of the same {posts:,} posts" if posts else "the same authors several times"
        signs.append(f"{evidence.group_accounts:,} accounts each took up {what}")
    if "new_accounts" in alert.patterns:
        signs.append(f"{evidence.new_account_share:.0%} of the accounts are new")
    return "".join(f"; {sign}" for sign in signs)
