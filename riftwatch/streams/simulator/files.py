"""A simulated election as files that `riftwatch replay` reads."""

from dataclasses import asdict, fields
from pathlib import Path

import polars as pl
import pyarrow.parquet

from riftwatch.schemas.times import stamp
from riftwatch.streams.simulator.election import Election, PlantedCampaign

EVENTS, SETTINGS = "events.parquet", "riftwatch.toml"
FILES = (EVENTS, SETTINGS, "roster.csv", "truth.csv", "campaigns.csv")

_SETTINGS = """\
election = "simulated"
roster = "roster.csv"
# Shorter than the default, so that the rise and fall around polling day both show.
window = "21d"

# Topics of its own, so that it never mixes with a real election.
[kafka]
prefix = "simulated"
"""


def write_election(election: Election, folder: Path) -> int:
    """Write the files, holding one day in memory at a time. Returns the number of events."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / SETTINGS).write_text(_SETTINGS, encoding="utf-8")
    members = pl.DataFrame([asdict(member) for member in election.roster.members])
    members.select("account", "party").write_csv(folder / "roster.csv")
    election.truth.write_csv(folder / "truth.csv")
    pl.DataFrame(
        [
            asdict(each)
            | {
                "start": stamp(each.start),
                "end": stamp(each.end),
                "targets": " ".join(each.targets),
            }
            for each in election.campaigns
        ],
        schema=[field.name for field in fields(PlantedCampaign)],
    ).write_csv(folder / "campaigns.csv")

    tables = (day.to_arrow() for day in election.days())
    first = next(tables)
    with pyarrow.parquet.ParquetWriter(folder / EVENTS, first.schema, compression="zstd") as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)
    return int(pyarrow.parquet.read_metadata(folder / EVENTS).num_rows)
