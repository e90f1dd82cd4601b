"""The live loop over a log and a store that are plain lists, with no broker."""

import asyncio

import numpy as np
from msgspec.structs import replace

from riftwatch import Roster
from riftwatch.streams.live.base import Fetch
from riftwatch.streams.live.checkpoints import Checkpoint
from riftwatch.streams.live.loop import LiveLoop

NOBODY = Roster()


class ListLog:
    """Each batch of messages is one fetch. It ends where a real log would wait."""

    def __init__(self, *batches, first=0):
        self.batches, self.first = batches, first

    async def end(self):
        return self.first + len(self.batches[0])

    async def follow(self, offset):
        self.asked_for, start = offset, self.first
        for batch in self.batches:
            skipped = max(offset - start, 0)
            yield Fetch(start + skipped, start + len(batch), batch[skipped:], caught_up=True)
            start += len(batch)


class ListStore(list):
    async def load(self):
        return self[-1] if self else None

    async def save(self, state):
        self.append(state)


def new_loop(folder, settings, key, roster=NOBODY, log_id="log", forgotten=()):
    settings = replace(
        settings,
        analyses=replace(settings.analyses, enabled=False),
        kafka=replace(settings.kafka, checkpoints=folder),
    )
    checkpoint, erased = Checkpoint(settings, key, log_id, 0), np.array(forgotten, np.uint64)
    return LiveLoop("default", settings, key, checkpoint, lambda: roster, lambda: erased)


def run(loop, log, store=None):
    asyncio.run(loop.run(log, ListStore() if store is None else store))
    return loop.shown
