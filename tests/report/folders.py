"""Output folders with chosen values, for situations that are slow to bring about."""

from datetime import UTC, datetime

import msgspec
import polars as pl

from riftwatch.schemas.alerts import ALERT_VERSION, SPIKE, Alert, SpikeEvidence
from riftwatch.schemas.run import Run
from riftwatch.schemas.snapshot import Snapshot
from riftwatch.schemas.times import DAY, HOUR, stamp, unix_time
from riftwatch.sinks.folder import ALERTS, FLOW, OutputFolder

START = unix_time("2025-10-01")


def write_folder(path, days, *, flow=(), alerts=(), **run):
    """`days` has each day's samples. `flow` has rows of hour, topic, camp, observed, expected."""
    end = START + len(days) * DAY
    facts = {"election": "e", "window": "1d", "step": "1d", "time_zone": "UTC", "rows": 1000}
    facts |= {"command": "replay", "first_event": START, "last_event": end - 1}
    with OutputFolder(path) as folder:
        for number, samples in enumerate(days, 1):
            folder.add_snapshot(Snapshot(START + number * DAY, tuple(samples)))
        rows = [(stamp(START + hour * HOUR), *rest) for hour, *rest in flow]
        schema = {"time": str, "topic": str, "camp": str, "observed": int, "expected": float}
        folder.add_table(FLOW, pl.DataFrame(rows, schema=schema, orient="row"))
        folder.file(ALERTS).write_bytes(msgspec.json.Encoder().encode_lines(alerts))
        folder.finish(Run(**facts | run), pl.DataFrame())
    return path


def spike(hour, *, hours=2, topic="tax", one_camp=False, **usual):
    started, ended = (datetime.fromtimestamp(START + h * HOUR, UTC) for h in (hour, hour + hours))
    shares = {"new_account_share": 0.5, "top_sources_share": 0.5, "top_targets_share": 0.5}
    shares["busiest_source_share"] = 0.1
    return Alert(
        version=ALERT_VERSION,
        id=f"spike-{hour}",
        kind=SPIKE,
        severity="warning",
        patterns=(),
        time=started,
        started=started,
        peak=started,
        ended=ended,
        topic=topic,
        camp="A",
        observed=300,
        expected=100,
        summary=f"A spike on {topic}.",
        evidence=SpikeEvidence(one_camp=one_camp, accounts=200, **shares, **usual),
    )
