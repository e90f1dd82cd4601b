import os
import stat


def test_only_their_owner_can_read_the_files_about_single_accounts(riftwatch, tmp_path):
    events = tmp_path / "events.csv"
    events.write_text("time,source,target,layer\n2024-05-01T10:00:00Z,a,b,repost\n", "utf-8")
    umask = os.umask(0o022)
    try:
        riftwatch("network", events, "--labels", "--out", tmp_path / "network")
        riftwatch("replay", events, "--graphml", "everyone", "--out", tmp_path / "replay")
    finally:
        os.umask(umask)
    modes = {file.name: stat.S_IMODE(file.stat().st_mode) for file in tmp_path.glob("*/*")}
    assert (modes["labels.csv"], modes["window.graphml"]) == (0o600, 0o600)
    assert modes["metrics.csv"] == 0o644
