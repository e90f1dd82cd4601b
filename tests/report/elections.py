"""Small elections, and the output folders that the real commands make of them."""

from datetime import UTC, date, datetime

import polars as pl

from riftwatch.cli.replaying import replay_into
from riftwatch.schemas.roster import Member, Roster
from riftwatch.schemas.settings import Settings
from riftwatch.schemas.settings.tables import AnalysisSettings, ReportSettings
from riftwatch.streams.simulator import CALM, Campaign, Outage, Scenario, Shift, Topic, simulate

PLAIN = CALM | {"campaigns": (), "news": (), "outages": (), "accounts": 400}
END = datetime(2025, 2, 26, 14, 30, tzinfo=UTC)

# Each name tries to become markup, a template, a Vega expression or a request.
TOPICS = ("<img src=t onerror=t()>", "</svg></title><b>x", "'];{{7*7}}&amp;\"")
PARTIES = ("<script>p()</script>", "</style><i>", "__proto__", "حزب الشعب")
LAYER = "<u>like</u>"
ELECTION = "</title><h1>e"
DATE = "<a href=d>polls"
ACCOUNT, NAME, POST = "<s>{}</s>", "<q onclick=n()>{}", "javascript:<em>{}"


def eventful(folder):
    events, roster = eventful_data()
    report = ReportSettings(time_zone="Asia/Kathmandu", calendar={DATE: date(2025, 2, 12)})
    replay_into(folder, [events], Settings(election=ELECTION, window="14d", report=report), roster)


def eventful_data():
    """A past spike, an open shift, an outage, and a spike that the end of the data cuts short."""
    scenario = Scenario(
        days=24,
        polling_day=20,
        accounts=800,
        parties=PARTIES,
        topics=tuple(Topic(name) for name in TOPICS),
        reposts_per_hour=60,
        growth=1,
        polarization_rise=0,
        campaigns=(
            Campaign("swarm", TOPICS[0], "B", day=12.5, hours=3, factor=6),
            Campaign("repeaters", TOPICS[1], "A", day=23.45, hours=6, factor=8),
        ),
        news=(),
        outages=(Outage(9.5, hours=4),),
        shifts=(Shift(18, factor=5, topic=TOPICS[2]),),
        **CALM,
    )
    election = simulate(scenario)
    listed = {member.account: ACCOUNT.format(member.account) for member in election.roster.members}
    events = election.events.filter(pl.col("time") < END).with_columns(
        pl.col("source", "target").cast(pl.String).replace(listed),
        pl.col("layer").replace("like", LAYER),
        post=pl.format(POST, pl.col("post").str.replace_all(r"\W", "-")),
    )
    members = [
        Member(listed[member.account], member.party, NAME.format(number))
        for number, member in enumerate(election.roster.members)
    ]
    return events, Roster(tuple(members))


def no_roster(folder):
    replay_into(folder, [_plain(days=3).events], Settings())


def no_topics(folder):
    election = _plain(days=3)
    replay_into(folder, [election.events.drop("topic")], Settings(), election.roster)


def no_reposts(folder):
    election = _plain(days=3)
    replay_into(folder, [election.events.filter(layer="reply")], Settings(), election.roster)


def one_day(folder):
    election = _plain(days=1)
    replay_into(folder, [election.events], Settings(), election.roster)


def one_event(folder):
    replay_into(folder, [_plain(days=1).events.head(1)], Settings())


def hundred_topics(folder):
    topics = tuple(Topic(f"A VERY LONG NAME, 話題の名前 {number}") for number in range(100))
    election = _plain(days=1, topics=topics, reposts_per_hour=16, accounts=100)
    settings = Settings(analyses=AnalysisSettings(enabled=False))
    replay_into(folder, [election.events], settings, election.roster)


def _plain(**choices):
    return simulate(Scenario(**PLAIN | choices))
