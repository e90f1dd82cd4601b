"""Today's collector goes on from a folder that release 1628006 wrote."""

import json
from pathlib import Path
from zipfile import ZipFile

from riftwatch import Replay
from riftwatch.schemas.settings.text import load_settings
from riftwatch.streams.bluesky.state import open_state
from tests.bluesky.feed import MP, Feed, kept
from tests.bluesky.process import Mission, event_files, written
from tests.servers.jetstream import Jetstream


def test_the_collector_resumes_from_the_releases_folder_and_its_events_replay(tmp_path):
    with ZipFile(Path(__file__).with_name("1628006.zip")) as archive:
        archive.extractall(tmp_path)
    post, repost, follow = earlier = json.loads((tmp_path / "feed.json").read_bytes())
    feed = Feed(follow["time_us"] + 10**6)
    feed.like("di", post)  # Only the stored topic of the post makes this an event.
    feed.delete(repost)
    feed.follow("ed", MP)
    expected = kept([*earlier, *feed])
    assert [event[3:5] for event in expected[2:4]] == [("like", "climate"), (None, None)]

    with Mission(tmp_path) as mission, Jetstream([*earlier, *feed]) as server:
        gaps = (mission.out / "gaps.csv").read_bytes()
        assert written(mission.out) == kept(earlier)
        server.live_from = len(earlier) + len(feed)  # Without a cursor, nothing would arrive.
        process = mission.start(server.url(1))
        mission.wait_until(lambda: expected[-1] in written(mission.out))
        process.terminate()
        assert process.wait(60) == 0

    # The port is not the stored one, so the cursor steps back two minutes, over the follow.
    assert int(server.requests[0]["cursor"]) == follow["time_us"] - 120 * 10**6
    assert written(mission.out) == expected
    assert (mission.out / "gaps.csv").read_bytes() == gaps
    assert "Gaps in this collection: 1." in mission.log.splitlines()[-1]
    with open_state(mission.out) as state:
        assert state.position().time_us == feed[-1]["time_us"]
    replay = Replay(*event_files(mission.out), settings=load_settings(mission.config))
    *_, last = replay
    assert replay.refused.is_empty()
    counts = {sample.labels["layer"]: sample.value for sample in last.select("window_events")}
    assert {layer: count for layer, count in counts.items() if count} == {"follow": 2, "like": 1}
