import shutil
from copy import deepcopy

import msgspec
import pytest

from riftwatch.schemas.errors import InputError
from riftwatch.sinks.folder import read_alerts
from riftwatch.sinks.grafana.dashboards import BOARDS, topic
from riftwatch.sinks.grafana.push import require_private
from tests.grafana.elections import ELECTION, TOPIC
from tests.grafana.stand_in import TOKEN, Grafana, running_grafana


@pytest.fixture
def grafana(monkeypatch):
    with running_grafana() as running:
        monkeypatch.setenv("RIFTWATCH_GRAFANA_TOKEN", TOKEN)
        monkeypatch.setenv("RIFTWATCH_WEBHOOK_URL", f"{running.url}/secret-hook")
        yield running


def test_a_push_sends_valid_dashboards_and_rules(grafana, riftwatch, validate):
    result = riftwatch("grafana", "push", grafana.url + "/")
    assert result.exit_code == 0, result.output
    assert "secret-hook" not in result.output
    assert grafana.dashboards == {board.uid: board.document("uid-of-Prom") for board in BOARDS}
    validate(grafana.contact_points[0], "alerting", "ContactPoint")
    (group,) = grafana.rule_groups.values()
    validate(group, "alerting", "RuleGroup")
    for *queries, condition in (rule["data"] for rule in group["rules"]):
        validate(condition["model"], "expr", "TypeMath")
        for query in queries:
            assert query["datasourceUid"] == "uid-of-Prom"
            validate(query["model"], "prometheus", "Dataquery")


def test_a_second_push_restores_ours_and_adds_nothing(grafana, riftwatch):
    grafana.dashboards["theirs"] = {}
    riftwatch("grafana", "push", grafana.url)
    first = deepcopy(grafana)
    grafana.dashboards[BOARDS[0].uid]["title"] = "Edited"
    grafana.contact_points[0]["settings"] = {}
    assert riftwatch("grafana", "push", grafana.url).exit_code == 0
    assert grafana == first
    assert (len(grafana.folders), len(grafana.dashboards)) == (1, len(BOARDS) + 1)


def test_without_a_webhook_only_an_existing_contact_point_will_do(grafana, riftwatch, monkeypatch):
    monkeypatch.delenv("RIFTWATCH_WEBHOOK_URL")
    assert "would reach nobody" in riftwatch("grafana", "push", grafana.url).output
    assert grafana == Grafana(grafana.url)
    grafana.contact_points.append(email := {"uid": "theirs", "name": "Riftwatch", "type": "email"})
    assert riftwatch("grafana", "push", grafana.url).exit_code == 0
    assert grafana.contact_points == [email]


def test_of_several_data_sources_one_must_be_chosen(grafana, riftwatch):
    grafana.datasources.append({"name": "Second", "uid": "second", "type": "prometheus"})
    assert "--datasource: 'Prom', 'Second'" in riftwatch("grafana", "push", grafana.url).output
    assert not grafana.contact_points
    riftwatch("grafana", "push", grafana.url, "--datasource", "Second")
    assert grafana.dashboards[BOARDS[0].uid] == BOARDS[0].document("second")


@pytest.mark.parametrize(
    ("token", "message"),
    [("", "set RIFTWATCH_GRAFANA_TOKEN"), ("expired-token", "Admin role"), ("ex\npired", "token")],
)
def test_a_missing_or_wrong_token_is_explained(grafana, riftwatch, monkeypatch, token, message):
    monkeypatch.setenv("RIFTWATCH_GRAFANA_TOKEN", token)
    result = riftwatch("grafana", "push", grafana.url)
    assert (result.exit_code, message in result.output) == (1, True)
    assert "pired" not in result.output


def test_an_address_with_a_password_is_refused_and_not_repeated(grafana, riftwatch):
    result = riftwatch("grafana", "push", grafana.url.replace("//", "//admin:hunter2@"))
    assert "must not hold a name or a password" in result.output
    assert "hunter2" not in result.output


def test_the_token_may_travel_unencrypted_only_on_loopback():
    require_private("https://grafana.invalid")
    require_private("http://localhost:3000")
    with pytest.raises(InputError, match="https"):
        require_private("http://grafana.invalid")


def test_each_alert_is_one_annotation_that_follows_it(grafana, riftwatch, history, tmp_path):
    alerts = read_alerts(history)
    earlier = shutil.copytree(history, tmp_path / "earlier")
    still_open = msgspec.structs.replace(alerts[0], ended=None, summary="So far")
    (earlier / "alerts.jsonl").write_bytes(msgspec.json.encode(still_open))
    outputs = [
        riftwatch("grafana", "annotate", grafana.url, folder).output
        for folder in (earlier, history, history)
    ]
    assert outputs == [
        "Annotations: 1 added.\n",
        f"Annotations: 1 updated, {len(alerts) - 1} added.\n",
        f"Annotations: {len(alerts)} unchanged.\n",
    ]
    assert [each["time"] / 1000 for each in grafana.annotations] == [
        alert.started.timestamp() for alert in alerts
    ]


def test_the_topics_dashboard_finds_its_annotation_with_names_as_text(grafana, riftwatch, history):
    riftwatch("grafana", "annotate", grafana.url, history)
    layer = topic.BOARD.document("source")["annotations"]["list"][1]
    tags = {
        tag.replace("$election", ELECTION).replace("$topic", TOPIC)
        for tag in layer["target"]["tags"]
    }
    texts = [each["text"] for each in grafana.annotations if tags <= set(each["tags"])]
    spike = next(text for text in texts if "Unusual amplification" in text)
    assert "&lt;i&gt;tax" in spike
    assert "New accounts: " in spike
    assert "<" not in spike.replace("<br>", "")
