"""Delivery to Kafka."""

import asyncio
from concurrent.futures import Future
from threading import Thread

import polars as pl

from riftwatch.schemas.errors import InputError
from riftwatch.streams.bluesky.tally import Say
from riftwatch.streams.kafka.publish import Publisher

_RETRY_SECONDS = 10
_WAITING = "Waiting for Kafka."


class EventTopic:
    """Sends events to Kafka. In an outage it retries, and the feed is not read meanwhile."""

    def __init__(self, publisher: Publisher, say: Say) -> None:
        self._publisher, self._say = publisher, say

    async def deliver(self, events: pl.DataFrame) -> None:
        # The publisher fills in the election.
        events = events.with_columns(election=pl.lit(None, pl.String))
        timer = asyncio.get_running_loop().call_later(_RETRY_SECONDS, self._say, _WAITING)
        try:
            while not await self._try(events):
                await asyncio.sleep(_RETRY_SECONDS)
        finally:
            timer.cancel()

    async def _try(self, events: pl.DataFrame) -> bool:
        try:
            await asyncio.wrap_future(self._start_sending(events))
        except InputError as error:
            self._say(f"{error}. Trying again.")
            return False
        return True

    def _start_sending(self, events: pl.DataFrame) -> Future[None]:
        """Send in a daemon thread. A pool's thread cannot be interrupted, and delays the exit."""
        sent: Future[None] = Future()
        sent.set_running_or_notify_cancel()

        def send() -> None:
            try:
                self._publisher.send(events)
                sent.set_result(None)
            except Exception as error:
                sent.set_exception(error)

        Thread(target=send, daemon=True).start()
        return sent
