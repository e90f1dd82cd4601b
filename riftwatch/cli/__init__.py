"""The command line: wiring only. Each command imports what it needs, so that --help is quick."""

import atexit
import gc
import sys
from importlib import import_module
from io import TextIOWrapper
from typing import Any

import click

from riftwatch.schemas.errors import InputError, described

# The module and the function of each command, in the order of --help.
COMMANDS = {
    "demo": ("demo", "command"),
    "init": ("examples", "init"),
    "simulate": ("examples", "simulate"),
    "replay": ("results", "replay"),
    "serve": ("serve", "command"),
    "topics": ("topics", "command"),
    "network": ("results", "network"),
    "report": ("results", "report"),
    "alerts": ("review", "alerts"),
    "review": ("review", "review"),
    "collect": ("collect", "command"),
    "publish": ("live", "publish"),
    "worker": ("live", "worker"),
    "forget": ("forget", "command"),
    "grafana": ("dashboards", "grafana"),
    "backfill": ("dashboards", "backfill"),
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, function = COMMANDS[cmd_name]
        command: click.Command = getattr(import_module(f"{__name__}.{module}"), function)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly on it
        except (InputError, OSError) as error:
            raise click.ClickException(described(error)) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="riftwatch")
def main() -> None:
    """Monitor political polarization, live or from files. Start with `riftwatch demo`."""
    atexit.register(gc.freeze)  # Python would otherwise search all its objects again as it ends.
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a terminal may lack a topic's letters
