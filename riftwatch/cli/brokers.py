"""What the commands that talk to Kafka share."""

import logging
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from riftwatch.cli.options import Command, overridden

if TYPE_CHECKING:
    from riftwatch.schemas.settings import Settings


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
