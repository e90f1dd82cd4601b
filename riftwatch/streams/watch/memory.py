"""The stored forms of a watch: MessagePack for its memory, and arrays for a checkpoint."""

import msgspec
import numpy as np

from riftwatch.schemas.arrays import Arrays
from riftwatch.schemas.errors import InputError
from riftwatch.streams.watch.episode import Episode
from riftwatch.streams.watch.history import History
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


def history_arrays(history: History) -> Arrays:
    names = msgspec.msgpack.encode((history.topics, history.post_names()))
    return {"reposts": history.everything(), "names": np.frombuffer(names, np.uint8)}


def history_from(arrays: Arrays) -> History:
    history = History()
    history.topics, post_names = msgspec.msgpack.decode(
        arrays["names"].tobytes(), type=tuple[dict[str, int], dict[int, str]]
    )
    history.add_reposts(arrays["reposts"], post_names)
    return history
