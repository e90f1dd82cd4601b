"""`riftwatch init`."""

from pathlib import Path

import click

from riftwatch.schemas.errors import InputError


@click.command("init")
@click.argument("file", default="riftwatch.toml", type=click.Path(dir_okay=False, path_type=Path))
def command(file: Path) -> None:
    """Write a commented settings file, by default riftwatch.toml."""
    from riftwatch.schemas.settings.text import settings_template

    if file.exists():
        raise InputError(f"{file} already exists: remove it, or name another file")
    file.write_text(settings_template(), encoding="utf-8")
    click.echo(f"Wrote {file}. Edit it, and pass it to other commands with --config {file}")
