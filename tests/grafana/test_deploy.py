import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from riftwatch.schemas.settings.text import load_settings
from tests.servers import require

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
RENDER = "riftwatch grafana render --out deploy --prometheus http://prometheus:9090"
WEBHOOK = "https://hooks.invalid/a?key=$HOME&b=#c"


def run(*command, cwd, typed=""):
    own = {key: text for key, text in os.environ.items() if not key.startswith("RIFTWATCH_")}
    return subprocess.run(
        command, cwd=cwd, env=own, input=typed, capture_output=True, text=True, check=False
    )


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(DEPLOY, tmp_path / "deploy", ignore=lambda *_: [".env", "mission"])


@pytest.fixture
def compose_config(copy):
    if shutil.which("docker-compose"):
        compose = ["docker-compose"]
    elif shutil.which("docker") and run("docker", "compose", "version", cwd=copy).returncode == 0:
        compose = ["docker", "compose"]
    else:
        pytest.skip("needs Docker Compose, but no engine (conda-forge has docker-compose)")
    return lambda: run(*compose, "--profile", "tools", "config", "--format", "json", cwd=copy)


def test_the_rendered_files_are_current(riftwatch, tmp_path):
    riftwatch(*RENDER.replace("deploy", str(tmp_path)).split()[1:])
    names = {path.relative_to(tmp_path) for path in tmp_path.rglob("*.*")}
    assert {path.relative_to(DEPLOY) for path in (DEPLOY / "grafana").rglob("*.*")} < names
    stale = [name for name in names if (DEPLOY / name).read_text() != (tmp_path / name).read_text()]
    assert not stale, f"run: {RENDER}"


def test_the_runbook_in_the_docs_is_the_one_that_grafana_shows():
    source, page = ROOT / "riftwatch/sinks/runbook.md", ROOT / "docs/runbook.md"
    assert page.read_bytes() == source.read_bytes(), "run: cp riftwatch/sinks/runbook.md docs/"


def test_provisioned_rules_use_only_the_keys_of_grafanas_files():
    provisioned = yaml.safe_load((DEPLOY / "grafana/alerting/riftwatch.yaml").read_text())
    (group,), (point,) = provisioned["groups"], provisioned["contactPoints"]
    assert (group["interval"], set(group)) == ("30s", {"name", "folder", "interval", "rules"})
    assert point["receivers"][0]["settings"]["url"] == "$RIFTWATCH_WEBHOOK_URL"
    keys = {"uid", "title", "condition", "data", "for", "noDataState", "execErrState"}
    for rule in group["rules"]:
        assert set(rule) == keys | {"annotations", "labels", "notification_settings"}
        assert rule["notification_settings"]["receiver"] == point["name"]


def test_promtool_accepts_the_configuration_and_the_rules():
    require("promtool", "prometheus")
    for kind, name in (("config", "prometheus.yaml"), ("rules", "riftwatch-rules.yaml")):
        done = run("promtool", "check", kind, name, cwd=DEPLOY / "prometheus")
        assert done.returncode == 0, done.stdout + done.stderr


def test_setup_makes_private_secrets_and_never_replaces_them(copy):
    assert run("sh", "setup.sh", cwd=copy, typed="hooks.invalid\n").returncode == 1
    done = run("sh", "setup.sh", cwd=copy)
    written = (copy / ".env").read_text()
    secrets = set(re.findall(r"=([0-9a-f]{48})\n", written))
    assert (len(secrets), (copy / ".env").stat().st_mode & 0o777) == (3, 0o600)
    assert "Nobody is notified" in done.stdout
    assert not any(secret in done.stdout for secret in secrets)
    assert run("sh", "setup.sh", cwd=copy).returncode == 1
    assert (copy / ".env").read_text() == written


def test_the_stack_has_no_default_secret(compose_config):
    done = compose_config()
    assert done.returncode != 0
    assert "run sh setup.sh first" in done.stderr


def test_the_stack_is_pinned_private_and_consistent(copy, compose_config):
    run("sh", "setup.sh", cwd=copy, typed=WEBHOOK + "\n")
    done = compose_config()
    assert (done.returncode, done.stderr) == (0, "")
    services = json.loads(done.stdout)["services"]
    built_from = re.findall(r"^FROM (\S+)", (copy / "Dockerfile").read_text(), re.MULTILINE)
    for image in [*built_from, *(each["image"] for each in services.values() if "image" in each)]:
        assert re.search(r":v?\d+\.\d+\.\d+", image)
    assert services["prometheus"]["image"] in built_from  # for promtool
    for name, service in services.items():
        assert name == "tools" or "healthcheck" in service
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", ()))
        assert all(Path(v["source"]).exists() for v in service["volumes"] if v["type"] == "bind")

    webhook = services["grafana"]["environment"]["RIFTWATCH_WEBHOOK_URL"]
    assert webhook.replace("$$", "$") == WEBHOOK
    settings = load_settings(copy / "mission/riftwatch.toml")
    listeners = services["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"]
    assert f"//{settings.kafka.brokers[0]}" in listeners
    (job,) = yaml.safe_load((copy / "prometheus/prometheus.yaml").read_text())["scrape_configs"]
    (discovery,) = job["dns_sd_configs"]
    assert (discovery["names"], discovery["port"]) == (["worker"], settings.server.port)
