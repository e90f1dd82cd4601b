"""`riftwatch publish`."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from riftwatch.cli.brokers import quiet_clients, with_broker
from riftwatch.cli.options import input_files, overridden, with_settings

if TYPE_CHECKING:
    from riftwatch.schemas.settings import Settings


@click.command("publish")
@input_files
@with_settings
@with_broker
@click.option("--election", help="The election of rows that name none.")
def command(settings: "Settings", files: tuple[Path, ...], election: str | None) -> None:
    """Send files of events to Kafka, oldest first, creating the topics if need be.

    Events with no `id` count again each time that they are sent.
    """
    from rich.console import Console
    from rich.progress import Progress

    from riftwatch.schemas.times import stamp
    from riftwatch.streams.kafka.publish import Publisher, read_in_time_order

    quiet_clients()
    settings = overridden(settings, election=election)
    console = Console(stderr=True)
    with (
        closing(Publisher(settings)) as publisher,
        Progress(console=console, transient=True, disable=not console.is_terminal) as progress,
    ):
        task = progress.add_task("Reading", total=None)
        events, refusals = read_in_time_order(files, settings)
        progress.update(task, description="Sending", total=len(events))
        try:
            publisher.send(events, lambda sent: progress.update(task, completed=sent))
        except KeyboardInterrupt:
            raise click.ClickException(
                f"stopped after the oldest {publisher.sent:,} of {len(events):,} events. "
                "Some more may have arrived."
            ) from None
    first, last = stamp(events["time"][0]), stamp(events["time"][-1])
    click.echo(f"Sent {len(events):,} events to {publisher.topic.name}, from {first} to {last}.")
    for refusal in refusals:
        click.echo(f"Left out {refusal}")
