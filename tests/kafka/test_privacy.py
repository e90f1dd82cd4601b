import json
import shutil

import polars as pl
from msgspec.structs import replace

from riftwatch.engine.pseudonyms import pseudonyms
from riftwatch.schemas import log
from riftwatch.streams.bluesky.state import open_state
from tests.kafka.events import like, send_frame, small_election, wait_for_replay, write_roster
from tests.servers import eventually, fetch
from tests.stored import read_state

KEY = "a key that must stay secret"
MARK = "marked-citizen"
PSEUDONYM = pseudonyms(pl.Series([MARK]), KEY.encode()).tobytes()


def stored(site, topic):
    return b"".join(record.value + (record.key or b"") for record in site.records(topic))


def checkpoint_bytes(site):
    files = list((site.folder / "cache").rglob("election-0.npz"))
    assert files
    return files[0].read_bytes()


def wait_for_checkpoint(site, holding):
    def check():
        assert (PSEUDONYM in checkpoint_bytes(site)) == holding

    eventually(check)


def test_a_citizen_is_never_named_and_once_forgotten_stays_out(site):
    simulated, events = small_election(3)
    members = [(member.account, member.party) for member in simulated.roster.members]
    roster = write_roster(site.folder / "roster.csv", members)
    site.configure(roster=roster, kafka={"checkpoint_every": "1s"})
    some = events.filter(layer="repost").gather_every(40)
    own = pl.concat(
        [
            some.with_columns(source=pl.lit(MARK), id=pl.format(MARK + "/{}", "id")),
            some.with_columns(target=pl.lit(MARK), id=None, post=pl.lit(f"{MARK}/post")),
        ],
        how="vertical_relaxed",
    )
    everything = pl.concat([events, own]).sort("time")
    send_frame(site, everything.with_columns(text=pl.lit(f"words of {MARK}")))
    site.send([like(source=MARK, time=MARK), f'{{"source": "{MARK}'.encode()])
    worker = site.start_worker(RIFTWATCH_KEY=KEY)
    wait_for_replay(worker, site, everything)

    wait_for_checkpoint(site, holding=True)
    forgetting = site.run("forget", f"@{MARK.upper()}", RIFTWATCH_KEY=KEY)
    assert "Knew 1 of 1 account." in forgetting.stdout, forgetting.stderr
    assert "Barred 1 account" in forgetting.stdout, forgetting.stderr
    wait_for_replay(worker, site, events)

    def latest_state_lacks_pseudonym():
        checkpoint = checkpoint_bytes(site)
        assert read_state(checkpoint).forgotten.tobytes() == PSEUDONYM
        assert checkpoint.count(PSEUDONYM) == 1

    eventually(latest_state_lacks_pseudonym)
    outputs = [fetch(worker.url)[1], worker.log, forgetting.stdout, forgetting.stderr]
    kept = [checkpoint_bytes(site), *(stored(site, name) for name in ("log", "state", "registry"))]
    assert MARK.encode() in stored(site, "events") + stored(site, "dead-letters")
    for content in (*map(str.encode, outputs), *kept):
        for secret in (MARK, KEY):
            assert secret.encode() not in content
            assert secret.encode("utf-32-le") not in content  # as numpy stores text

    worker.process.terminate()
    worker.process.wait()
    shutil.rmtree(site.folder / "cache")
    before = stored(site, "log").count(PSEUDONYM)
    extra = events.tail(1).with_columns(id=pl.lit("new"))
    send_frame(site, pl.concat([extra.with_columns(source=pl.lit(MARK), id=pl.lit("x")), extra]))
    wait_for_replay(site.start_worker(RIFTWATCH_KEY=KEY), site, pl.concat([events, extra]))
    assert stored(site, "log").count(PSEUDONYM) == before > 0

    stranger = site.run("worker", "--port", 0, RIFTWATCH_KEY="quite another long key")
    assert stranger.returncode == 1
    assert "written with another pseudonym key" in stranger.stderr
    keyless = site.run("forget", "ann")
    assert "a pseudonym key that is not here" in keyless.stderr
    assert not (site.folder / "config").exists()


def test_an_election_silent_for_longer_than_retention_leaves_memory_and_disk(site):
    site.configure(kafka={"partitions": 1, "checkpoint_every": "1s"})
    site.send([like(source=MARK)])
    worker = site.start_worker(RIFTWATCH_KEY=KEY)
    worker.wait_for(1, "window_events", election="default", layer="like")
    wait_for_checkpoint(site, holding=True)

    last = log.decode(site.records("log")[-1].value)
    months_later = replace(last, read_at=last.read_at + 63 * 86_400, spans=())
    site.send(log.encode(months_later, log.NO_EVENTS), partition=0, topic="log")
    worker.wait_for(None, "window_events", election="default", layer="like")
    wait_for_checkpoint(site, holding=False)


def test_forgetting_where_no_worker_has_run_is_refused(site, riftwatch):
    result = riftwatch("forget", "ann", "--config", site.config)
    assert result.exit_code == 1
    assert "no worker has ever run" in result.output


def test_forget_says_by_position_whom_any_election_knew_and_reaches_a_folder_too(site):
    site.send([like("did:web:ann", "did:web:bo"), like("did:web:cy", "did:web:di", election="b")])
    worker = site.start_worker(RIFTWATCH_KEY=KEY)
    for election in ("default", "b"):
        worker.wait_for(1, "window_events", election=election, layer="like")
    folder, accounts = site.folder / "bluesky", site.folder / "accounts.txt"
    with open_state(folder):
        (folder / "gaps.csv").write_text("from,to,cause\n")
        (folder / "events-2024-05-01.jsonl").write_text(json.dumps(like("did:web:ann")) + "\n")
    accounts.write_text("did:web:ann\n\ndid:web:an\nDID:WEB:DI\ndid:web:ann\n")

    said = site.run("forget", "--from", accounts, RIFTWATCH_KEY=KEY)
    assert said.returncode == 0, said.stderr
    of_folder, of_kafka = said.stdout.split("Kafka's")
    assert (
        "Knew 1 of 3 accounts.\n  Not found, so check the spelling: line 3, line 4\n" in of_folder
    )
    assert "Knew 2 of 3 accounts.\n  Not found, so check the spelling: line 3\n" in of_kafka
    assert "did:" not in (said.stdout + said.stderr).lower()
    assert not list(folder.glob("*.jsonl"))

    site.expire("log", 0), site.expire("log", 1)
    again = site.run("forget", "did:web:ann", RIFTWATCH_KEY=KEY).stdout.split("Kafka's")[1]
    assert "Knew 0 of 1 account.\n  Not found, and barred before: account 1\n" in again
