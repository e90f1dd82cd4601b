"""Slow work on a copy of the window, in a thread, so that the election goes on meanwhile."""

import asyncio
import time
from collections.abc import Callable
from typing import Generic, TypeVar

from riftwatch.streams.kafka.election import Election

T = TypeVar("T")


class Recurring(Generic[T]):
    """`prepare` copies what the job needs and returns the job. One runs at a time."""

    def __init__(
        self, election: Election, every: int, prepare: Callable[[], Callable[[], T]]
    ) -> None:
        self._election, self._every, self._prepare = election, every, prepare
        self.reset()

    def reset(self) -> None:
        """Disown the job under way, and be due at once."""
        self.running: asyncio.Task[T] | None = None
        self._started_at = float("-inf")
        self._event_time = self._events = 0

    async def start_if_due(self, caught_up: bool) -> None:
        progress, events = self._election.progress, self._election.events
        event_time = min(progress.newest, self._election.monitor.time)
        # Event time counts too, and so does falling silent: a backfill must not end on old results.
        moved = event_time - self._event_time if caught_up and progress.caught_up else 0
        waited = max(time.monotonic() - self._started_at, moved)
        has_fallen_silent = events != self._events and (progress.settled or 0) > progress.newest
        if not self.running and (waited >= self._every or has_fallen_silent):
            self._started_at, self._event_time, self._events = time.monotonic(), event_time, events
            job = await asyncio.to_thread(self._prepare)
            self.running = asyncio.create_task(asyncio.to_thread(job))

    def finished(self) -> T | None:
        """A job's result, once."""
        if not self.running or not self.running.done():
            return None
        done, self.running = self.running, None
        return done.result()
