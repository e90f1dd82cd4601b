"""Plain words for the kinds and patterns of alerts, the same in every output."""

from typing import NamedTuple

from riftwatch.schemas.alerts import COORDINATION, ROSTER, SHIFT, SPIKE, Kind, Pattern

REPLY_LAYER = "reply"


class KindWording(NamedTuple):
    title: str
    innocent: str  # for where the alert's own sentence is not at hand


class PatternWording(NamedTuple):
    title: str
    seen: str
    innocent: str


KIND_WORDS: dict[Kind, KindWording] = {
    SPIKE: KindWording(
        "Unusual amplification",
        "A rally, a broadcast or news that concerns one side can explain such a rise.",
    ),
    ROSTER: KindWording(
        "Unusual attention to a party or candidate",
        "A debate, an endorsement or a controversy can explain such a rise.",
    ),
    COORDINATION: KindWording(
        "Accounts acting together",
        "Volunteers and fans organise openly, and that looks the same.",
    ),
    SHIFT: KindWording(
        "Shift in polarization",
        "A change in collection or in the roster can explain it.",
    ),
}

PATTERN_WORDS: dict[Pattern, PatternWording] = {
    "popular_post": PatternWording(
        "A popular post",
        "Most of the attention went to one post or a few.",
        "Posts often spread like that by themselves.",
    ),
    "lockstep": PatternWording(
        "Lockstep",
        "Many accounts acted at nearly the same moment.",
        "A call to share at a set time, or a scheduling app, does that too.",
    ),
    "same_group": PatternWording(
        "The same group",
        "The same accounts took up several of the same posts.",
        "Members of one chat group, or readers of one thread, do that too.",
    ),
    "new_accounts": PatternWording(
        "New accounts",
        "Unusually many of the accounts had not been seen lately.",
        "A post that reaches a new audience, or wider collection, does that too.",
    ),
    "few_accounts": PatternWording(
        "Busy accounts",
        "Much of it came from accounts that were unusually busy.",
        "Some keen supporters are that busy.",
    ),
    "broad": PatternWording(
        "A broad rise",
        "Many accounts took part, and one popular post does not explain the rise.",
        "A busy news day does that too.",
    ),
}


def acts(layer: str | None) -> str:
    """What an alert about this layer counts."""
    return "replies" if layer == REPLY_LAYER else "reposts"
