"""What the live loop needs from outside. Kafka is one form of it."""

from collections.abc import AsyncGenerator
from dataclasses import dataclass, field
from typing import Protocol

from riftwatch.schemas.arrays import Int64s


@dataclass
class Fetch:
    """The messages that one read took from one partition, from offset `first` up to `next`."""

    first: int  # This is later than was asked for if messages have expired.
    next: int
    values: list[bytes] = field(default_factory=list)
    offsets: list[Int64s] = field(default_factory=list)  # of the values, in pieces
    caught_up: bool = False  # Nothing more had been written when the read began.
    lag: int | None = None
    follows_loss: bool = False


class Log(Protocol):
    """One election's entries, as `schemas.log` encodes them."""

    async def end(self) -> int:
        """The offset that the next entry will get."""

    def follow(self, offset: int) -> AsyncGenerator[Fetch]:
        """Read on from this offset. While nothing comes, it yields empty fetches."""


class Store(Protocol):
    """One election's state, which only its present owner can replace."""

    async def load(self) -> bytes | None:
        """What was saved last, if anything was."""

    async def save(self, state: bytes) -> None:
        """Replace it, whole or not at all, and return once that is durable."""
