"""Writes one of everything that a release stores, from an invented election.

Run it in a checkout of the release: `python -m tests.stored.write_fixtures FILE.zip`. The archive
also holds what that release showed, which is what later releases must show on opening it.
"""

import base64
import json
import shutil
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import polars as pl

from riftwatch.streams.simulator import Campaign, Topic
from tests.bluesky.feed import MP, Feed, kept
from tests.bluesky.process import Mission, written
from tests.kafka.events import send_frame, small_election, write_roster
from tests.servers import eventually
from tests.servers.jetstream import Jetstream
from tests.servers.kafka import running_kafka
from tests.servers.site import Site

KEY = "the key of the stored fixtures"
SETTINGS = {"window": "7d", "topics": {"tax": ["tax"]}}
KAFKA = {"partitions": 2, "checkpoint_every": "1s"}
CAMPAIGNS = (
    Campaign("swarm", "tax", "B", day=11.5, hours=3, factor=20),
    Campaign("repeaters", "tax", "A", day=17.5, hours=6, factor=10),
)


def write_worker_files(folder, scratch):
    """The worker is stopped once during the second campaign, and once after the last event."""
    topics = (Topic("tax"), Topic("energy", volume=0.5))
    election, events = small_election(
        20, accounts=150, reposts_per_hour=9, topics=topics, campaigns=CAMPAIGNS
    )
    # Hashes cannot be compressed, so only some events keep their ids.
    events = events.with_columns(pl.when(pl.int_range(pl.len()) % 10 == 0).then("id"))
    members = [(member.account, member.party) for member in election.roster.members]
    roster = write_roster(folder / "roster.csv", members)
    cut = election.campaigns[-1].start + 4 * 3600
    with (
        running_kafka(scratch / "kafka") as broker,
        closing(Site(scratch, broker.address, roster=roster, kafka=KAFKA, **SETTINGS)) as site,
    ):
        citizens = events.filter(~pl.col("source").is_in([account for account, _ in members]))
        deletion = citizens.filter(pl.col("id").is_not_null(), pl.col("time") < cut).tail(1)
        earlier = events.filter(pl.col("time") < cut)
        send_frame(site, pl.concat([earlier, deletion.with_columns(deleted=True)], how="diagonal"))
        worker = site.start_worker(RIFTWATCH_KEY=KEY)
        worker.wait_for_log("showing results")
        assert site.run("forget", citizens["source"][0], RIFTWATCH_KEY=KEY).returncode == 0
        during = shown_at_the_end(worker, earlier)
        shutil.copy(next(scratch.rglob("election-0.npz")), folder / "checkpoint.npz")
        stored = {name: records(site, name) for name in ("log", "state", "registry")}
        pieces = [number for number, record in enumerate(stored["state"]) if record["key"] == "0"]
        stored["state"] = stored["state"][pieces[-1] :]

        send_frame(site, events.filter(pl.col("time") >= cut))
        after = shown_at_the_end(site.start_worker(RIFTWATCH_KEY=KEY), events)
        stored |= {
            "later_log": records(site, "log")[len(stored["log"]) :],
            "log_id": site.topics.log.id,
            "settings": SETTINGS | {"kafka": {"idle_after": site.settings.kafka.idle_after}},
            "key": KEY,
            "shown": during,
            "shown_later": after,
        }
        (folder / "kafka.json").write_text(json.dumps(stored), encoding="utf-8")

        events.write_parquet(scratch / "events.parquet")
        site.configure(roster=roster, analyses={}, **SETTINGS)
        assert site.run("replay", scratch / "events.parquet", "--out", folder / "results").stdout


def shown_at_the_end(worker, events):
    worker.wait_for(events["time"].max() + 1, "settled_time_seconds", election="default")
    time.sleep(10)  # This leaves time for the last refit and its checkpoint.
    shown = [[name, dict(labels), value] for (name, labels), value in worker.scrape().items()]
    worker.process.terminate()
    worker.process.wait()
    return shown


def records(site, topic):
    return [
        {
            "key": record.key and record.key.decode(),
            "value": base64.b64encode(record.value).decode(),
            "headers": {name: value.decode() for name, value in record.headers},
        }
        for record in site.records(topic)
    ]


def write_collector_folder(folder, scratch):
    feed = Feed()
    post = feed.post("ann", "climate")
    feed.repost("bo", post)
    feed.wait(600)
    feed.follow("cy", MP)
    with Mission(scratch) as mission, Jetstream(feed) as server:
        process = mission.start(server.url(1))
        eventually(lambda: assert_written(mission, feed))
        process.terminate()
        process.wait()
        shutil.copytree(mission.out, folder / "collected")
    (folder / "feed.json").write_text(json.dumps(feed), encoding="utf-8")


def assert_written(mission, feed):
    assert written(mission.out) == kept(feed)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        folder, worker, collector = (Path(temporary, name) for name in ("out", "worker", "feed"))
        for each in (folder, worker, collector):
            each.mkdir()
        write_worker_files(folder, worker)
        write_collector_folder(folder, collector)
        shutil.make_archive(sys.argv[1].removesuffix(".zip"), "zip", folder)
