import json
from datetime import UTC, datetime, timedelta

import jsonschema
import pytest

from riftwatch.cli.replaying import replay_into
from riftwatch.schemas.settings import Settings
from riftwatch.streams.simulator import Campaign, Shift
from tests.grafana.elections import ELECTION, TOPIC, small_election


@pytest.fixture(scope="session")
def history(tmp_path_factory):
    """A replay's folder with a spike and a shift. It ends on a Monday, 2 to 8 days ago."""
    latest = datetime.now(UTC).date() - timedelta(days=2)
    election = small_election(
        start=latest - timedelta(days=latest.weekday() + 42),
        days=42,
        campaigns=(Campaign("swarm", TOPIC, "B", day=38.5, hours=2, factor=6),),
        shifts=(Shift(34, 4, TOPIC),),
    )
    out = tmp_path_factory.mktemp("history")
    replay_into(out, [election.events], Settings(election=ELECTION, window="7d"), election.roster)
    return out


@pytest.fixture(scope="session")
def validate(shared):
    """Check a value against one type of Grafana's JSON Schemas."""

    def check(value, schema, name):
        path = shared / "grafana-schemas" / f"{schema}.jsonschema.json"
        root = json.loads(path.read_text(encoding="utf-8")) | {"$ref": f"#/definitions/{name}"}
        jsonschema.Draft7Validator(root).validate(value)

    return check
