"""Small streams for the tests of the live path."""

import json

import polars as pl

from riftwatch import Replay, Scenario, simulate
from riftwatch.streams.kafka.publish import as_messages
from riftwatch.streams.simulator import CALM, Topic
from tests.servers import eventually
from tests.servers.site import expected, results

NOON = 1_714_564_800  # on 1 May 2024
COUNTS = ("window_events", "party_modularity", "party_links")


def like(source="ann", target="bo", time=NOON, **more):
    return {"time": time, "source": source, "target": target, "layer": "like", **more}


def small_election(days, **changes):
    quiet = {"campaigns": (), "news": (), "outages": (), "chatter": 0.5}
    shape = {"accounts": 600, "topics": (Topic("tax"),), "reposts_per_hour": 40}
    election = simulate(Scenario(seed=3, days=days, **CALM | quiet | shape | changes))
    return election, election.events.with_columns(pl.col("time").dt.epoch("s"))


def write_roster(path, members):
    path.write_text("account,party\n" + "".join(f"{a},{p}\n" for a, p in members), encoding="utf-8")
    return path


def send_frame(site, events):
    site.send(as_messages(events))


def wait_for_replay(worker, site, events, names=COUNTS):
    *_, last = Replay(events, settings=site.settings)
    wanted = expected(last, *names)
    assert wanted

    def compare():
        assert results(worker.scrape(), "default", *names) == wanted, worker.log

    eventually(compare)


def dead_letters(site):
    return [(record.value, dict(record.headers)) for record in site.records("dead-letters")]


def published(site):
    partitions = range(site.topics.events.partitions)
    return [[json.loads(r.value) for r in site.records("events", p)] for p in partitions]
