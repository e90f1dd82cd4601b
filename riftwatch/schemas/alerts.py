"""An alert is one episode. As JSON it is one line of alerts.jsonl, with undefined fields left out.

Write it with `msgspec.json.encode(alert)` and read it with `msgspec.json.decode(line, type=Alert)`.
"""

from datetime import datetime
from typing import Literal

import msgspec

ALERT_VERSION: Literal[1] = 1
SPIKE: Literal["mass_amplification"] = "mass_amplification"
SHIFT: Literal["shift"] = "shift"
KINDS = (SPIKE, SHIFT)

# The columns of the flow table. `time` is the end of an hour, in Unix seconds, and `expected` is
# null while the detector is not ready.
FLOW_COLUMNS = ("time", "topic", "camp", "observed", "expected")


class _Record(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    pass


class AmplifiedAccount(_Record, frozen=True, kw_only=True):
    """A roster account, and the reposts that it got in the episode."""

    account: str
    reposts: int
    name: str | None = None
    party: str | None = None


class AmplifiedPost(_Record, frozen=True, kw_only=True):
    """A post of a roster account, and the reposts that it got in the episode."""

    post: str
    account: str
    reposts: int


class SpikeEvidence(_Record, frozen=True, kw_only=True):
    """About all the reposts behind `observed`: the ordinary ones cannot be told from the rest."""

    # With one camp there is no opposing camp to compare with, so the evidence is weaker.
    one_camp: bool
    accounts: int  # distinct accounts that reposted
    new_account_share: float  # of those, the share not seen in the three weeks before
    top_sources_share: float  # of the reposts, the share made by the 50 busiest accounts
    top_targets_share: float  # of the reposts, the share that went to the 5 most reposted accounts
    busiest_source_share: float  # of the reposts, the share made by one account
    # For comparison: as many of the camp's reposts from just before, if the last week had so many.
    usual_accounts: int | None = None
    usual_new_account_share: float | None = None
    usual_top_sources_share: float | None = None
    usual_top_targets_share: float | None = None
    amplified_accounts: tuple[AmplifiedAccount, ...] = ()  # most reposted first
    amplified_posts: tuple[AmplifiedPost, ...] = ()
    camp_parties: dict[str, int] = {}  # roster accounts in the camp, by party, largest first


class Movement(_Record, frozen=True, kw_only=True):
    """One measure's value at the start of a shift and at its peak."""

    metric: str
    labels: dict[str, str]
    before: float
    after: float


class Alert(_Record, frozen=True, kw_only=True):
    """For a spike, `observed` and `expected` are reposts from `started` to the end or to now.

    For a shift they are the first movement's value at the peak and at the start.
    """

    version: Literal[1]
    id: str
    kind: Literal["mass_amplification", "shift"]
    time: datetime  # the event time at which it could first be raised
    started: datetime
    peak: datetime
    ended: datetime | None = None  # None while it is open
    topic: str | None = None  # None for a shift in party modularity
    camp: str | None = None
    layer: str | None = None  # for a shift in party modularity
    other_topic: str | None = None  # for a shift in alignment
    observed: float
    expected: float
    summary: str  # plain text, for a person; it holds users' names for topics and layers
    evidence: SpikeEvidence | None = None  # for a spike
    movements: tuple[Movement, ...] = ()  # for a shift: what moved, the headline first
