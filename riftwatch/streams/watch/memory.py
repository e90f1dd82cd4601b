"""What a watch must not lose, stored as MessagePack."""

import msgspec

from riftwatch.schemas.errors import InputError
from riftwatch.streams.watch.episode import Episode
from riftwatch.streams.watch.labels import Labels
from riftwatch.streams.watch.shifts import Shifts

_FORMAT = 1


class Memory(msgspec.Struct):
    """All that cannot be rebuilt from the events. Baselines can: they are refitted from them."""

    settled: int = 0
    labels: dict[str, Labels] = {}
    episodes: list[Episode] = []
    shifts: Shifts = msgspec.field(default_factory=Shifts)


def pack(memory: Memory) -> bytes:
    return msgspec.msgpack.encode((_FORMAT, memory))


def unpack(stored: bytes) -> Memory:
    try:
        version, body = msgspec.msgpack.decode(stored, type=tuple[int, msgspec.Raw])
        if version == _FORMAT:
            return msgspec.msgpack.decode(body, type=Memory)
    except msgspec.DecodeError as error:
        raise InputError(f"the stored alerts are damaged: {error}") from None
    raise InputError(
        f"the stored alerts have format {version}, but this release reads {_FORMAT}: "
        "upgrade Riftwatch"
    )
