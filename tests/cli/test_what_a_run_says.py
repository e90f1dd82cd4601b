"""Whatever keeps a run from seeing must show in its summary, its run.json and its report."""

import json
from hashlib import sha256
from importlib.metadata import version

import pytest

EVENTS = """time,source,target,layer,text
2024-05-01T10:00:00Z,a,b,repost,tax
2024-05-02T10:00:00Z,c,b,repost,a carbon tax
2024-05-02T11:00:00Z,b,a,reply,no tax for janedoe
2024-05-02T12:00:00Z,janedoe,b,like,
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "events.csv").write_text(EVENTS)
    (tmp_path / "roster.csv").write_text('account,party\na,Red\nb,Blue\n"d, e",Red\n')
    (tmp_path / "s.toml").write_text(
        'seed = 7\nroster = "roster.csv"\n[topics]\ntax = ["tax"]\nrail = ["trian"]\n'
        "[alerts]\nfalse_alerts_per_topic_week = 0.2\n"
    )
    return tmp_path


@pytest.fixture
def outputs(folder, riftwatch):
    def replay(*arguments):
        said = riftwatch("replay", *arguments, "--out", "out").output
        riftwatch("report", "out")
        page = (folder / "out/report.html").read_text(encoding="utf-8")
        return " ".join(said.split()), page.replace("&#39;", "'")

    return replay


def test_a_topic_and_a_roster_account_that_match_nothing_are_named(outputs):
    for text in outputs("events.csv", "--config", "s.toml"):
        assert "No repost matches the topic 'rail':" in text
        assert "No event names the roster's 'd, e'." in text
        assert "No event is in the layer" not in text


def test_so_is_a_camps_layer_without_events(outputs, folder):
    (folder / "events.csv").write_text(EVENTS.replace("repost", "partage"))
    for text in outputs("events.csv"):
        assert "No event is in the layer 'repost'" in text
        assert "The events are in 'like', 'partage', 'reply'" in text


@pytest.mark.parametrize("also", [(), ("gaps.csv",)])
def test_a_collectors_gaps_are_silences(outputs, folder, also):
    rows = [
        dict(zip(("time", "source", "target", "layer"), line.split(","), strict=False))
        for line in EVENTS.splitlines()[1:]
    ]
    (folder / "events-2024-05-01.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (folder / "gaps.csv").write_text(
        "from,to,cause\n2024-05-01T12:00:00Z,2024-05-01T18:00:00Z,down\n"
    )
    said, page = outputs("events-2024-05-01.jsonl", *also, "--window", "2d")
    assert "2024-05-01 12:00 2024-05-01 18:00 down" in said
    assert f"The events cover {(38 - 6) / 48:.0%} of it." in said
    assert "1 May 2024, 12:00 UTC to 1 May 2024, 18:00 UTC" in page


def test_run_json_has_all_that_it_takes_to_repeat_a_run(folder, riftwatch):
    riftwatch("replay", "events.csv", "--config", "s.toml", "--window", "9d", "--out", "first")
    text = (folder / "first/run.json").read_text()
    run = json.loads(text)
    assert "janedoe" not in text
    assert (run["version"], run["settings"]["seed"]) == (version("riftwatch"), 7)
    assert run["settings"]["topics"] == {"tax": ["tax"], "rail": ["trian"]}
    assert run["settings"]["alerts"] == {"false_alerts_per_topic_week": 0.2}
    assert {each["file"]: each["sha256"] for each in run["inputs"]} == {
        name: sha256((folder / name).read_bytes()).hexdigest()
        for name in ("events.csv", "roster.csv")
    }
    riftwatch("replay", "events.csv", "--config", "first/run.json", "--out", "second")
    first, second = ((folder / each / "metrics.csv").read_text() for each in ("first", "second"))
    assert "party_modularity" in first
    assert first == second


@pytest.mark.parametrize(
    ("config", "zone"),
    [
        ('time_zone = "Asia/Tokyo"', "Asia/Tokyo"),
        ('time_zone = "Asia/Tokyo"\n[report]\ntime_zone = "UTC"', "UTC"),
        ("seed = 1", "Europe/Rome"),
    ],
)
def test_a_report_takes_its_zone_from_the_settings_or_else_the_run(folder, riftwatch, config, zone):
    (folder / "s.toml").write_text('time_zone = "Europe/Rome"')
    riftwatch("replay", "events.csv", "--config", "s.toml", "--out", "out")
    (folder / "s.toml").write_text(config)
    riftwatch("report", "out", "--config", "s.toml")
    assert f"Times are in {zone}." in (folder / "out/report.html").read_text(encoding="utf-8")
