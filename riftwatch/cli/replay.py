"""`riftwatch replay`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from riftwatch.cli.options import input_files, out_folder, overridden, with_settings

if TYPE_CHECKING:
    from riftwatch.schemas.settings import Settings


@click.command("replay")
@input_files
@out_folder
@with_settings
@click.option("--window", help="How far back each result looks.  [default: 60d]")
@click.option("--step", help="The time between two results.  [default: 1d]")
@click.option("--election", help="The one to read, where the files hold several.")
@click.option(
    "--graphml",
    type=click.Choice(["roster", "everyone"]),
    help="Also write the last window for Gephi. With everyone it is sensitive data.",
)
def command(
    files: tuple[Path, ...], out: Path, settings: "Settings", graphml: str | None, **options: str
) -> None:
    """Compute every measure over time from files of events."""
    from riftwatch.cli.replaying import replay_into

    replay_into(out, files, overridden(settings, **options), graphml=graphml)
