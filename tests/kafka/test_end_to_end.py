import signal
import stat

import pytest
from msgspec.structs import replace

from riftwatch.schemas.settings.tables import AnalysisSettings
from riftwatch.streams.replay import Replay
from tests.servers import eventually, fetch
from tests.servers.prometheus import lint_metrics, running_prometheus
from tests.servers.site import expected, series

COMPARED = ("window_events", "party_modularity", "party_links", "topic_accounts", "topic_links")


def assert_shows(worker, metric):
    assert metric in {name for name, _ in worker.scrape()}, worker.log


def test_the_midterms_through_kafka_give_prometheus_the_last_window_of_a_replay(site, shared):
    data = shared / "data" / "us-midterms-2010"
    site.configure(roster=data / "roster.csv", analyses={}, kafka={"partitions": 6})
    worker = site.start_worker()
    with running_prometheus(site.folder / "prometheus", [worker.url]) as prometheus:
        published = site.run("publish", data / "events.csv.gz")
        assert published.returncode == 0, published.stderr
        *_, last = Replay(
            data / "events.csv.gz",
            settings=replace(site.settings, analyses=AnalysisSettings(enabled=False)),
        )
        wanted = expected(last, *COMPARED) | {series("event_time_seconds"): last.time}
        assert last.select("party_modularity")

        def compare():
            assert worker.scrape()
            found = {}
            for name in (*COMPARED, "event_time_seconds"):
                for labels, value in prometheus.query(f'riftwatch_{name}{{election="default"}}'):
                    own = {key: labels[key] for key in ("layer", "topic") if key in labels}
                    found[series(name, **own)] = value
            assert found == pytest.approx(wanted, rel=0, abs=1e-12), worker.log

        eventually(compare)

    assert worker.value("camps", election="default", topic="all") == 2
    eventually(lambda: assert_shows(worker, "aei_normalised"))
    assert not lint_metrics(fetch(worker.url)[1])
    assert worker.health() == (200, "ok\n")

    key = site.folder / "config" / "riftwatch" / "pseudonym.key"
    assert stat.S_IMODE(key.stat().st_mode) == 0o600
    assert str(key) in worker.log
    assert key.read_text(encoding="ascii").strip() not in worker.log

    worker.process.send_signal(signal.SIGINT)
    assert worker.process.wait(60) == 0
    assert "Traceback" not in worker.log
