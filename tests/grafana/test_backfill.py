import shutil
import time

import polars as pl
import pytest

from riftwatch import Silence
from riftwatch.schemas.catalogue.alerts import (
    COORDINATION_READY,
    FLOW_EXPECTED,
    FLOW_OBSERVED,
    SPIKE_READY,
)
from riftwatch.schemas.catalogue.polarization import AEI, SILENT
from riftwatch.schemas.errors import InputError
from riftwatch.schemas.times import DAY, HOUR
from riftwatch.sinks.backfill import backfill
from riftwatch.sinks.folder import read_alerts, read_flow, read_metrics
from riftwatch.sinks.promql import charted
from riftwatch.sinks.rules import AMPLIFICATION, POLARIZATION
from tests.grafana.elections import ELECTION, TOPIC
from tests.grafana.stand_in import drawn
from tests.report.folders import START, write_folder
from tests.servers import require
from tests.servers.prometheus import running_prometheus

KEEP = ["--storage.tsdb.retention.time=1y"]
OF_TOPIC = f"topic=`{TOPIC}`"


@pytest.fixture(scope="module", autouse=True)
def promtool():
    require("promtool", "prometheus")


@pytest.fixture(scope="module")
def prometheus(history, riftwatch, tmp_path_factory):
    """It has the history twice over, which must do no harm."""
    folder = tmp_path_factory.mktemp("backfilled")
    (folder / "data").mkdir()
    for _ in range(2):
        result = riftwatch("backfill", history, "--data", folder / "data")
        assert result.exit_code == 0, result.output
        assert "retention.time" in result.output
    with running_prometheus(folder, flags=KEEP) as running:
        yield running


def by_time(table, column, **equal):
    return dict(
        table.filter(**equal).select(pl.col("time").dt.epoch("s"), column).drop_nulls().rows()
    )


def test_daily_results_draw_an_unbroken_line_that_ends_with_the_replay(history, prometheus):
    daily = by_time(read_metrics(history), "value", metric="aei", topic=TOPIC)
    first, last, step = min(daily), max(daily), 1009
    ((labels, line),) = drawn(prometheus, charted(AEI, OF_TOPIC), first - step, last + DAY, step)
    assert labels == {"election": ELECTION, "topic": TOPIC}
    assert line == {at: daily[at - at % DAY] for at in range(first, last + HOUR, step)}


@pytest.mark.parametrize("metric", [FLOW_OBSERVED, FLOW_EXPECTED], ids=lambda metric: metric.name)
def test_the_flow_is_drawn_hour_by_hour(history, prometheus, metric):
    hourly = by_time(read_flow(history), metric.name.removeprefix("flow_"), topic=TOPIC, camp="B")
    query = charted(metric, OF_TOPIC, 'camp="B"')
    ((_, line),) = drawn(prometheus, query, min(hourly) + 60, max(hourly) + 60, HOUR)
    assert line == {at + 60: value for at, value in hourly.items()}


def test_backfilled_alerts_never_satisfy_a_rule(history, prometheus):
    alerts = read_alerts(history)
    assert {alert.kind for alert in alerts} == {"mass_amplification", "shift"}
    start = int(alerts[0].time.timestamp()) - DAY
    for rule in (AMPLIFICATION, POLARIZATION):
        assert drawn(prometheus, rule.query, start, time.time(), HOUR // 2) == []


def test_the_last_three_hours_are_left_to_the_live_data(history, tmp_path):
    now = int(read_metrics(history)["time"].min().timestamp()) + 2 * DAY + 60
    (tmp_path / "data").mkdir()
    backfill(history, tmp_path / "data", now)
    with running_prometheus(tmp_path, flags=KEEP) as prometheus:
        series = drawn(prometheus, 'count({job=~".+"})', now - DAY, now + DAY, 60)
    assert now - 4 * HOUR < max(series[0][1]) < now - 3 * HOUR + 5 * 60


def test_a_replay_with_nothing_old_enough_is_refused(history, tmp_path):
    first = int(read_metrics(history)["time"].min().timestamp())
    with pytest.raises(InputError, match="three hours"):
        backfill(history, tmp_path, first - DAY)
    assert list(tmp_path.iterdir()) == []


def test_a_folder_that_is_no_replay_is_refused(history, riftwatch, tmp_path):
    assert "not a Riftwatch output" in riftwatch("backfill", tmp_path, "--data", tmp_path).output
    copy = shutil.copytree(history, tmp_path / "networks")
    (copy / "run.json").write_text((copy / "run.json").read_text().replace("replay", "network"))
    assert "static networks" in riftwatch("backfill", copy, "--data", tmp_path).output


def test_without_promtool_the_message_says_what_is_missing(history, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="promtool"):
        backfill(history, tmp_path, int(time.time()))


def test_a_silence_inside_a_step_is_not_drawn_as_watched(tmp_path):
    silence = Silence(start=START + 30 * HOUR, end=START + 36 * HOUR)
    day = [
        SPIKE_READY.sample(1, "tax", "A"),
        SILENT.sample(0, "", ""),
        COORDINATION_READY.sample(1),
    ]
    write_folder(tmp_path / "results", [day] * 2, silences=(silence,))
    (tmp_path / "data").mkdir()
    backfill(tmp_path / "results", tmp_path / "data", START + 9 * DAY)
    with running_prometheus(tmp_path, flags=["--storage.tsdb.retention.time=90y"]) as running:
        for metric, values in (
            (SPIKE_READY, [1, 0, 1]),
            (COORDINATION_READY, [1, 0, 1]),
            (SILENT, [0, 1, 0]),
        ):
            span = START + 27 * HOUR, START + 39 * HOUR, 6 * HOUR
            ((_, line),) = drawn(running, charted(metric), *span)
            assert list(line.values()) == values
