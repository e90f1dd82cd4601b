"""`riftwatch network`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from riftwatch.cli.options import input_files, out_folder, overridden, with_config

if TYPE_CHECKING:
    from riftwatch.schemas.settings import Settings


@click.command("network")
@input_files
@out_folder
@with_config
@click.option(
    "--labels", is_flag=True, help="Also write each account's camp and tier: sensitive data."
)
@click.option("--seed", type=int, help="The same seed gives the same camps.  [default: 0]")
def command(
    files: tuple[Path, ...], out: Path, settings: "Settings", labels: bool, seed: int | None
) -> None:
    """Find camps and elites in source,target lists, one topic a file."""
    from riftwatch.sinks.folder import OutputFolder
    from riftwatch.sinks.summary import print_summary
    from riftwatch.streams.networks import Networks

    networks = Networks(files, overridden(settings, seed=seed))
    with OutputFolder(out, files) as folder:
        folder.add_snapshot(networks.snapshot)
        if labels:
            folder.add_table("labels.csv", networks.labels())
        run = folder.finish(networks.run(), networks.refused)
    print_summary(run, networks.snapshot, networks.refused, out)
