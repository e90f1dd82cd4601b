"""The commands that turn files into results: `replay`, `network` and `report`."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from riftwatch.cli.options import (
    FOLDER,
    input_files,
    out_folder,
    overridden,
    with_config,
    with_settings,
)

if TYPE_CHECKING:
    from riftwatch.schemas.settings import Settings

_DATE = click.DateTime(["%Y-%m-%d"])


@contextmanager
def _loading() -> Iterator[None]:
    """Imports make objects that last, so the collector need not search them, now or later."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@click.command()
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
def replay(
    files: tuple[Path, ...], out: Path, settings: "Settings", graphml: str | None, **options: str
) -> None:
    """Compute every measure over time from files of events."""
    with _loading():
        from riftwatch.cli.replaying import replay_into

    replay_into(out, files, overridden(settings, **options), graphml=graphml)


@click.command()
@input_files
@out_folder
@with_settings
@click.option(
    "--labels", is_flag=True, help="Also write each account's camp, tier and bloc: sensitive data."
)
@click.option("--seed", type=int, help="The same seed gives the same camps.  [default: 0]")
def network(
    files: tuple[Path, ...], out: Path, settings: "Settings", labels: bool, seed: int | None
) -> None:
    """Find camps, elites and blocs in source,target lists, one topic a file."""
    with _loading():
        from riftwatch.sinks.folder import OutputFolder
        from riftwatch.sinks.summary import print_summary
        from riftwatch.streams.networks import Networks

    networks = Networks(files, overridden(settings, seed=seed))
    with OutputFolder(out, networks.files) as folder:
        folder.add_snapshot(networks.snapshot)
        if labels:
            folder.add_table("labels.csv", networks.labels())
        folder.finish(networks.run(), networks.refused)
    print_summary(out, networks.snapshot, networks.refused)


@click.command()
@click.argument("folder", type=FOLDER)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The page to write, or a .md file for the briefing alone.  "
    "[default: FOLDER/report.html and FOLDER/briefing.md]",
)
@click.option("--since", type=_DATE, metavar="DATE", help="The first UTC day, such as 2027-04-12.")
@click.option(
    "--until",
    type=_DATE,
    metavar="DATE",
    help="The last UTC day. The briefing's week ends with it.",
)
@with_config
def report(
    folder: Path,
    out: Path | None,
    since: datetime | None,
    until: datetime | None,
    settings: "Settings",
) -> None:
    """Make a briefing and one self-contained HTML page from a replay's or a network's folder."""
    from riftwatch.schemas.times import DAY
    from riftwatch.sinks.report import write_report

    if since and until and since > until:
        raise click.UsageError("--since is after --until.")
    start, last = (
        int(day.replace(tzinfo=UTC).timestamp()) if day else None for day in (since, until)
    )
    end = None if last is None else last + DAY
    files = write_report(folder, out, settings, start, end)
    hint = "" if files[0].suffix.lower() == ".md" else " Open the page in a browser."
    click.echo(f"Wrote {' and '.join(map(str, files))}.{hint}")
