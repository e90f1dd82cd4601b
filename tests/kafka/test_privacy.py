import shutil

import numpy as np
import polars as pl

from riftwatch.streams.pseudonyms import pseudonyms
from tests.kafka.events import like, send_frame, small_election, wait_for_replay, write_roster
from tests.servers import eventually, fetch

KEY = "a key that must stay secret"
MARK = "marked-citizen"


def stored(site, topic):
    return b"".join(record.value + (record.key or b"") for record in site.records(topic))


def checkpoint_bytes(site):
    files = list((site.folder / "cache").rglob("election-0.npz"))
    assert files
    return files[0].read_bytes()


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

    pseudonym = pseudonyms(pl.Series([MARK]), KEY.encode()).tobytes()

    def checkpoint_holds_pseudonym():
        assert pseudonym in checkpoint_bytes(site)

    eventually(checkpoint_holds_pseudonym)
    forgetting = site.run("forget", f"@{MARK.upper()}", RIFTWATCH_KEY=KEY)
    assert "Forgot 1 account" in forgetting.stdout, forgetting.stderr
    wait_for_replay(worker, site, events)

    def latest_state_lacks_pseudonym():
        with np.load(next((site.folder / "cache").rglob("election-0.npz"))) as arrays:
            holding = [name for name in arrays if pseudonym in arrays[name].tobytes()]
        assert holding == ["monitor/forgotten"]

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
    before = stored(site, "log").count(pseudonym)
    extra = events.tail(1).with_columns(id=pl.lit("new"))
    send_frame(site, pl.concat([extra.with_columns(source=pl.lit(MARK), id=pl.lit("x")), extra]))
    wait_for_replay(site.start_worker(RIFTWATCH_KEY=KEY), site, pl.concat([events, extra]))
    assert stored(site, "log").count(pseudonym) == before > 0

    stranger = site.run("worker", "--port", 0, RIFTWATCH_KEY="quite another long key")
    assert stranger.returncode == 1
    assert "written with another pseudonym key" in stranger.stderr
    keyless = site.run("forget", "ann")
    assert "a pseudonym key that is not here" in keyless.stderr
    assert not (site.folder / "config").exists()


def test_forgetting_where_no_worker_has_run_is_refused(site, riftwatch):
    result = riftwatch("forget", "ann", "--config", site.config)
    assert result.exit_code == 1
    assert "no worker has ever run" in result.output
