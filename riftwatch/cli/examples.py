"""The commands that write files to start from: `init` and `simulate`."""

import shlex
from pathlib import Path
from typing import Any

import click

from riftwatch.cli.options import out_folder
from riftwatch.schemas.errors import InputError, writing


@click.command()
@click.argument("file", default="riftwatch.toml", type=click.Path(dir_okay=False, path_type=Path))
def init(file: Path) -> None:
    """Write a commented settings file, by default riftwatch.toml."""
    from riftwatch.schemas.settings.text import settings_template

    if file.exists():
        raise InputError(f"{file} already exists: remove it, or name another file")
    with writing(file):
        file.write_text(settings_template(), encoding="utf-8")
    click.echo(f"Wrote {file}. Edit it, and pass it to other commands with --config {file}")


@click.command()
@out_folder
@click.option("--seed", type=int, help="The same seed gives the same election.")
@click.option("--days", type=int, help="How long it runs. Polling day is the 63rd.")
@click.option("--accounts", type=int, help="Accounts active at any one time.")
@click.option("--reposts-per-hour", type=float, help="In each topic, far from polling day.")
def simulate(out: Path, **choices: Any) -> None:
    """Write an invented election whose camps and campaigns are known."""
    from riftwatch.streams.simulator import Election, Scenario
    from riftwatch.streams.simulator.files import EVENTS, FILES, SETTINGS, write_election

    # A real mission's roster and settings have the same names.
    if taken := [name for name in FILES if (out / name).exists()]:
        raise InputError(f"{out / taken[0]} already exists: remove it, or choose another --out")
    given = {name: value for name, value in choices.items() if value is not None}
    election = Election(Scenario(**given))
    with writing(out):
        events = write_election(election, out)
    replay = ["replay", out / EVENTS, "--config", out / SETTINGS, "--out", out / "results"]
    click.echo(
        f"Wrote {events:,} events over {election.scenario.days} days to {out}.\n"
        f"truth.csv has the camps and tiers; campaigns.csv has the {len(election.campaigns)} "
        f"planted campaigns.\n\nNext:\n  riftwatch {shlex.join(map(str, replay))}"
    )
