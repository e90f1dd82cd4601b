"""A worker of this checkout takes over from one of the release, on a real broker.

python -m benchmarks.upgrade exits non-zero unless the counts and the open alert stay the same.
"""

import tempfile
from contextlib import closing
from pathlib import Path

import polars as pl

from benchmarks.released import unpack_release
from riftwatch.detectors.alerts.reposts import BUCKET
from riftwatch.schemas.alerts import SPIKE, WARNING, Alert
from riftwatch.schemas.catalogue.verdicts import marks_of
from riftwatch.schemas.times import HOUR, next_multiple
from riftwatch.streams.kafka.storage import read_records
from riftwatch.streams.simulator import Campaign
from tests.kafka.events import send_frame, small_election, wait_for_replay, write_roster
from tests.servers import eventually
from tests.servers.kafka import running_kafka
from tests.servers.site import Site, Worker, results
from tests.stored.release import COMPARED, as_released, like

KEY = "the pseudonym key of the upgrade"
CAMPAIGN = Campaign("swarm", "tax", "B", day=11.5, hours=6, factor=8)


def run(folder: Path) -> None:
    release = unpack_release(folder)
    election, events = small_election(13, campaigns=(CAMPAIGN,))
    members = [(member.account, member.party) for member in election.roster.members]
    roster = write_roster(folder / "roster.csv", members)
    # The release left a stopped stream's last part of a bucket unjudged, so this one ends with
    # a whole bucket. Both workers have then judged the same events.
    pause = next_multiple(int(election.campaigns[0].start) + 3 * HOUR, BUCKET)
    last = events.filter(layer="like")[:1].with_columns(time=pause - 1, id=pl.lit("last"))
    events = pl.concat([events, last], how="vertical_relaxed").sort("time", maintain_order=True)
    is_early = pl.col("time") < pause
    with (
        running_kafka(folder / "kafka") as broker,
        closing(Site(folder / "site", broker.address)) as site,
    ):
        site.configure(kafka={"checkpoint_every": "1s"}, roster=roster)
        send_frame(site, events.filter(is_early))
        old = site.start_worker(RIFTWATCH_KEY=KEY, PYTHONPATH=str(release), PYTHONSAFEPATH="1")
        before = _shown_after(old, events.filter(is_early))
        old.wait_for(1, "alerts_open", election="default", kind="mass_amplification")
        eventually(lambda: _require_checkpoint(site))
        assert {record.headers[0][1] for record in site.records("state")} == {b"1"}
        old.kill()

        new = site.start_worker(RIFTWATCH_KEY=KEY)
        after = _shown_after(new, events.filter(is_early))
        wanted = like(before)
        unlike = (key for key in after.keys() | before.keys() if after.get(key) != wanted.get(key))
        assert after == wanted, {key: (before.get(key), after.get(key)) for key in unlike}
        assert "resuming from" in new.log, new.log
        print(f"After the takeover all {len(after)} series agree, the open alert's among them.")

        send_frame(site, events.filter(~is_early))
        wait_for_replay(new, site, events)
        new.wait_for(0, "alerts_open", election="default", kind="mass_amplification")
        print("With the rest of the events the alert closes, and the counts are a replay's.")

        (announced,) = _warnings(site)
        late = events[1000:1100].with_columns(id=pl.format("late {}", "id"))
        send_frame(site, late)
        new.wait_for(1, "redone_total", election="default")
        wait_for_replay(new, site, pl.concat([events, late]))
        (now,) = (each for each in _warnings(site) if each.id == announced.id)
        marks = ", ".join(marks_of(now)) or "no mark"
        print(f"Late history is redone from the release's log. Its alert is kept, with: {marks}.")


def _warnings(site: Site) -> list[Alert]:
    record = read_records(site.settings.kafka)["default"]
    return [each for each in record if each.kind == SPIKE and each.severity == WARNING]


def _shown_after(worker: Worker, events: pl.DataFrame) -> dict:
    worker.wait_for(events["time"].max() + 1, "settled_time_seconds", election="default")
    return as_released(results(worker.scrape(), "default", *COMPARED))


def _require_checkpoint(site: Site) -> None:
    assert list(site.folder.rglob("election-0.npz"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        run(Path(scratch))
