"""`riftwatch backfill`."""

import time
from pathlib import Path

import click

from riftwatch.schemas.times import DAY, stamp

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command("backfill")
@click.argument("replay", type=FOLDER)
@click.option(
    "--data",
    required=True,
    type=FOLDER,
    help="Prometheus's data folder, its --storage.tsdb.path. Prometheus may be running.",
)
def command(replay: Path, data: Path) -> None:
    """Put the history in a replay's output folder into Prometheus."""
    from riftwatch.sinks.backfill import backfill

    now = int(time.time())
    done = backfill(replay, data, now)
    click.echo(
        f"Added {done.series:,} series of the election {done.election!r}, "
        f"from {stamp(done.first)} to {stamp(done.last)}.\n"
        "Prometheus finds them within a minute. It deletes what is older than its "
        f"--storage.tsdb.retention.time,\nwhich must be above {(now - done.first) // DAY + 1}d "
        "to keep them all (its default is 15d)."
    )
