"""`riftwatch worker`."""

import gc
import logging
import os
import signal
import sys
import time
from contextlib import closing
from importlib.util import find_spec
from typing import TYPE_CHECKING, NoReturn

import click

from riftwatch.cli.brokers import quiet_clients, with_broker
from riftwatch.cli.options import overridden, with_settings
from riftwatch.schemas.errors import InputError

if TYPE_CHECKING:
    from riftwatch.schemas.settings import Settings
    from riftwatch.streams.kafka.worker import Worker

log = logging.getLogger("riftwatch")

_SECONDS_TO_STOP = 5


@click.command("worker")
@with_settings
@with_broker
@click.option("--window", help="How far back each result looks, such as 60d.")
@click.option("--port", type=int, help="Of /metrics and /health; 0 picks a free one.")
def command(settings: "Settings", window: str | None, port: int | None) -> None:
    """Monitor the events in Kafka, and serve the results to Prometheus.

    Start more workers with the same settings and key to share the work.
    """
    if find_spec("faust") is None:
        raise InputError("the worker needs Faust, which has no build for Windows: use WSL or Linux")
    import asyncio

    from msgspec.structs import replace

    from riftwatch.sinks.prometheus import serve_metrics
    from riftwatch.streams.kafka.worker import Worker

    server = settings.server if port is None else replace(settings.server, port=port)
    settings = overridden(settings, window=window, server=server)
    _log_to_stderr()
    worker = Worker(settings)
    # Left alone, Python's collector would scan each batch of records again and again.
    gc.freeze()
    gc.set_threshold(500_000)
    with closing(
        serve_metrics(server, worker.snapshots, own_samples=worker.samples, problem=worker.problem)
    ) as metrics:
        log.info("Metrics: %s", metrics.url)
        asyncio.run(_run(worker))


def _log_to_stderr() -> None:
    logging.Formatter.converter = time.gmtime
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%dT%H:%M:%SZ")
    log.setLevel(logging.INFO)
    quiet_clients()


async def _run(worker: "Worker") -> NoReturn:
    import asyncio

    loop, work = asyncio.get_running_loop(), asyncio.create_task(worker.run())

    def stop() -> None:
        work.cancel()
        loop.call_later(_SECONDS_TO_STOP, _exit, 0)

    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, stop)
    try:
        await work
    except asyncio.CancelledError:
        log.info("Stopped")
        _exit(0)
    except InputError as error:
        click.ClickException(str(error)).show()
    except Exception:
        log.exception("The worker cannot go on")
    _exit(1)


def _exit(status: int) -> NoReturn:
    """A normal exit would wait for a fit under way. Being killed is safe, and so is this."""
    sys.stderr.flush()
    os._exit(status)
