"""Delivery to Kafka."""

import asyncio
from concurrent.futures import Future
from threading import Thread

import polars as pl

from riftwatch.schemas.errors import InputError
from riftwatch.streams.bluesky.progress import Say
from riftwatch.streams.kafka.publish import Publisher

_PATIENCE = 10  # seconds


class EventTopic:
    """Waits out an outage. The feed is not read meanwhile, and resumes where it was."""

    def __init__(self, publisher: Publisher, say: Say) -> None:
        self._publisher, self._say = publisher, say

    async def deliver(self, events: pl.DataFrame) -> None:
        events = events.with_columns(election=pl.lit(None, pl.String))  # the publisher fills it
        notice = asyncio.get_running_loop().call_later(_PATIENCE, self._say, "Waiting for Kafka.")
        try:
            while not await self._try(events):
                await asyncio.sleep(_PATIENCE)
        finally:
            notice.cancel()

    async def _try(self, events: pl.DataFrame) -> bool:
        try:
            await asyncio.wrap_future(self._start_sending(events))
        except InputError as error:
            self._say(f"{error}. Trying again.")
            return False
        return True

    def _start_sending(self, events: pl.DataFrame) -> Future[None]:
        """A send cannot be interrupted, so a pool's thread would hold up the exit."""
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
