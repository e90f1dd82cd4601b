"""`riftwatch forget` on a collector's folder, with no Kafka."""

import gzip
import json
import os
import socket
import stat
from collections import Counter
from pathlib import Path
from zipfile import ZipFile

import pytest

from riftwatch import Replay
from riftwatch.streams.bluesky import handover
from riftwatch.streams.bluesky.files import GapFile
from riftwatch.streams.bluesky.position import Gap
from riftwatch.streams.bluesky.state import open_state
from tests.bluesky.feed import MP, busy_feed, did, kept, mentions, uri
from tests.bluesky.process import event_files, written
from tests.servers.jetstream import Jetstream

ANN = did("ann")


@pytest.fixture(autouse=True)
def _at_home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def without(account, events):
    return Counter(event for event in events if account not in event[1:3])


def line(source="did:web:bo", target="did:web:cy", **more):
    event = {"time": "2026-05-28T10:00:00Z", "source": source, "target": target, "layer": "like"}
    return json.dumps(event | more) + "\n"


def folder_of(*days, name="bluesky"):
    folder = Path(name)
    with open_state(folder):
        GapFile(folder)
    for day, text in enumerate(days, 1):
        (folder / f"events-2026-05-0{day}.jsonl").write_text(text, encoding="utf-8")
    return folder


def texts(folder):
    return [path.read_text(encoding="utf-8") for path in event_files(folder)]


@pytest.mark.parametrize("version", [1, 2])
def test_a_running_collector_gives_way_loses_nothing_else_and_keeps_the_account_out(
    mission, riftwatch, version
):
    feed = busy_feed(1500)
    post = feed.post("ann", "tax")
    feed.repost("bo", post)
    like = feed.like("ann", feed.post(MP, "climate"))
    with Jetstream(feed) as server:
        process = mission.start(server.url(version))
        mission.wait_until(lambda: Counter(written(mission.out)) == Counter(kept(feed)))
        result = riftwatch("forget", ANN)
        assert result.exit_code == 0, result.output
        assert "Erased 2 events. Barred 1 account.\n  Knew 1 of 1 account.\n" in result.output
        assert "Not " not in result.output
        assert Counter(written(mission.out)) == without(ANN, kept(feed))

        for _ in range(2):  # The second round is for a new process.
            start = len(feed)
            later = feed.post("ann", "tax")
            feed.repost("cy", later), feed.follow(MP, "ann"), feed.delete(like)
            feed.reply("di", "tax", post, facets=mentions(MP))
            server.add(feed[start:])
            mission.wait_until(lambda: Counter(written(mission.out)) == without(ANN, kept(feed)))
            process.terminate()
            assert process.wait(60) == 0
            process = mission.start(server.url(version))
        process.kill(), process.wait()
    everything = b"".join(contents(mission.out).values())
    for trace in (ANN, *(message["commit"]["rkey"] for message in (post, like, later))):
        assert trace.encode() not in everything
    assert "GAP" not in mission.log
    assert ANN not in mission.log + result.output


def test_every_field_is_searched_and_other_lines_stay_as_they_were(riftwatch):
    ann = "did:web:ann.example"
    stays = line(source=f"{ann}.org") + line(id="at://did:web:ann/app.bsky.feed.like/1")
    goes = [
        line(source=ann),
        line(target="did:web:Ann.example"),
        line(post=f"at://{ann}/app.bsky.feed.post/1"),
        line(id=f"at://{ann}/app.bsky.feed.like/1"),
    ]
    folder = folder_of(goes[0] + stays + goes[1], goes[2] + goes[3], stays + goes[0][:-30])
    (folder / ".new").write_text(goes[0])
    (folder / ".erasing").mkdir()
    (folder / ".erasing/events-2026-05-01.jsonl").write_text(goes[0])
    result = riftwatch("forget", f"https://bsky.app/profile/{ann}")
    assert "Erased 4 events" in result.output
    assert texts(folder) == [stays, stays]
    assert {name for name in contents(folder) if name.startswith(".")} == {".turn"}
    assert Replay(event_files(folder)[0]).refused.is_empty()


def test_it_says_by_position_whom_it_knew_and_what_it_did_not_reach(riftwatch):
    folder = folder_of(line(source=ANN) + line())
    (folder / "events-2026-04-01.jsonl.gz").write_bytes(gzip.compress(line(source=ANN).encode()))
    Path("elsewhere.jsonl").write_text(line(source=ANN))
    (folder / "events-2026-04-02.jsonl").symlink_to(Path("elsewhere.jsonl").resolve())
    Path("accounts.txt").write_text(f"{ANN}\n\n{did('typo')}\n")
    result = riftwatch("forget", did("nobody"), "--from", "accounts.txt")
    assert result.exit_code == 0
    assert result.output.splitlines() == [
        f"The collector's folder {folder.resolve()}: Erased 1 event. Barred 3 accounts.",
        "  Knew 1 of 3 accounts.",
        "  Not found, so check the spelling: account 1, line 3",
        "  Not searched, and left as it was: events-2026-04-01.jsonl.gz, events-2026-04-02.jsonl",
        "Nothing was erased from Kafka. If you run workers, add --kafka.",
        "Other folders, your own files, results and backups are as they were.",
    ]
    assert "Not found, and barred before: account 1\n" in riftwatch("forget", ANN).output


