"""Grafana's provisioning files, and Prometheus's rule file."""

import json
import sys
from pathlib import Path

import yaml

from riftwatch.schemas.errors import writing
from riftwatch.sinks.grafana import FOLDER, Document, alerting
from riftwatch.sinks.grafana.dashboards import BOARDS
from riftwatch.sinks.rules import prometheus_rules

DATASOURCE = "riftwatch-prometheus"
# Where Grafana's image and its packages look for provisioning files.
_INSTALLED = "/etc/grafana/provisioning"
# In a provisioning file these keys belong to the group. A rule's other keys are as in the API.
_OF_THE_GROUP = ("folderUID", "orgID", "ruleGroup")


def write_files(out: Path, prometheus: str, grafana: str) -> list[Path]:
    """Write the files. Grafana reaches Prometheus at `prometheus`; people use `grafana`."""
    texts = {
        "grafana/datasources/riftwatch.yaml": _provisioned(datasources=[_datasource(prometheus)]),
        "grafana/dashboards/riftwatch.yaml": _provisioned(providers=[_provider()]),
        "grafana/alerting/riftwatch.yaml": _provisioned(
            contactPoints=[_contact_point()], groups=[_group()]
        ),
        "prometheus/riftwatch-rules.yaml": _yaml(prometheus_rules(grafana)),
    }
    for board in BOARDS:
        text = json.dumps(board.document(DATASOURCE), indent=1) + "\n"
        texts[f"grafana/dashboards/riftwatch/{board.uid}.json"] = text
    for name, text in texts.items():
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        with writing(out / name):
            (out / name).write_text(text, encoding="utf-8")
    return [out / name for name in texts]


def _provisioned(**lists: list[Document]) -> str:
    return _yaml({"apiVersion": 1, **lists})


def _yaml(content: Document) -> str:
    text = yaml.safe_dump(content, sort_keys=False, width=sys.maxsize)
    return f"# Written by `riftwatch grafana render`, which replaces any edit.\n{text}"


def _datasource(url: str) -> Document:
    return {
        "name": "Riftwatch Prometheus",
        "uid": DATASOURCE,
        "type": "prometheus",
        "access": "proxy",
        "url": url.replace("$", "$$"),
        "jsonData": {"timeInterval": "15s"},
    }


def _provider() -> Document:
    options = {"path": f"{_INSTALLED}/dashboards/riftwatch"}
    return {"name": "riftwatch", "folder": FOLDER, "type": "file", "options": options}


def _contact_point() -> Document:
    # A webhook's address is often a secret, so Grafana takes it from its own environment.
    receiver = alerting.contact_point(f"${alerting.WEBHOOK_VARIABLE}")
    return {"name": receiver.pop("name"), "receivers": [receiver]}


def _group() -> Document:
    group = alerting.rule_group(DATASOURCE, folder_uid="")
    rules = [
        {key: value for key, value in rule.items() if key not in _OF_THE_GROUP}
        for rule in group["rules"]
    ]
    interval = f"{group['interval']}s"
    return {"name": group["title"], "folder": FOLDER, "interval": interval, "rules": rules}
