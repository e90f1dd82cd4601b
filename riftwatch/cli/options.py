"""Options that several commands share."""

import logging
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from riftwatch.schemas.settings import Settings

Command = Callable[..., None]

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)

input_files = click.argument("files", nargs=-1, required=True, type=FILE)
out_folder = click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder to write to.",
)


def with_config(command: Command) -> Command:
    """Add --config, and call the command with `settings`."""

    @click.option(
        "--config",
        type=FILE,
        envvar="RIFTWATCH_CONFIG",
        help="A settings file, as `riftwatch init` writes it, or an earlier run.json.",
    )
    @wraps(command)
    def configured(config: Path | None, **arguments: Any) -> None:
        from riftwatch.schemas.settings import Settings
        from riftwatch.schemas.settings.text import load_settings

        command(settings=load_settings(config) if config else Settings(), **arguments)

    return configured


def with_settings(command: Command) -> Command:
    """Add --config and --roster, and call the command with `settings`."""

    @with_config
    @click.option("--roster", type=FILE, help="A table of account,party.")
    @wraps(command)
    def with_roster(settings: "Settings", roster: Path | None, **arguments: Any) -> None:
        command(settings=overridden(settings, roster=roster), **arguments)

    return with_roster


def overridden(settings: "Settings", **options: Any) -> "Settings":
    """The settings, with the options that were given in place of theirs."""
    from msgspec.structs import asdict

    given = {key: value for key, value in options.items() if value is not None}
    return type(settings)(**asdict(settings) | given)


def with_broker(command: Command) -> Command:
    """Add --broker to a command that takes `settings`."""

    @click.option("--broker", multiple=True, metavar="HOST:PORT", help="[default: 127.0.0.1:9092]")
    @wraps(command)
    def connected(settings: "Settings", broker: tuple[str, ...], **arguments: Any) -> None:
        from msgspec.structs import replace

        kafka = replace(settings.kafka, brokers=broker) if broker else None
        command(settings=overridden(settings, kafka=kafka), **arguments)

    return connected


def quiet_clients() -> None:
    """Silence the Kafka clients, which flood the log in an outage. Riftwatch reports it once."""
    for name in ("kafka", "aiokafka", "asyncio"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    # Faust's classes log under the module that subclasses them.
    for name in ("faust", "mode", "riftwatch.streams.kafka.agents"):
        logging.getLogger(name).setLevel(logging.ERROR)
