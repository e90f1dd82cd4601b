"""Dashboards and alerting for Grafana, built with its SDK and handed over as JSON documents."""

import json
from typing import Any

from grafana_foundation_sdk.cog.builder import Builder
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models.common import DataSourceRef

Document = dict[str, Any]

FOLDER = "Riftwatch"


def document(builder: Builder[Any]) -> Document:
    built: Document = json.loads(JSONEncoder().encode(builder.build()))
    return built


def prometheus_source(uid: str) -> DataSourceRef:
    return DataSourceRef(type_val="prometheus", uid=uid)