def test_named_folders_replace_those_nearby(riftwatch):
    near, far = (folder_of(line(source=ANN) + line(), name=name) for name in ("near", "a/b/far"))
    assert riftwatch("forget", ANN, "--folder", far).exit_code == 0
    assert (texts(near), texts(far)) == ([line(source=ANN) + line()], [line()])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([ANN, "ann.bsky.social"], "account 2: Bluesky's events hold DIDs"),
        ([ANN, "--folder", "."], "is not a collector's folder"),
        (["@"], "name at least one account"),
    ],
)
def test_a_mistake_changes_nothing(riftwatch, arguments, message):
    before = contents(folder := folder_of(line(source=ANN)))
    result = riftwatch("forget", *arguments)
    assert (result.exit_code, message in result.output) == (1, True)
    assert (contents(folder), list(Path().iterdir())) == (before, [folder])


@pytest.mark.parametrize("sign", ["setting", "key"])
def test_where_kafka_is_in_use_but_down_the_folder_is_erased_and_the_command_fails(
    riftwatch, monkeypatch, sign
):
    folder, asked = folder_of(line(source=ANN) + line()), []
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        options = ["--broker", f"127.0.0.1:{holder.getsockname()[1]}"]
        if sign == "key":  # The default address is not ours, so the request stops short of it.

            def unreachable(settings):
                asked.append(settings.kafka.prefix)
                raise ConnectionRefusedError("no broker")

            monkeypatch.setattr("riftwatch.streams.kafka.erasure.ensure_topics", unreachable)
            monkeypatch.setenv("RIFTWATCH_KEY", "a key that is long enough")
            options = []
        result = riftwatch("forget", ANN, *options)
        assert riftwatch("forget", ANN, *options, "--no-kafka").exit_code == 0
    assert result.exit_code == 1
    assert "the erasure is not complete in Kafka's topics" in result.output
    assert asked == ["riftwatch"] * (sign == "key")
    assert texts(folder) == [line()]


def test_a_failure_to_write_the_last_copy_leaves_every_file_and_bars_nobody(riftwatch, monkeypatch):
    folder = folder_of(*[line(source=ANN) + line()] * 2)
    before, outcomes = texts(folder), iter([None, OSError(28, "No space left on device")])

    def fsync(_):
        if error := next(outcomes):
            raise error

    monkeypatch.setattr(os, "fsync", fsync)
    result = riftwatch("forget", ANN)
    assert result.exit_code == 1
    assert "events-2026-05-02.jsonl: No space left on device" in result.output
    assert "Erased" not in result.output
    assert texts(folder) == before
    assert not (folder / ".erasing").exists()
    with open_state(folder) as state:
        assert not state.bars_anyone


def test_a_collector_that_does_not_give_way_has_to_be_stopped(riftwatch, monkeypatch):
    monkeypatch.setattr(handover, "_PATIENCE_SECONDS", 0.1)
    with open_state(folder := folder_of(line(source=ANN))):
        result = riftwatch("forget", ANN)
    assert (result.exit_code, "stop it, run this again" in result.output) == (1, True)
    assert texts(folder) == [line(source=ANN)]


def test_a_file_keeps_its_mode_and_its_owner(riftwatch):
    (file,) = event_files(folder_of(line(source=ANN) + line()))
    owner = os.geteuid() or 4321  # Only root can erase for someone else.
    os.chown(file, owner, -1)
    file.chmod(0o640)
    riftwatch("forget", ANN)
    assert file.read_text() == line()
    assert (file.stat().st_uid, stat.S_IMODE(file.stat().st_mode)) == (owner, 0o640)


def test_an_account_is_erased_from_the_first_releases_folder(riftwatch):
    with ZipFile(Path(__file__).parents[1] / "stored/1628006.zip") as archive:
        archive.extractall()
    post, *_ = feed = json.loads(Path("feed.json").read_bytes())
    folder, path = Path("collected"), uri(post).split("/", 3)[3]
    assert path.encode() in (folder / "state.sqlite").read_bytes()
    assert "Erased 1 event" in riftwatch("forget", post["did"], "--no-kafka").output
    assert Counter(written(folder)) == without(post["did"], kept(feed)) != {}
    assert path.encode() not in b"".join(contents(folder).values())


def test_a_gap_is_not_joined_to_a_last_line_that_lacks_its_end():
    gaps = GapFile(folder_of())
    gaps.path.write_text("from,to,cause\n2026-05-01T00:00:00Z,2026-05-02T00:00:00Z,by hand")
    gaps.add(Gap(0, 60, "a cause"))
    assert gaps.path.read_text().splitlines()[1:] == [
        "2026-05-01T00:00:00Z,2026-05-02T00:00:00Z,by hand",
        "1970-01-01T00:00:00Z,1970-01-01T00:01:00Z,a cause",
    ]
