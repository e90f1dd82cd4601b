"""Runs the worker's two agents in Faust, each fed through a channel in memory.

Faust's own consumer costs about 100 microseconds a message, and can commit past a message that an
agent has lost. So it is switched off, and `group` and `reader` talk to Kafka.
"""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, NoReturn, TypeVar

import faust
from faust.app import base

Item = TypeVar("Item")


class _App(faust.App):
    class BootStrategy(base.BootStrategy):
        enable_kafka = False
        enable_web = False

    async def on_first_start(self) -> None:
        """Faust would make folders for its tables here, and there are none."""


class Agents:
    def __init__(self, name: str) -> None:
        self._app = _App(name)
        self._failures: asyncio.Queue[Exception] = asyncio.Queue()

    def add(
        self, name: str, handle: Callable[[Item], Awaitable[None]], concurrency: int = 1
    ) -> Callable[[Item], Awaitable[None]]:
        """Declare an agent. Gives its send function, which waits while the agent is behind."""

        async def agent(stream: faust.StreamT[Item]) -> None:
            async for item in stream:
                try:
                    await handle(item)
                except Exception as error:
                    # Faust would restart the agent, and so go on past the item that it has lost.
                    self._failures.put_nowait(error)
                    return

        channel: Any = self._app.channel(maxsize=1)
        self._app.agent(channel, name=name, concurrency=concurrency)(agent)
        send: Callable[[Item], Awaitable[None]] = channel.put
        return send

    async def start(self) -> None:
        await self._app.start()
        self._app.flow_control.resume()  # Faust's consumer would do this after its first rebalance.

    async def raise_failure(self) -> NoReturn:
        """Wait until an agent fails."""
        raise await self._failures.get()
