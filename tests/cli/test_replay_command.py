import gzip
import json

import networkx as nx
import polars as pl
import pytest

from riftwatch.sinks.folder import read_metrics

HEADER = "time,source,target,layer,topic\n"
GOOD = "2024-05-01T10:00:00Z,a,b,repost,tax\n2024-05-02T10:00:00Z,b,c,repost,tax\n"


def write(folder, name, text):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


@pytest.mark.parametrize("name", ["us-congress-2016", "us-midterms-2010"])
def test_real_data_gives_every_reference_modularity_and_no_other(riftwatch, shared, tmp_path, name):
    data = shared / "data" / name
    riftwatch("replay", data / "events.csv.gz", "--roster", data / "roster.csv", "--out", tmp_path)
    metrics = pl.read_csv(tmp_path / "metrics.csv", infer_schema_length=None)
    expected = pl.read_csv(data / "party_modularity.csv").sort("time", "layer")
    for metric, column in (("party_modularity", "value"), ("party_links", "links")):
        found = metrics.filter(metric=metric).sort("time", "layer")
        assert found.select("time", "layer").equals(expected.select("time", "layer"))
        assert (found["value"] - expected[column]).abs().max() < 1e-9
    assert metrics["value"].is_finite().all()
    has_words = not metrics.filter(metric="community_word").is_empty()
    assert has_words == (name == "us-congress-2016")  # the midterms have no text


def test_every_file_format_gives_the_same_metrics(riftwatch, tmp_path):
    table = pl.read_csv(write(tmp_path, "e.csv", HEADER + GOOD))
    table.write_ndjson(tmp_path / "e.jsonl")
    table.write_parquet(tmp_path / "e.parquet")
    results = set()
    for file in list(tmp_path.iterdir()):
        zipped = file.with_name(file.name + ".gz")
        zipped.write_bytes(gzip.compress(file.read_bytes()))
        for each in (file, zipped):
            assert riftwatch("replay", each, "--out", tmp_path / "out").exit_code == 0
            results.add((tmp_path / "out/metrics.csv").read_text())
    assert len(results) == 1
    assert "2024-05-03T00:00:00Z,window_events,2,repost," in results.pop()


def test_a_bad_row_is_reported_with_its_place_and_costs_nothing_else(riftwatch, tmp_path):
    events = write(tmp_path, "e.csv", HEADER + "soon,secret,b,like,\n" + GOOD)
    result = riftwatch("replay", events, "--out", tmp_path / "out")
    assert result.exit_code == 0
    assert "Read 2 events" in result.output
    refused = pl.read_csv(tmp_path / "out/refused.csv").row(0, named=True)
    assert (refused["file"], refused["place"]) == (str(events), 2)
    assert "time" in refused["reason"]
    assert refused["reason"] in result.output
    assert "secret" not in result.output


@pytest.mark.parametrize("text", ["", HEADER, HEADER + "soon,a,b,like,\n", "a,b\n1,2\n"])
def test_a_file_with_no_usable_row_fails_by_name_and_writes_nothing(riftwatch, tmp_path, text):
    result = riftwatch("replay", write(tmp_path, "e.csv", text), "--out", tmp_path / "out")
    assert result.exit_code == 1
    assert "e.csv" in result.stderr
    assert not (tmp_path / "out").exists()


def test_a_file_named_twice_counts_once(riftwatch, tmp_path):
    events = write(tmp_path, "e.csv", HEADER + GOOD)
    assert "Read 2 events" in riftwatch("replay", events, events, "--out", tmp_path / "o").output


def test_a_second_run_removes_the_first_ones_outputs_and_nothing_else(riftwatch, tmp_path):
    riftwatch("replay", write(tmp_path, "e.csv", HEADER + GOOD + "x,,,,\n"), "--out", tmp_path)
    assert (tmp_path / "refused.csv").exists()
    riftwatch("replay", write(tmp_path, "e.csv", HEADER + GOOD), "--out", tmp_path)
    outputs = json.loads((tmp_path / "run.json").read_text())["outputs"]
    assert "refused.csv" not in outputs
    assert {file.name for file in tmp_path.iterdir()} == {"e.csv", "run.json", *outputs}


def test_an_input_is_never_overwritten(riftwatch, tmp_path):
    events = write(tmp_path, "metrics.csv", HEADER + GOOD)
    assert "is an input" in riftwatch("replay", events, "--out", tmp_path).stderr
    assert events.read_text() == HEADER + GOOD


@pytest.mark.parametrize("topic", ["=1+1", "@cmd", "'=x", "-a", "[/bold]", "\x1b[2J", "it's"])
def test_a_hostile_topic_stays_text(riftwatch, tmp_path, topic):
    events = write(tmp_path, "e.csv", HEADER + GOOD.replace("tax", topic))
    result = riftwatch("replay", events, "--out", tmp_path / "out")
    assert topic.replace("\x1b", "\ufffd") in result.output
    written = pl.read_csv(tmp_path / "out/metrics.csv", infer_schema=False)["topic"].drop_nulls()
    assert not written.str.contains("^[=@+-]").any()
    assert set(read_metrics(tmp_path / "out")["topic"]) == {None, "all", topic}


def test_a_wrong_option_is_named(riftwatch, tmp_path):
    events = write(tmp_path, "e.csv", HEADER + GOOD)
    result = riftwatch("replay", events, "--out", tmp_path / "out", "--window", "60")
    assert result.exit_code == 1
    assert "`window`: '60' is not a duration" in result.stderr


@pytest.mark.parametrize(("who", "nodes"), [("roster", {"a"}), ("everyone", {"a", "Anonymous"})])
def test_graphml_names_roster_accounts_only(riftwatch, tmp_path, who, nodes):
    events = write(tmp_path, "e.csv", HEADER + GOOD)
    roster = write(tmp_path, "roster.csv", "account,party\na,Red\n")
    riftwatch("replay", events, "--roster", roster, "--graphml", who, "--out", tmp_path)
    assert {node.split()[0] for node in nx.read_graphml(tmp_path / "window.graphml")} == nodes
