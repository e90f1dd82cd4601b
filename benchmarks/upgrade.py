"""A worker of this checkout takes over from one of the release, on a real broker.

python -m benchmarks.upgrade exits non-zero unless the counts and the open alert stay the same.
"""

import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import polars as pl

from riftwatch.streams.simulator import Campaign
from tests.kafka.events import send_frame, small_election, wait_for_replay, write_roster
from tests.servers import eventually
from tests.servers.kafka import running_kafka
from tests.servers.site import Site, Worker, results
from tests.stored.release import COMPARED, as_released, like

RELEASE = "1628006"
KEY = "the pseudonym key of the upgrade"
CAMPAIGN = Campaign("swarm", "tax", "B", day=11.5, hours=6, factor=8)


def run(folder: Path) -> None:
    source = subprocess.check_output(["git", "archive", RELEASE, "riftwatch"])
    subprocess.run(["tar", "-x", "-C", folder], input=source, check=True)
    election, events = small_election(13, campaigns=(CAMPAIGN,))
    members = [(member.account, member.party) for member in election.roster.members]
    roster = write_roster(folder / "roster.csv", members)
    is_early = pl.col("time") < election.campaigns[0].start + 3 * 3600
    with (
        running_kafka(folder / "kafka") as broker,
        closing(Site(folder / "site", broker.address)) as site,
    ):
        site.configure(kafka={"checkpoint_every": "1s"}, roster=roster)
        send_frame(site, events.filter(is_early))
        old = site.start_worker(RIFTWATCH_KEY=KEY, PYTHONPATH=str(folder), PYTHONSAFEPATH="1")
        before = _shown_after(old, events.filter(is_early))
        old.wait_for(1, "alerts_open", election="default", kind="mass_amplification")
        eventually(lambda: _require_checkpoint(site))
        assert {record.headers[0][1] for record in site.records("state")} == {b"1"}
        old.kill()

        new = site.start_worker(RIFTWATCH_KEY=KEY)
        after = _shown_after(new, events.filter(is_early))
        assert after == like(before), set(after.items()) ^ set(before.items())
        assert "resuming from" in new.log, new.log
        print(f"After the takeover all {len(after)} series agree, the open alert's among them.")

        send_frame(site, events.filter(~is_early))
        wait_for_replay(new, site, events)
        new.wait_for(0, "alerts_open", election="default", kind="mass_amplification")
        print("With the rest of the events the alert closes, and the counts are a replay's.")


def _shown_after(worker: Worker, events: pl.DataFrame) -> dict:
    worker.wait_for(events["time"].max() + 1, "settled_time_seconds", election="default")
    return as_released(results(worker.scrape(), "default", *COMPARED))


def _require_checkpoint(site: Site) -> None:
    assert list(site.folder.rglob("election-0.npz"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        run(Path(scratch))
