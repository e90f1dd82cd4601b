"""How far the feed has been read, where to resume, and what is missing in between."""

from collections.abc import Iterable
from typing import NamedTuple

from riftwatch.schemas.times import MINUTE
from riftwatch.streams.bluesky.messages import MICROSECONDS, Message

NOT_REPLAYED = "the server no longer had this period when the collector resumed"
PAUSED = "the server has no message from this period: what it caught up on is dated later"

# Times step back a little within one server's feed, and differ more between two servers.
_OVERLAP = 10 * MICROSECONDS
_OVERLAP_OF_SERVERS = 2 * MINUTE * MICROSECONDS
# A longer step back means that the server's clock was wrong and has been corrected.
_CLOCK_RESET = 2 * _OVERLAP_OF_SERVERS


class Position(NamedTuple):
    """The latest message that has been dealt with."""

    server: str
    time_us: int
    seq: int | None = None

    def seq_at(self, server: str) -> int | None:
        """Each server numbers its messages in its own way."""
        return self.seq if server == self.server else None

    def cursor_at(self, server: str) -> int:
        """A cursor from which `server` sends this message again, if it still can."""
        overlap = _OVERLAP if server == self.server else _OVERLAP_OF_SERVERS
        return self.seq_at(server) or self.time_us - overlap

    def is_at(self, message: Message) -> bool:
        return (message.seq, message.time_us) == (self.seq, self.time_us)


class Gap(NamedTuple):
    start: int  # Both ends are in Unix seconds.
    end: int
    cause: str


def advance(
    position: Position, messages: Iterable[Message], server: str, silence: int, resumed: bool
) -> tuple[Position, list[Gap]]:
    """The position after these messages, and the gaps before and among them.

    A v1 server silently moves an old cursor forward. But a connection that has `resumed`
    starts with an overlap, so on either version a first message that is new proves a gap.
    """
    gaps, latest, time_us = [], None, position.time_us
    for message in messages:
        step = message.time_us - time_us
        if step > (0 if resumed else silence * MICROSECONDS):
            start, end = time_us // MICROSECONDS, message.time_us // MICROSECONDS + 1
            gaps.append(Gap(start, end, NOT_REPLAYED if resumed else PAUSED))
        if not -_CLOCK_RESET < step < 0:
            latest, time_us = message, message.time_us
        resumed = False
    return (Position(server, time_us, latest.seq) if latest else position), gaps
