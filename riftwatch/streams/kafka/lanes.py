"""What passes between the consumer and the agents."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from riftwatch.streams.kafka.topics import Topic


@dataclass
class Part:
    """What one read took from one partition. `first` is later than was asked if data expired."""

    first: int
    next: int
    values: list[bytes] = field(default_factory=list)
    offsets: list[int] = field(default_factory=list)
    caught_up: bool = False
    lag: int | None = None
    follows_loss: bool = False


@dataclass
class Delivery:
    read_at: float  # by the wall clock, when the read began
    parts: dict[int, Part]  # by partition, ascending


@dataclass(eq=False)
class Lane:
    """Partitions that are read together, and the agent's function that takes what was read."""

    topic: Topic
    take: Callable[[Delivery], Awaitable[None]]
    pause: float  # the most seconds to wait between two reads
    positions: dict[int, int] | None = None  # None: all that are assigned, from their commits
    waiting_since: float | None = None  # for a read that reaches the broker


@dataclass
class Turn:
    """The value of a Faust event."""

    lane: Lane
    delivery: Delivery
    outcome: asyncio.Future[None]
    started: bool = False
