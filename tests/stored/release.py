"""What commit 1628006 stored and showed, as write_fixtures.py archived it."""

import json
from base64 import b64decode
from pathlib import Path
from zipfile import ZipFile

import msgspec
import pytest

from riftwatch import Settings
from riftwatch.schemas.catalogue import RESULTS
from tests.servers.site import series

ARCHIVE = Path(__file__).with_name("1628006.zip")

with ZipFile(ARCHIVE) as _archive:
    KAFKA = json.loads(_archive.read("kafka.json"))
    ROSTER, CHECKPOINT = _archive.read("roster.csv"), _archive.read("checkpoint.npz")
KEY = KAFKA["key"].encode()
SETTINGS = msgspec.convert(KAFKA["settings"] | {"analyses": {"enabled": False}}, Settings)

# The gauges of camps come from a refit in the background, and so depend on when that ran.
_REFITTED = {"topic", "camp", "tier", "other_topic"}
COMPARED = {
    metric.name
    for metric in RESULTS
    if metric.name.startswith(("alert", "flow", "spike", "shift"))
    or _REFITTED.isdisjoint(metric.labels)
}


def values(topic):
    return [b64decode(record["value"]) for record in KAFKA[topic]]


def shown(moment):
    """The release's results at "shown" or "shown_later", to be compared with today's."""
    results = {
        series(name, **{key: labels[key] for key in labels.keys() - {"election"}}): value
        for name, labels, value in KAFKA[moment]
        if name in COMPARED
    }
    return pytest.approx(results, rel=1e-9)
