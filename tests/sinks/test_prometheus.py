from contextlib import closing
from urllib.parse import urlsplit

import pytest
from prometheus_client.parser import text_string_to_metric_families

from riftwatch.schemas.catalogue import METRICS
from riftwatch.schemas.catalogue.metric import Metric
from riftwatch.schemas.catalogue.pipeline import EVENT_TIME
from riftwatch.schemas.catalogue.polarization import AEI, AEI_COMPONENT, WINDOW_EVENTS
from riftwatch.schemas.errors import InputError
from riftwatch.schemas.settings.servers import ServerSettings
from riftwatch.schemas.snapshot import Snapshot
from riftwatch.sinks.prometheus import serve_metrics
from tests.servers import fetch
from tests.servers.prometheus import lint_metrics

ANY_PORT = ServerSettings(port=0)


def scrape(server):
    families = text_string_to_metric_families(fetch(server.url)[1])
    samples = (sample for family in families for sample in family.samples)
    return [sample[:3] for sample in samples if sample.name.startswith("riftwatch_")]


def test_each_election_has_its_own_series_at_full_precision():
    snapshots = {
        "north": Snapshot(100, (AEI.sample(1 / 3, "tax"),)),
        "south": Snapshot(200, (AEI_COMPONENT.sample(0.25, "tax", "", "bridge"),)),
    }
    with closing(serve_metrics(ANY_PORT, lambda: snapshots)) as server:
        assert scrape(server) == [
            ("riftwatch_event_time_seconds", {"election": "north"}, 100),
            ("riftwatch_event_time_seconds", {"election": "south"}, 200),
            ("riftwatch_aei", {"election": "north", "topic": "tax"}, 1 / 3),
            (
                "riftwatch_aei_component",
                {"election": "south", "topic": "tax", "component": "bridge"},
                0.25,
            ),
        ]


def test_a_value_that_becomes_undefined_vanishes():
    snapshots = {"north": Snapshot(100, (AEI.sample(0.5, "tax"),))}
    with closing(serve_metrics(ANY_PORT, lambda: snapshots)) as server:
        assert len(scrape(server)) == 2
        snapshots = {"north": Snapshot(101, ())}
        assert scrape(server) == [("riftwatch_event_time_seconds", {"election": "north"}, 101)]


def test_a_metric_of_replays_only_is_not_served():
    slow = Metric("slow", (), "Slow.", live=False)
    with closing(serve_metrics(ANY_PORT, lambda: {"e": Snapshot(1, (slow.sample(1),))})) as server:
        assert [name for name, _, _ in scrape(server)] == ["riftwatch_event_time_seconds"]


def test_a_label_with_quotes_and_line_breaks_stays_text():
    layer = 'a"} 1\nriftwatch_aei{x="\\ä'
    snapshots = {"e": Snapshot(1, (WINDOW_EVENTS.sample(7, layer),))}
    with closing(serve_metrics(ANY_PORT, lambda: snapshots)) as server:
        assert scrape(server)[1:] == [
            ("riftwatch_window_events", {"election": "e", "layer": layer}, 7)
        ]


def test_promtool_accepts_every_metric_in_the_catalogue():
    samples = tuple(
        metric.sample(1, *metric.labels) for metric in METRICS.values() if metric is not EVENT_TIME
    )
    with closing(serve_metrics(ANY_PORT, lambda: {"e": Snapshot(1, samples)})) as server:
        assert len(scrape(server)) == sum(metric.live for metric in METRICS.values())
        assert not lint_metrics(fetch(server.url)[1])


def test_health_fails_with_its_reason_while_there_is_a_problem():
    problem = None
    with closing(serve_metrics(ANY_PORT, dict, problem=lambda: problem)) as server:
        health = server.url.replace("/metrics", "/health")
        assert fetch(health) == (200, "ok\n")
        problem = "no broker"
        assert fetch(health) == (503, "no broker\n")
        assert fetch(server.url.replace("/metrics", "/other"))[0] == 404
    assert fetch(health)[0] is None


def test_the_default_address_is_loopback_and_a_busy_port_is_explained():
    with closing(serve_metrics(ANY_PORT, dict)) as server:
        assert server.socket.getsockname()[0] == "127.0.0.1"
        with pytest.raises(InputError, match="Choose another port"):
            serve_metrics(ServerSettings(port=urlsplit(server.url).port), dict)
