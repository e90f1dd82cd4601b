"""The one form in which an election is stored, in the state topic and in checkpoints.

The form is `State` and the classes that its fields name. To change any of their fields, add a step
to `migrations.STEPS`, which raises the version.
"""

import io
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, fields, is_dataclass
from itertools import chain
from typing import IO, Any
from zipfile import ZipFile

import msgspec
import numpy as np
from msgspec.structs import asdict
from numpy.typing import NDArray

from riftwatch.engine.alerting import AlertState
from riftwatch.engine.bookmark import Bookmark
from riftwatch.engine.fits import TopicFits
from riftwatch.engine.history import History
from riftwatch.engine.migrations import STEPS
from riftwatch.engine.progress import Progress
from riftwatch.engine.traffic import Traffic
from riftwatch.engine.window import Ledger, Window
from riftwatch.schemas.arrays import UInt64s
from riftwatch.schemas.errors import InputError
from riftwatch.schemas.settings import Settings

VERSION = 1 + len(STEPS)

_Named = tuple[str, NDArray[Any]]  # an array, under its name in the archive


@dataclass(eq=False)
class State:
    forgotten: UInt64s
    fits: TopicFits
    alerts: AlertState
    # The log can rebuild the rest, so only a checkpoint holds it.
    window: Window | None = None
    history: History | None = None
    replies: History | None = None
    traffic: Traffic | None = None
    progress: Progress | None = None
    origin: str = ""  # the log, the key and the settings that the checkpoint was made with
    bookmark: Bookmark | None = None  # of a live loop

    def write(self, file: IO[bytes], release: Callable[[], object] = lambda: None) -> None:
        """Write a NumPy archive: the fields as MessagePack, which refers to arrays by number.

        Once it has called `release`, the monitor may change. Nearly all the work comes after that.
        """
        arrays: dict[int, _Named] = {}

        def refer(value: NDArray[Any] | np.generic) -> Any:
            if isinstance(value, np.generic):
                return value.item()
            # An array that several fields share is written once, and is shared again when read.
            name, _ = arrays.setdefault(id(value), (str(len(arrays)), value))
            return msgspec.msgpack.Ext(0, name.encode())

        packed = np.frombuffer(msgspec.msgpack.encode(self, enc_hook=refer), np.uint8)
        histories = [arrays.pop(key) for key in self._unchanging() if key in arrays]
        with ZipFile(file, "w") as archive:
            _write_all(archive, [("format", np.array(VERSION)), ("fields", packed)])
            if self.window:
                _write_with_ledger(archive, arrays, self.window.ledger, release)
            else:
                _write_all(archive, arrays.values())
                release()
            _write_all(archive, histories)

    def _unchanging(self) -> Iterator[int]:
        """The ids of the histories' arrays, which never change in place."""
        for history in filter(None, (self.history, self.replies)):
            yield from map(id, chain(*history.waiting.values()))
            yield from map(id, chain(*chain(*history.by_day.values())))

    def to_bytes(self) -> bytes:
        self.write(file := io.BytesIO())
        return file.getvalue()

    @classmethod
    def read(cls, file: IO[bytes], settings: Settings) -> "State":
        """Read any release's state. A migration may take what an old one lacks from `settings`."""
        # Reading an array checks it against its CRC-32 in the zip file.
        with np.load(file, allow_pickle=False) as archive:
            arrays = {name: _owner(array) for name, array in archive.items()}
        version = int(arrays.get("format", 1))  # A checkpoint of version 1 has it elsewhere.
        require_readable(version)
        try:
            stored: Any = arrays  # Version 1 is arrays alone.
            if version > 1:
                stored = msgspec.msgpack.decode(
                    arrays["fields"].data, ext_hook=lambda _, name: arrays[str(name, "ascii")]
                )
            for step in STEPS[version - 1 :]:
                stored = step(stored, settings)
            state = msgspec.convert(stored, cls)
            _require_same_fields(stored, state, "$")
        except KeyError as error:
            raise InputError(f"the stored state is damaged: it lacks {error}") from None
        except ValueError as error:
            raise InputError(f"the stored state is damaged: {error}") from None
        return state


def require_readable(version: int) -> None:
    if version > VERSION:
        raise InputError(
            f"the stored state has format {version}, but this release reads up to {VERSION}: "
            "upgrade Riftwatch"
        )


def _write_with_ledger(
    archive: ZipFile, arrays: dict[int, _Named], ledger: Ledger, release: Callable[[], object]
) -> None:
    """The ledger's rows are most of a checkpoint, so they are written while the window goes on."""
    heads, counters = ledger.unlinked()
    in_place_of: dict[int, NDArray[Any]] = {id(ledger.heads): heads, id(ledger.counters): counters}
    rows_name, rows = arrays.pop(id(ledger.rows))
    _write_all(archive, ((name, in_place_of.get(id(it), it)) for name, it in arrays.values()))
    with archive.open(f"{rows_name}.npy", "w", force_zip64=True) as member:
        np.lib.format.write_array_header_1_0(member, np.lib.format.header_data_from_array_1_0(rows))
        with ledger.frozen_rows() as pieces:
            release()
            member.writelines(piece.view(np.uint8).data for piece in pieces)


def _write_all(archive: ZipFile, arrays: Iterable[_Named]) -> None:
    for name, array in arrays:
        with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
            np.lib.format.write_array(member, array, allow_pickle=False)


def _owner(array: NDArray[Any]) -> NDArray[Any]:
    """numpy reads views, which the window would have to copy before its tables could grow."""
    return array if array.base is None or array.ndim != 1 else array.base


def _require_same_fields(stored: Any, value: Any, path: str) -> None:
    """msgspec would give a missing field its default, and pass over an unknown one."""
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    elif isinstance(value, msgspec.Struct):  # An alert leaves out its undefined fields.
        value = {name: each for name, each in asdict(value).items() if name in stored}
    if isinstance(value, dict):
        for name in value.keys() ^ stored.keys():
            raise ValueError(f"`{path}.{name}` is {'unknown' if name in stored else 'missing'}")
    if isinstance(value, dict | list | tuple):
        for key in value if isinstance(value, dict) else range(len(value)):
            _require_same_fields(stored[key], value[key], f"{path}.{key}")
