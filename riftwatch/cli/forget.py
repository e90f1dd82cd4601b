"""`riftwatch forget`."""

from typing import TYPE_CHECKING, TextIO

import click

from riftwatch.cli.brokers import quiet_clients, with_broker
from riftwatch.cli.options import with_config

if TYPE_CHECKING:
    from riftwatch.schemas.settings import Settings


@click.command("forget")
@click.argument("accounts", nargs=-1)
@click.option(
    "--from",
    "file",
    type=click.File(encoding="utf-8-sig"),
    help="A file with one account a line, or - to type them. It keeps ids out of shell history.",
)
@with_config
@with_broker
def command(settings: "Settings", accounts: tuple[str, ...], file: TextIO | None) -> None:
    """Erase accounts from every live election, and keep them out. This cannot be undone.

    Write each account as it appears in the events.
    """
    import asyncio

    from riftwatch.streams.kafka.registry import erase

    quiet_clients()
    count = asyncio.run(erase([*accounts, *(file.read().splitlines() if file else ())], settings))
    click.echo(
        f"Barred {count:,} {'account' if count == 1 else 'accounts'}. Running workers erase any "
        "such events within seconds, and older records leave Kafka with retention. The spelling "
        "was not checked against the events: a mistyped account erases nothing."
    )
