"""`riftwatch report`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from riftwatch.cli.options import with_config

if TYPE_CHECKING:
    from riftwatch.schemas.settings import Settings


@click.command("report")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file to write.  [default: FOLDER/report.html]",
)
@with_config
def command(folder: Path, out: Path | None, settings: "Settings") -> None:
    """Make one self-contained HTML page from a replay's or a network's folder."""
    from riftwatch.sinks.folder import REPORT
    from riftwatch.sinks.report import write_report

    file = out or folder / REPORT
    write_report(folder, file, settings)
    click.echo(f"Wrote {file}. Open it in a browser.")
