"""What happens in a simulated election. A `day` counts from the start, and may be a fraction."""

from dataclasses import dataclass
from datetime import date
from typing import Any, Literal, get_args

from riftwatch.schemas.catalogue.polarization import CAMP_NAMES
from riftwatch.schemas.errors import InputError

Kind = Literal[
    "swarm", "repeaters", "ramp", "ring", "lockstep", "candidate_swarm", "party_push", "pile_on"
]
# The default `accounts` and `posts` of the kinds of campaign that take no `factor`.
GROUP_SIZES = {
    "ring": (50, 6),
    "lockstep": (150, 1),
    "candidate_swarm": (250, 4),
    "party_push": (250, 4),
    "pile_on": (250, 4),
}
# Fields of a scenario without viral posts, threads or regular audiences: `Scenario(**CALM)`.
CALM: dict[str, Any] = {"viral_share": 0, "thread_share": 0, "loyalty": 0}


@dataclass(frozen=True)
class Topic:
    name: str
    camp_share: float = 0.6  # of accounts in camp A, the larger; 1 makes a topic with one camp
    volume: float = 1.0  # a multiple of the scenario's reposts per hour
    crossing: float = 0.06  # the share of reposts that go to the other camp, when camps are equal
    # The shares of accounts whose camp follows their place between left and right.
    elite_alignment: float = 0.95
    mass_alignment: float = 0.75


@dataclass(frozen=True)
class Campaign:
    """Arranged attention for the elite of one camp.

    Three kinds multiply that elite's ordinary reposts from outside it by `factor`. A `swarm` is new
    accounts that repost once each. `repeaters` are a few dozen accounts that repost again and
    again. In a `ramp` established accounts build up over the first half.

    In the others, each of `accounts` acts `posts` times on the camp's candidates. A `ring` reposts
    one candidate after another, each within `seconds` (600). A `lockstep` is over within `seconds`
    (10), whatever its `hours`. A `candidate_swarm` is new accounts that repost the least famous
    candidate. A `party_push` is spread over the camp's largest party. In a `pile_on` the other
    camp replies to one candidate.
    """

    kind: Kind
    topic: str
    camp: str
    day: float
    hours: float = 4
    factor: float = 3
    accounts: int | None = None
    posts: int | None = None
    seconds: int | None = None


@dataclass(frozen=True)
class NewsBurst:
    """Lifts both camps of a topic, or with no topic everything, and then fades."""

    day: float
    hours: float = 3
    factor: float = 5
    topic: str | None = None


@dataclass(frozen=True)
class Outage:
    """Collection stops. What it missed is lost, or else is dated just after it resumes."""

    day: float
    hours: float = 3
    caught_up: bool = False


@dataclass(frozen=True)
class Shift:
    """From this day on, crossing between a topic's camps, or else parties, is multiplied."""

    day: float
    factor: float
    topic: str | None = None


@dataclass(frozen=True, kw_only=True)
class Scenario:
    """The defaults are the demo: twelve weeks, eight campaigns and three innocent surges."""

    seed: int = 0
    start: date = date(2025, 2, 3)
    days: int = 84
    polling_day: int = 62
    accounts: int = 6000  # active at any one time, beside the elite
    turnover: float = 0.003  # the share of those that new accounts replace each day
    parties: tuple[str, ...] = ("Alder", "Birch", "Cedar", "Maple", "Rowan")  # left to right
    candidates: int = 20  # on the roster, for each party
    commentators: int = 40  # elite accounts that are not on the roster
    topics: tuple[Topic, ...] = (
        Topic("immigration", camp_share=0.62, volume=1.3, crossing=0.04, mass_alignment=0.85),
        Topic("climate", camp_share=0.75),
        Topic("economy", camp_share=0.55, crossing=0.1, elite_alignment=0.75, mass_alignment=0.5),
        Topic("education", camp_share=1, volume=0.6),
    )
    reposts_per_hour: float = 80  # in a topic of volume 1, far from polling day
    chatter: float = 1.5  # events without a topic, in all layers, as a multiple of that
    growth: float = 2  # how many times busier polling day is
    polarization_rise: float = 0.6  # the share of crossing that is gone by polling day
    # Standard deviations of the logarithm of activity.
    news_noise: float = 0.3  # shared by a topic's camps, and lasting hours
    camp_drift: float = 0.06  # each camp's own, and lasting hours
    overdispersion: float = 0.15  # each camp's own, and new every quarter of an hour
    # More reposts, as shares of the ordinary ones.
    viral_share: float = 0.3  # in heavy-tailed cascades on single posts
    thread_share: float = 0.03  # by an author's followers, of several posts in a row
    loyalty: float = 0.5  # the chance that attention to the elite goes to an author one follows
    camp_lag: float = 0.5  # hours by which camp B's day runs behind camp A's
    campaigns: tuple[Campaign, ...] = (
        Campaign("swarm", "immigration", "B", day=40.55, hours=3, factor=4),
        Campaign("repeaters", "climate", "A", day=53.4, hours=5, factor=3),
        Campaign("ramp", "economy", "B", day=60.5, hours=8, factor=4),
        Campaign("ring", "immigration", "A", day=35.5, hours=2),
        Campaign("lockstep", "climate", "A", day=44.6),
        Campaign("candidate_swarm", "economy", "B", day=47.5, hours=2),
        Campaign("party_push", "immigration", "B", day=50.5, hours=2),
        Campaign("pile_on", "climate", "A", day=58.6, hours=2),
    )
    news: tuple[NewsBurst, ...] = (NewsBurst(31.45, topic="climate"), NewsBurst(56.8))
    outages: tuple[Outage, ...] = (Outage(24.4, caught_up=True),)
    shifts: tuple[Shift, ...] = ()

    def __post_init__(self) -> None:
        _require(self.seed >= 0, "the seed must not be negative")
        _require(self.days >= 1, "an election needs at least one day")
        _require(self.reposts_per_hour > 0, "the reposts per hour must be above 0")
        _require(self.accounts >= 100, "an election needs at least 100 accounts")
        _require(len(self.parties) * self.candidates >= 20, "the roster needs 20 candidates")
        _require(min(self.viral_share, self.thread_share) >= 0, "a share must not be negative")
        _require(0 <= self.loyalty <= 1, "the loyalty must be from 0 to 1")
        for topic in self.topics:
            _require(0.5 <= topic.camp_share <= 1, f"{topic.name}: camp A must hold 0.5 to 1")
        camps = {topic.name: CAMP_NAMES[: 1 + (topic.camp_share < 1)] for topic in self.topics}
        for campaign in self.campaigns:
            _require(campaign.camp in camps.get(campaign.topic, ()), f"{campaign}: no such camp")
            _require(campaign.kind in get_args(Kind), f"{campaign}: no such kind")
            _require(campaign.factor >= 1 and campaign.hours > 0, f"{campaign} adds nothing")
            for size in (campaign.accounts, campaign.posts, campaign.seconds):
                _require(size is None or size >= 1, f"{campaign} adds nothing")
        for name in [burst.topic for burst in self.news] + [shift.topic for shift in self.shifts]:
            _require(name is None or name in camps, f"there is no topic called {name!r}")


def _require(holds: bool, complaint: str) -> None:
    if not holds:
        raise InputError(complaint)
